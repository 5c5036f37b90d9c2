//! One swarm with thousands of pending connections, each with another peer. All ends share one
//! thread, which never waits, so its time is their CPU time.

use std::time::{Duration, Instant};

use futures::{
    FutureExt, StreamExt,
    channel::oneshot,
    future::{Shared, poll_fn},
};
use libp2p::{
    Multiaddr, PeerId, Swarm, Transport,
    core::{
        Endpoint,
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{DialOpts, ListenerId, MemoryTransport, PortUse},
    },
    identity::Keypair,
    swarm::{SwarmEvent, behaviour::toggle::Toggle},
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, Rule};

use crate::{
    common::arm::{HYBRID, STOCK},
    interleave::{CONTROL, Effort, Samples, Times},
    node::alone,
    stacks::{SetUp, Stack, stack, swarm, with_rules},
};

const UPGRADE_IN_STACK: &str = "the upgrade in a stack";
const RULE_FOR_EACH: &str = "hybrid, inserting a rule each";

pub fn measure(effort: Effort) -> [Times; 3] {
    let compare = |title: &str, names: &[&'static str], run: &dyn Fn(&str) -> Duration| {
        eprintln!("timing {title}");
        Samples::take(names, effort, 1, |arm| run(names[arm])).times(title, ("s", 1.0))
    };
    let names = [HYBRID, CONTROL, UPGRADE_IN_STACK, STOCK, RULE_FOR_EACH];
    let dials = |are_named| move |name: &str| alone(dial_all(name, effort.scale(4000), are_named));
    let inbound = |name: &str| alone(accept_all(name, effort.scale(10_000)));
    [
        compare("4,000 dials with peer ids", &names[..4], &dials(true)),
        compare("4,000 dials without", &names[..4], &dials(false)),
        compare("10,000 pending inbound", &names, &inbound),
    ]
}

fn set_up(name: &str) -> SetUp {
    match name {
        STOCK => SetUp::Stock,
        UPGRADE_IN_STACK => SetUp::Upgrade,
        _ => SetUp::Transport,
    }
}

fn new_swarm(name: &str, rules: KnownPeers) -> Swarm<Toggle<Behaviour>> {
    let identity = Keypair::generate_ed25519();
    if name == STOCK {
        let config = Config::new(&identity).unwrap();
        let stock = stack(SetUp::Stock, &identity, &config, MemoryTransport::default());
        return swarm(stock, None.into(), &identity);
    }
    let (transport, behaviour) = with_rules(set_up(name), &identity, rules);
    swarm(transport, Some(behaviour).into(), &identity)
}

/// A peer without a swarm. Its handshake waits for `go`.
fn new_peer(name: &str, go: Shared<oneshot::Receiver<()>>) -> (PeerId, Stack) {
    let identity = Keypair::generate_ed25519();
    let inner = MemoryTransport::default().and_then(|socket, _| go.map(|go| go.map(|()| socket)));
    let stack = stack(
        set_up(name),
        &identity,
        &Config::new(&identity).unwrap(),
        inner,
    );
    (identity.public().to_peer_id(), stack)
}

/// A muxer is negotiated only while it is polled.
pub async fn keep(connecting: impl Future<Output = std::io::Result<(PeerId, StreamMuxerBox)>>) {
    let (_, mut muxer) = connecting.await.unwrap();
    poll_fn(|cx| muxer.poll_inbound_unpin(cx)).await.ok();
}

/// Returns the peer of the next connection.
async fn next(swarm: &mut Swarm<Toggle<Behaviour>>) -> PeerId {
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::ConnectionEstablished { peer_id, .. } => return peer_id,
            SwarmEvent::Behaviour(_) => {}
            event => panic!("{event:?}"),
        }
    }
}

async fn dial_all(name: &str, count: usize, are_named: bool) -> Duration {
    let (mut swarm, (release, go)) = (new_swarm(name, KnownPeers::new()), oneshot::channel());
    let go = go.shared();
    let mut addresses = Vec::new();
    for _ in 0..count {
        let (peer, mut stack) = new_peer(name, go.clone());
        stack.listen_on(ListenerId::next(), any_port()).unwrap();
        let address = stack.select_next_some().await.into_new_address().unwrap();
        addresses.push(if are_named {
            address.with_p2p(peer).unwrap()
        } else {
            address
        });
        tokio::spawn(async move {
            keep(stack.select_next_some().await.into_incoming().unwrap().0).await;
        });
    }
    let started = Instant::now();
    for address in addresses {
        swarm.dial(address).unwrap();
    }
    release.send(()).unwrap();
    for _ in 0..count {
        next(&mut swarm).await;
    }
    started.elapsed()
}

async fn accept_all(name: &str, count: usize) -> Duration {
    let (rules, (release, go)) = (KnownPeers::new(), oneshot::channel());
    let mut swarm = new_swarm(name, rules.clone());
    let go = go.shared();
    swarm.listen_on(any_port()).unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        panic!("cannot listen");
    };
    let mut peers: Vec<_> = (0..count).map(|_| new_peer(name, go.clone()).1).collect();
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };

    let started = Instant::now();
    for peer in &mut peers {
        tokio::spawn(keep(peer.dial(address.clone(), options).unwrap()));
    }
    let mut pending = 0;
    while pending < count {
        match swarm.select_next_some().await {
            SwarmEvent::IncomingConnection { .. } => pending += 1,
            event => assert!(matches!(event, SwarmEvent::Behaviour(_))),
        }
    }
    release.send(()).unwrap();
    for _ in 0..count {
        let peer = next(&mut swarm).await;
        if name == RULE_FOR_EACH {
            rules.insert(peer, Rule::Hybrid);
        }
    }
    started.elapsed()
}

fn any_port() -> Multiaddr {
    "/memory/0".parse().unwrap()
}
