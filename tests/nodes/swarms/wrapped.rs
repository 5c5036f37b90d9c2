//! `Config::transport` around each kind of byte transport.

use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, SwarmBuilder, Transport,
    identity::Keypair,
    multiaddr,
    pnet::{PnetConfig, PreSharedKey},
    relay,
    swarm::{NetworkBehaviour, SwarmEvent, dial_opts::DialOpts},
    tcp, websocket, yamux,
};
use libp2p_noise_hfs::{
    Behaviour, Config, Policy,
    Protocol::{self, Classical, Hybrid},
};

use crate::support::{
    bounded,
    memory::Stack,
    node::{LOOPBACK, listen, start_relay},
    proxy::meeting_point,
    watched::*,
};

fn tcp() -> tcp::tokio::Transport {
    tcp::tokio::Transport::default()
}

fn yamux() -> yamux::Config {
    yamux::Config::default()
}

/// The listener is hybrid, stays so, rolls back and upgrades: no prediction, a right one, two wrong.
const HISTORY: [(Policy, Protocol); 4] = [
    (Policy::PreferHybrid, Hybrid),
    (Policy::PreferHybrid, Hybrid),
    (Policy::ClassicalOnly, Classical),
    (Policy::PreferHybrid, Hybrid),
];

async fn assert_works(stack: fn(&Config) -> Stack, listen_on: &str, host: Option<&str>) {
    let node = |identity: &Keypair, policy| {
        let config = Config::new(identity).unwrap().with_policy(policy);
        watched(identity, config, stack)
    };
    let mut dialer = node(&Keypair::generate_ed25519(), Policy::PreferHybrid);
    let peer = Keypair::generate_ed25519();
    // Its dials then come from the port that it listens on.
    listen(&mut dialer, listen_on).await;
    for (policy, protocol) in HISTORY {
        let mut listener = node(&peer, policy);
        let mut address = listen(&mut listener, listen_on).await;
        if let Some(host) = host {
            address = address
                .replace(0, |_| Some(multiaddr::Protocol::Dns4(host.into())))
                .unwrap();
        }
        dialer
            .dial(address.with_p2p(*listener.local_peer_id()).unwrap())
            .unwrap();
        let at_listener = async {
            loop {
                // A wrong prediction leaves a failed connection at the listener.
                if let Ok((_, security)) = next_connection(&mut listener).await {
                    break security.map(|security| security.protocol());
                }
            }
        };
        assert_eq!(
            tokio::join!(next_label(&mut dialer), at_listener),
            (Some(protocol), Some(protocol))
        );
    }
}

#[tokio::test]
async fn tcp_alone() {
    assert_works(on_tcp, LOOPBACK, None).await;
}

#[tokio::test]
async fn websocket() {
    let stack = |config: &Config| config.transport(websocket::Config::new(tcp()), yamux());
    assert_works(stack, "/ip4/127.0.0.1/tcp/0/ws", None).await;
}

#[tokio::test]
async fn a_private_network() {
    let stack = |config: &Config| {
        let pnet = PnetConfig::new(PreSharedKey::new([7; 32]));
        config.transport(
            tcp().and_then(move |socket, _| pnet.handshake(socket)),
            yamux(),
        )
    };
    assert_works(stack, LOOPBACK, None).await;
}

#[tokio::test]
async fn dns_inside() {
    assert_works(
        |config| config.transport(with_dns(tcp()), yamux()),
        LOOPBACK,
        Some("localhost"),
    )
    .await;
}

#[tokio::test]
async fn dns_outside() {
    assert_works(
        |config| with_dns(on_tcp(config)).boxed(),
        LOOPBACK,
        Some("localhost"),
    )
    .await;
}

#[derive(NetworkBehaviour)]
struct Client {
    hfs: Behaviour,
    relay: relay::client::Behaviour,
}

fn relay_client(identity: &Keypair, policy: Policy) -> Swarm<Client> {
    let config = Config::new(identity).unwrap().with_policy(policy);
    let (circuits, relay) = relay::client::new(identity.public().to_peer_id());
    let stack = config
        .bare_stack()
        .with_other_transport(|config| Ok(config.transport(circuits.or_transport(tcp()), yamux())));
    let (transport, hfs) = stack.build().unwrap();
    SwarmBuilder::with_existing_identity(identity.clone())
        .with_tokio()
        .with_other_transport(|_| transport)
        .unwrap()
        .with_behaviour(|_| Client { hfs, relay })
        .unwrap()
        .build()
}

/// The protocol of the next connection between the two, as each of them labels it.
async fn labels(mut swarms: [&mut Swarm<Client>; 2]) -> [Protocol; 2] {
    let ids = [1, 0].map(|other| *swarms[other].local_peer_id());
    let mut labels = [None; 2];
    while labels.contains(&None) {
        let [a, b] = &mut swarms;
        let (place, event) = bounded(async {
            tokio::select! {
                event = a.select_next_some() => (0, event),
                event = b.select_next_some() => (1, event),
            }
        })
        .await;
        match event {
            SwarmEvent::ConnectionEstablished {
                peer_id,
                connection_id,
                ..
            } if peer_id == ids[place] => {
                labels[place] = Some(
                    swarms[place]
                        .behaviour()
                        .hfs
                        .security(connection_id)
                        .unwrap()
                        .protocol(),
                );
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => panic!("{error}"),
            _ => {}
        }
    }
    labels.map(Option::unwrap)
}

/// A client that can be reached through a new relay, and its address there.
async fn behind_a_relay(identity: &Keypair, policy: Policy) -> (Swarm<Client>, Multiaddr) {
    let circuit = start_relay().await;
    let mut client = relay_client(identity, policy);
    client.listen_on(circuit.parse().unwrap()).unwrap();
    loop {
        if let SwarmEvent::NewListenAddr { address, .. } = bounded(client.select_next_some()).await
        {
            return (client, address);
        }
    }
}

#[tokio::test]
async fn the_relay_client() {
    let mut dialer = relay_client(&Keypair::generate_ed25519(), Policy::PreferHybrid);
    let peer = Keypair::generate_ed25519();
    for (policy, protocol) in HISTORY {
        let (mut listener, address) = behind_a_relay(&peer, policy).await;
        dialer.dial(address).unwrap();
        assert_eq!(labels([&mut dialer, &mut listener]).await, [protocol; 2]);
    }
}

/// The meeting point takes no third connection, and the hint is wrong.
#[tokio::test]
async fn a_hole_is_punched_without_a_prediction() {
    let mut dialer = relay_client(&Keypair::generate_ed25519(), Policy::PreferHybrid);
    let peer = Keypair::generate_ed25519();
    let (mut relayed, address) = behind_a_relay(&peer, Policy::ClassicalOnly).await;
    dialer.dial(address).unwrap();
    assert_eq!(labels([&mut dialer, &mut relayed]).await, [Classical; 2]);

    let mut upgraded = relay_client(&peer, Policy::PreferHybrid);
    let hole = meeting_point().await;
    dialer
        .dial(hole.clone().with_p2p(*upgraded.local_peer_id()).unwrap())
        .unwrap();
    let overridden = DialOpts::peer_id(*dialer.local_peer_id())
        .addresses(vec![hole])
        .override_role();
    upgraded.dial(overridden.build()).unwrap();
    assert_eq!(labels([&mut dialer, &mut upgraded]).await, [Hybrid; 2]);
}
