//! How long a swarm with 10,000 connections is busy when one of its peers is revoked.
//!
//! The rules are changed on the swarm's own thread, and the time runs until the connection has
//! closed. The thread never waits, so nothing else could have run on it in that time.

use std::time::{Duration, Instant};

use futures::StreamExt;
use libp2p::{
    PeerId, Swarm, Transport,
    core::{
        Endpoint,
        transport::{DialOpts, MemoryTransport, PortUse},
    },
    identity::Keypair,
    swarm::SwarmEvent,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, Rule};

use crate::{
    bursts::keep,
    interleave::{Effort, percentile},
    node::alone,
    stacks::{SetUp, stack, swarm, with_rules},
};

const REVOCATIONS: usize = 50;

pub fn measure_and_print(effort: Effort) {
    let title = "Revoking 1 peer of 10,000, in ms";
    println!("\n{title:<40}{:>9}{:>9}", "median", "worst");
    let [inserts, reloads] = alone(revoke_some(effort));
    for (name, times) in [("by insert", inserts), ("by a reload", reloads)] {
        let millis: Vec<f64> = times.iter().map(|time| time.as_secs_f64() * 1e3).collect();
        let worst = millis.iter().copied().fold(0.0, f64::max);
        println!("  {name:<38}{:>9.2}{worst:>9.2}", percentile(&millis, 50));
    }
}

/// The times of revoking by `insert`, and by `replace` with a rule for every peer.
async fn revoke_some(effort: Effort) -> [Vec<Duration>; 2] {
    let identity = Keypair::generate_ed25519();
    let rules = KnownPeers::new();
    let (transport, behaviour) = with_rules(SetUp::Transport, &identity, rules.clone());
    let mut swarm = swarm(transport, behaviour, &identity);
    let revocations = effort.scale(REVOCATIONS);
    let mut peers = connect(&mut swarm, effort.scale(10_000) + 2 * revocations).await;
    for &peer in &peers {
        rules.insert(peer, Rule::Hybrid);
    }

    let mut inserts = Vec::new();
    let mut reloads = Vec::new();
    for _ in 0..revocations {
        let peer = peers.pop().unwrap();
        let started = Instant::now();
        rules.insert(peer, Rule::Deny);
        closed(&mut swarm, peer).await;
        inserts.push(started.elapsed());

        let peer = peers.pop().unwrap();
        let reloaded: KnownPeers = format!("{rules}{peer} deny").parse().unwrap();
        let started = Instant::now();
        rules.replace(reloaded);
        closed(&mut swarm, peer).await;
        reloads.push(started.elapsed());
    }
    [inserts, reloads]
}

pub async fn connect(swarm: &mut Swarm<Behaviour>, count: usize) -> Vec<PeerId> {
    swarm.listen_on("/memory/0".parse().unwrap()).unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        panic!("cannot listen");
    };
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };
    let mut peers = Vec::new();
    while peers.len() < count {
        let identity = Keypair::generate_ed25519();
        let config = Config::new(&identity).unwrap();
        let mut peer = stack(
            SetUp::Transport,
            &identity,
            &config,
            MemoryTransport::default(),
        );
        tokio::spawn(keep(peer.dial(address.clone(), options).unwrap()));
        loop {
            if let SwarmEvent::ConnectionEstablished { peer_id, .. } =
                swarm.select_next_some().await
            {
                peers.push(peer_id);
                break;
            }
        }
    }
    peers
}

pub async fn closed(swarm: &mut Swarm<Behaviour>, peer: PeerId) {
    loop {
        if let SwarmEvent::ConnectionClosed { peer_id, .. } = swarm.select_next_some().await {
            return assert_eq!(peer_id, peer);
        }
    }
}
