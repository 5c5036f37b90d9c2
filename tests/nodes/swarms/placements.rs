//! The upgrade in each place where users put libp2p-noise. Plain TCP is in `policies`.

use futures::{StreamExt, future::join};
use libp2p::{
    Swarm, SwarmBuilder, Transport,
    core::{Endpoint, upgrade::Version},
    identity::Keypair,
    ping,
    pnet::{PnetConfig, PreSharedKey},
    relay,
    swarm::{NetworkBehaviour, SwarmEvent, dial_opts::DialOpts},
    tcp, tls, yamux,
};
use libp2p_noise_hfs::{Config, Error, Policy};

use crate::support::{
    CLASSICAL, HYBRID, PATIENCE, bounded,
    node::{
        Handshakes, LOOPBACK, Node, assert_connects, dial, listen, pinged, start_relay, tcp_swarm,
    },
    proxy::{Tampering, meeting_point, proxy},
};

fn observed(handshakes: &Handshakes) -> impl FnOnce(&Keypair) -> Result<Config, Error> + use<> {
    let handshakes = handshakes.clone();
    move |identity| Ok(handshakes.config(identity))
}

#[tokio::test]
async fn over_websocket() {
    let node = async || {
        let handshakes = Handshakes::default();
        let swarm = SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_websocket(observed(&handshakes), yamux::Config::default)
            .await
            .unwrap()
            .with_behaviour(|_| ping::Behaviour::default())
            .unwrap()
            .build();
        Node { swarm, handshakes }
    };
    let mut dialer = node().await;
    let mut listener = node().await;
    let address = listen(&mut listener.swarm, "/ip4/127.0.0.1/tcp/0/ws").await;
    let pinged = dial(&mut dialer, &mut listener, address).await;
    assert_eq!(pinged, (Ok(listener.id()), Ok(dialer.id())));
    assert_eq!(dialer.handshakes.ids(), [HYBRID]);
}

#[tokio::test]
async fn inside_a_private_network() {
    let node = || {
        let handshakes = Handshakes::default();
        let pnet = PnetConfig::new(PreSharedKey::new([7; 32]));
        let swarm = SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_other_transport(|identity| {
                tcp::tokio::Transport::default()
                    .and_then(move |socket, _| pnet.handshake(socket))
                    .upgrade(Version::V1)
                    .authenticate(handshakes.config(identity))
                    .multiplex(yamux::Config::default())
            })
            .unwrap()
            .with_behaviour(|_| ping::Behaviour::default())
            .unwrap()
            .build();
        Node { swarm, handshakes }
    };
    let mut dialer = node();
    assert_connects(&mut dialer, &mut node()).await;
    assert_eq!(dialer.handshakes.ids(), [HYBRID]);
}

#[tokio::test]
async fn in_a_tuple_with_tls() {
    let identity = Keypair::generate_ed25519;
    let noise_first = || {
        let handshakes = Handshakes::default();
        let swarm = tcp_swarm!(identity(), (observed(&handshakes), tls::Config::new));
        Node { swarm, handshakes }
    };
    let tls_first = || {
        let handshakes = Handshakes::default();
        let swarm = tcp_swarm!(identity(), (tls::Config::new, observed(&handshakes)));
        Node { swarm, handshakes }
    };
    // No Noise id means that TLS ran.
    let cases = [
        (noise_first(), tls_first(), Some(HYBRID)),
        (tls_first(), noise_first(), None),
        (tls_first(), Node::new(|config| config), Some(HYBRID)),
        (
            tls_first(),
            Node::new(|c| c.with_policy(Policy::ClassicalOnly)),
            Some(CLASSICAL),
        ),
        (noise_first(), Node::stock(identity()), Some(CLASSICAL)),
    ];
    for (mut dialer, mut listener, id) in cases {
        assert_connects(&mut dialer, &mut listener).await;
        assert_eq!(dialer.handshakes.ids(), Vec::from_iter(id));
    }
}

#[tokio::test]
async fn beside_tls_under_swarm_builder() {
    let beside = || {
        let handshakes = Handshakes::default();
        let security = |identity: &_| {
            let tls = tls::Config::new(identity).unwrap();
            Ok::<_, Error>(handshakes.config(identity).beside(tls))
        };
        let swarm = tcp_swarm!(Keypair::generate_ed25519(), security);
        Node { swarm, handshakes }
    };
    // As go-libp2p has by default.
    let tls_and_noise = Node {
        swarm: tcp_swarm!(
            Keypair::generate_ed25519(),
            (tls::Config::new, libp2p::noise::Config::new)
        ),
        handshakes: Handshakes::default(),
    };
    let stock = Node::stock(Keypair::generate_ed25519());
    for (mut listener, id) in [
        (tls_and_noise, None),
        (beside(), Some(HYBRID)),
        (stock, Some(CLASSICAL)),
    ] {
        let mut dialer = beside();
        assert_connects(&mut dialer, &mut listener).await;
        assert_eq!(dialer.handshakes.ids(), Vec::from_iter(id));
    }

    let mut listener = Node::new(|config| config);
    let address = proxy(
        &listen(&mut listener.swarm, LOOPBACK).await,
        Tampering::ForgeNa,
    )
    .await;
    let (forced, _) = dial(&mut beside(), &mut listener, address).await;
    assert!(forced.unwrap_err().contains("protocol downgrade"));
}

#[tokio::test]
async fn on_a_dial_with_the_role_overridden() {
    // The two orders differ, so a check that took the wrong side for the dialer would raise an alarm.
    for (policy, id) in [
        (Policy::PreferHybrid, HYBRID),
        (Policy::AcceptHybrid, CLASSICAL),
    ] {
        let mut plain = Node::new(|config| config.with_policy(policy));
        let mut overridden = Node::new(|config| config);
        let address = meeting_point().await;
        plain.swarm.dial(address.clone()).unwrap();
        let options = DialOpts::unknown_peer_id().address(address).override_role();
        overridden.swarm.dial(options.build()).unwrap();

        let pinged = join(pinged(&mut plain.swarm), pinged(&mut overridden.swarm)).await;
        assert_eq!(pinged, (Ok(overridden.id()), Ok(plain.id())));
        assert_eq!(plain.handshakes.all(), [(Endpoint::Dialer, id)]);
        assert_eq!(overridden.handshakes.all(), [(Endpoint::Listener, id)]);
    }
}

#[derive(NetworkBehaviour)]
struct RelayClient {
    relay: relay::client::Behaviour,
    ping: ping::Behaviour,
}

fn relay_client(direct: &Handshakes, relayed: &Handshakes) -> Swarm<RelayClient> {
    SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(
            tcp::Config::default(),
            observed(direct),
            yamux::Config::default,
        )
        .unwrap()
        .with_relay_client(observed(relayed), yamux::Config::default)
        .unwrap()
        .with_behaviour(|_, relay| RelayClient {
            relay,
            ping: ping::Behaviour::default(),
        })
        .unwrap()
        .build()
}

#[tokio::test]
async fn end_to_end_through_a_relay_that_has_only_stock_noise() {
    let circuit = start_relay().await;

    let direct = Handshakes::default();
    let relayed = Handshakes::default();
    let mut listener = relay_client(&direct, &relayed);
    let mut dialer = relay_client(&direct, &relayed);
    let listener_id = *listener.local_peer_id();
    listener.listen_on(circuit.parse().unwrap()).unwrap();
    bounded(async {
        loop {
            tokio::select! {
                event = listener.select_next_some() => {
                    if let SwarmEvent::NewListenAddr { address, .. } = event {
                        dialer.dial(address).unwrap();
                    }
                }
                event = dialer.select_next_some() => match event {
                    SwarmEvent::Behaviour(RelayClientEvent::Ping(ping)) if ping.peer == listener_id => {
                        break ping.result.unwrap();
                    }
                    SwarmEvent::OutgoingConnectionError { error, .. } => panic!("{error}"),
                    _ => {}
                },
            }
        }
    })
    .await;
    assert_eq!(direct.ids(), [CLASSICAL; 2]);
    assert_eq!(relayed.ids(), [HYBRID; 2]);
}
