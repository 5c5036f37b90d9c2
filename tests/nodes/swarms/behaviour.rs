//! Each connection's security, and rules across all of a swarm's transports.

use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, SwarmBuilder, Transport,
    core::upgrade::{OutboundConnectionUpgrade, Version},
    identity::Keypair,
    multiaddr, ping,
    swarm::{SwarmEvent, dial_opts::DialOpts},
    tcp, tls, yamux,
};
use libp2p_noise_hfs::{
    Config, Event, KnownPeers, MlDsaKey, Policy,
    Protocol::{Classical, Hybrid},
    Rule,
};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::support::{
    HYBRID, PATIENCE, bounded,
    node::{LOOPBACK, Node, listen, socket_address, tcp_swarm},
    proxy::gate,
    watched::*,
};

const QUIC: &str = "/ip4/127.0.0.1/udp/0/quic-v1";

fn identity() -> Keypair {
    Keypair::generate_ed25519()
}

fn plain(identity: &Keypair) -> Watched {
    watched_on_tcp(identity, |config| config)
}

fn without_peer(mut address: Multiaddr) -> Multiaddr {
    address.pop();
    address
}

async fn next_event(swarm: &mut Watched) -> Event {
    loop {
        if let SwarmEvent::Behaviour(WatchingEvent::Hfs(event)) =
            bounded(swarm.select_next_some()).await
        {
            return event;
        }
    }
}

#[tokio::test]
async fn it_tells_each_connections_security_by_a_call_and_by_an_event() {
    let member = identity();
    let key = MlDsaKey::generate().unwrap();
    let rules = KnownPeers::new();
    rules.insert(
        member.public().to_peer_id(),
        Rule::MlDsa(vec![key.fingerprint()]),
    );
    let with_key =
        |identity| watched_on_tcp(&identity, |config| config.with_ml_dsa_key(key.clone()));
    for is_dialer in [true, false] {
        let mut node = watched_on_tcp(&identity(), |config| config.with_known_peers(rules.clone()));
        let own_address = listen(&mut node, LOOPBACK).await;
        let classical = watched_on_tcp(&identity(), |config| {
            config.with_policy(Policy::ClassicalOnly)
        });
        let cases = [
            (
                with_key(member.clone()),
                (Hybrid, Some(key.fingerprint()), true),
            ),
            (
                with_key(identity()),
                (Hybrid, Some(key.fingerprint()), false),
            ),
            (plain(&identity()), (Hybrid, None, false)),
            (classical, (Classical, None, false)),
        ];
        for (other, expected) in cases {
            let other_id = *other.local_peer_id();
            match is_dialer {
                true => node.dial(serve(other, LOOPBACK).await).unwrap(),
                false => visit(other, &own_address),
            }
            let (id, label) = next_connection(&mut node).await.unwrap();
            assert_eq!(
                label.map(|s| (s.protocol(), s.fingerprint(), s.is_pinned())),
                Some(expected)
            );
            assert!(matches!(
                next_event(&mut node).await,
                Event::Established { peer, connection, security, .. } if (peer, connection, security) == (other_id, id, label)
            ));
        }
    }
}

#[tokio::test]
async fn a_failed_hybrid_dial_lends_nothing_to_a_later_classical_connection() {
    let mut node = plain(&identity());
    let peer = identity();
    let own_address = listen(&mut node, LOOPBACK).await;
    let hybrid = without_peer(serve(plain(&peer), LOOPBACK).await);
    node.dial(hybrid.with_p2p(PeerId::random()).unwrap())
        .unwrap();
    next_connection(&mut node).await.unwrap_err();
    visit(Node::stock(peer).swarm, &own_address);
    assert_eq!(next_label(&mut node).await, Some(Classical));
}

#[tokio::test]
async fn a_slow_classical_connection_and_a_quick_hybrid_one_keep_their_own_labels() {
    let mut node = plain(&identity());
    let peer = identity();
    let (slow, open) = gate(&serve(Node::stock(peer.clone()).swarm, LOOPBACK).await).await;
    let slow = DialOpts::from(slow.with_p2p(peer.public().to_peer_id()).unwrap());
    let quick = DialOpts::from(serve(plain(&peer), LOOPBACK).await);
    let ids = [quick.connection_id(), slow.connection_id()];
    node.dial(slow).and(node.dial(quick)).unwrap();
    assert_eq!(next_label(&mut node).await, Some(Hybrid));
    open.send(()).unwrap();
    assert_eq!(next_label(&mut node).await, Some(Classical));
    let labels = ids.map(|id| node.behaviour().hfs.security(id).unwrap().protocol());
    assert_eq!(labels, [Hybrid, Classical]);
}

#[tokio::test]
async fn a_stalled_hybrid_connection_lends_nothing_to_one_over_quic() {
    let mut node = plain(&identity());
    let peer = identity();
    let on_tcp = listen(&mut node, LOOPBACK).await;
    let on_quic = listen(&mut node, QUIC).await;
    let stall = async {
        let socket = tokio::net::TcpStream::connect(socket_address(&on_tcp))
            .await
            .unwrap();
        let (id, socket) =
            multistream_select::dialer_select_proto(socket.compat(), [HYBRID], Version::V1)
                .await
                .unwrap();
        let stalled = Config::new(&peer)
            .unwrap()
            .upgrade_outbound(socket, id)
            .await
            .unwrap();
        visit(plain(&peer), &on_quic);
        stalled
    };
    let (_stalled, label) = tokio::join!(stall, next_label(&mut node));
    assert_eq!(label, None);
}

/// `/ip4` goes to the transport, and names go to TLS.
#[tokio::test]
async fn a_dial_by_name_that_took_another_transport_gets_no_label_from_a_rival() {
    let own = identity();
    let peer = identity();
    let config = Config::new(&own).unwrap();
    let on_tls = with_dns(tcp::tokio::Transport::default())
        .upgrade(Version::V1)
        .authenticate(tls::Config::new(&own).unwrap())
        .multiplex(yamux::Config::default())
        .boxed();
    let mut node = watched(&own, config, |config| {
        let both = on_tcp(config).or_transport(on_tls);
        both.map(|either, _| either.into_inner()).boxed()
    });
    let address = serve(tcp_swarm!(peer, (Config::new, tls::Config::new)), LOOPBACK).await;
    let named = DialOpts::from(
        address
            .replace(0, |_| Some(multiaddr::Protocol::Dns4("localhost".into())))
            .unwrap(),
    );
    let named_id = named.connection_id();
    node.dial(address).and(node.dial(named)).unwrap();
    for _ in 0..2 {
        let (id, label) = next_connection(&mut node).await.unwrap();
        assert_eq!(label.is_none(), id == named_id);
    }
}

#[tokio::test]
async fn a_required_peer_gets_in_by_no_other_route() {
    let own = identity();
    let peer = identity();
    let rules = format!("{} hybrid", peer.public().to_peer_id());
    let config = Config::new(&own)
        .unwrap()
        .with_known_peers(rules.parse().unwrap());
    let mut node = watched(&own, config.clone(), on_tcp);
    let own_tcp = listen(&mut node, LOOPBACK).await;
    let own_quic = listen(&mut node, QUIC).await;
    let assert_refused = async |node: &mut Watched, cause: &str| {
        let error = next_connection(node).await.unwrap_err();
        assert!(
            error.contains("refused by its rule `hybrid`") && error.contains(cause),
            "{error}"
        );
    };

    visit(Node::stock(peer.clone()).swarm, &own_tcp);
    assert_refused(&mut node, "classical").await;
    node.dial(without_peer(
        serve(Node::stock(peer.clone()).swarm, LOOPBACK).await,
    ))
    .unwrap();
    assert_refused(&mut node, "classical").await;
    visit(plain(&peer), &own_quic);
    assert_refused(&mut node, "another protocol").await;
    node.dial(serve(plain(&peer), QUIC).await).unwrap();
    assert_refused(&mut node, "another protocol").await;

    // TLS, on a transport of its own.
    let beside = tcp::tokio::Transport::default()
        .upgrade(Version::V1)
        .authenticate(tls::Config::new(&own).unwrap())
        .multiplex(yamux::Config::default());
    let mut on_tls = watched(&own, config, |_| beside.boxed());
    on_tls
        .dial(serve(tcp_swarm!(peer.clone(), tls::Config::new), LOOPBACK).await)
        .unwrap();
    assert_refused(&mut on_tls, "another protocol").await;

    visit(plain(&peer), &own_tcp);
    assert_eq!(next_label(&mut node).await, Some(Hybrid));
}

#[tokio::test]
async fn a_new_rule_closes_the_connections_that_it_forbids_and_no_other() {
    let rules = KnownPeers::new();
    let mut node = watched_on_tcp(&identity(), |config| config.with_known_peers(rules.clone()));
    let addresses = [
        serve(plain(&identity()), LOOPBACK).await,
        serve(Node::stock(identity()).swarm, LOOPBACK).await,
        serve(plain(&identity()), QUIC).await,
    ];
    let mut ids = Vec::new();
    for address in addresses {
        node.dial(address).unwrap();
        ids.push(next_connection(&mut node).await.unwrap().0);
        next_event(&mut node).await;
    }
    // From another task, so that the behaviour has to be woken.
    tokio::spawn(async move { rules.set_default(Rule::Hybrid) });
    let mut announced = Vec::new();
    let mut closed = Vec::new();
    while closed.len() < 2 {
        match bounded(node.select_next_some()).await {
            SwarmEvent::Behaviour(WatchingEvent::Hfs(Event::Closing { connection, .. })) => {
                announced.push(connection)
            }
            SwarmEvent::ConnectionClosed { connection_id, .. } => closed.push(connection_id),
            _ => {}
        }
    }
    announced.sort();
    closed.sort();
    assert_eq!([&announced[..], &closed], [&ids[1..]; 2]);
    let known: Vec<_> = ids
        .iter()
        .map(|&id| node.behaviour().hfs.security(id).is_some())
        .collect();
    assert_eq!(known, [true, false, false]);
}
