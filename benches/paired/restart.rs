//! The time until 2,000 returning peers are connected to a restarted node, on loopback TCP.
//!
//! The node and its peers share one thread, so this is the CPU time of both ends.

use std::time::{Duration, Instant};

use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, Transport,
    core::{
        Endpoint,
        transport::{DialOpts, PortUse},
    },
    identity::Keypair,
    swarm::{SwarmEvent, behaviour::toggle::Toggle},
    tcp,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers};

use crate::{
    bursts::keep,
    common::arm::{HYBRID, STOCK},
    interleave::{CONTROL, Effort, Samples, Times},
    node::alone,
    stacks::{self, SetUp, Stack},
};

const NAMES: [&str; 3] = [HYBRID, CONTROL, STOCK];
const PEERS: usize = 2000;
const OPEN_FILES: u64 = 8192;

fn start_node(name: &str, identity: &Keypair) -> Swarm<Toggle<Behaviour>> {
    let config = Config::new(identity).unwrap();
    // With libp2p's backlog of 1,024, both arms would wait a second for TCP to try again.
    let tcp = tcp::Config::default().listen_backlog(4096);
    if name == STOCK {
        let tcp = tcp::tokio::Transport::new(tcp);
        let transport = stacks::stack(SetUp::Stock, identity, &config, tcp);
        return stacks::swarm(transport, None.into(), identity);
    }
    let stack = config.with_known_peers(KnownPeers::new()).stack();
    let (transport, behaviour) = stack.with_tcp_config(tcp).build().unwrap();
    stacks::swarm(transport, Some(behaviour).into(), identity)
}

fn new_peer(name: &str) -> Stack {
    let identity = Keypair::generate_ed25519();
    let config = Config::new(&identity).unwrap();
    let set_up = match name {
        STOCK => SetUp::Stock,
        _ => SetUp::Transport,
    };
    stacks::stack(set_up, &identity, &config, tcp::tokio::Transport::default())
}

async fn connect_all(name: &str, identity: &Keypair, peers: &mut [Stack]) -> Duration {
    let mut node = start_node(name, identity);
    node.listen_on("/ip4/127.0.0.1/tcp/0".parse().unwrap())
        .unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = node.next().await else {
        panic!("cannot listen on loopback");
    };
    let address: Multiaddr = address.with_p2p(*node.local_peer_id()).unwrap();
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };

    let started = Instant::now();
    for peer in peers.iter_mut() {
        tokio::spawn(keep(peer.dial(address.clone(), options).unwrap()));
    }
    while node.network_info().num_peers() < peers.len() {
        if let SwarmEvent::IncomingConnectionError { error, .. } = node.select_next_some().await {
            panic!("{error:?}");
        }
    }
    started.elapsed()
}

/// The peers last through all rounds, so each has met the node before. The node is new in each round.
pub fn measure(effort: Effort) -> Times {
    eprintln!("timing a restart");
    let count = effort.scale(PEERS);
    let files = rlimit::increase_nofile_limit(OPEN_FILES).unwrap();
    assert!(
        count < PEERS || files >= OPEN_FILES,
        "this needs {OPEN_FILES} open files"
    );
    let identity = Keypair::generate_ed25519();
    let mut peers = NAMES.map(|name| (0..count).map(|_| new_peer(name)).collect::<Vec<_>>());
    let run = |arm: usize| alone(connect_all(NAMES[arm], &identity, &mut peers[arm]));
    let title = format!("{count} peers return to a restarted node");
    Samples::take(&NAMES, effort, 3, run).times(&title, ("ms", 1e3))
}
