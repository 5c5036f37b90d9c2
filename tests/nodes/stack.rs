//! The stack's own transports, its timeout, its limits and its errors.

use std::{error::Error as StdError, io, time::Duration};

use futures::StreamExt;
use libp2p::{
    Multiaddr, SwarmBuilder,
    multiaddr::Protocol,
    swarm::{DialError, SwarmEvent},
    websocket::tls::{self, Certificate, PrivateKey},
};
use libp2p_noise_hfs::{Error, Rule};
use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};

use crate::{names::dropping_udp, support::*};

/// A certificate for `localhost` in DER, and the settings to listen with it.
pub fn own_certificate() -> (Vec<u8>, tls::Config) {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let der = issued.cert.der().to_vec();
    let key = PrivateKey::new(issued.key_pair.serialize_der());
    let wss = tls::Config::new(key, [Certificate::new(der.clone())]);
    (der, wss.unwrap())
}

/// No timeout ends a connection before a test gives up.
pub fn start(who: &Who, (root, wss): (Vec<u8>, tls::Config)) -> Node {
    who.start_on(|circuits| {
        let stack = who.config_with_rules().stack().with_quic();
        let stack = stack.with_websocket(wss).with_websocket_root(root);
        let stack = stack.with_relay_client(circuits).with_timeout(2 * PATIENCE);
        stack.build().unwrap()
    })
}

pub fn port(address: &Multiaddr) -> u16 {
    match address.iter().nth(1) {
        Some(Protocol::Tcp(port)) => port,
        _ => panic!("{address}"),
    }
}

pub async fn assert_hung_up(socket: &mut TcpStream) {
    let ended = timeout(PATIENCE, socket.read_to_end(&mut Vec::new())).await;
    assert!(ended.is_ok(), "the node kept the connection");
}

#[tokio::test]
async fn every_transport_lets_a_pinned_peer_in_and_keeps_its_twin_out() {
    let (member, pin) = Who::pinned();
    let wss = own_certificate();
    let node = start(&Who::new().ruling(&member, &pin), wss.clone());
    let peer = start(&member, wss.clone());
    let twin = start(&member.twin(), wss);
    for route in ["/ip4/127.0.0.1/tcp/0/wss", WEBSOCKET, TCP, RELAY] {
        let address = by_name(&peer.listen(route).await);
        assert!(node.connect(&[&address]).await.unwrap().is_pinned());
        let address = by_name(&twin.listen(route).await);
        assert_refused(node.connect(&[&address]).await, "no ML-DSA key");
    }
    let own_quic = node.listen(QUIC).await;
    assert_refused(node.visited_by(&twin, &own_quic).await, "another protocol");

    let slow = member.start(Layout::ALL.lagging(LAG));
    let addresses = [slow.listen(QUIC).await, slow.listen(TCP).await];
    let connection = node.connect(&[&addresses[0], &addresses[1]]).await;
    assert!(connection.unwrap().is_pinned());

    let (_public, quic) = Who::new().serve(Secure::Stock, QUIC).await;
    assert!(node.connect(&[&by_name(&quic)]).await.unwrap().is_quic());
}

/// As a program finds it: by `source`, and by `get_ref` of an `io::Error`.
fn find<'a>(error: &'a (dyn StdError + 'static), is_it: fn(&Error) -> bool) -> Option<&'a Error> {
    if let Some(found) = error.downcast_ref().filter(|error| is_it(error)) {
        return Some(found);
    }
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(inner) => find(inner, is_it),
        None => find(error.source()?, is_it),
    }
}

#[tokio::test]
async fn a_walk_over_the_causes_finds_a_refusal_and_a_wrong_peer_under_swarm_builder() {
    let (member, pin) = Who::pinned();
    let who = Who::new().ruling(&member, &pin);
    let stack = who.config_with_rules().stack().with_quic();
    let (transport, behaviour) = stack
        .with_dns_config(test_zone(), Default::default())
        .build()
        .unwrap();
    let mut swarm = SwarmBuilder::with_existing_identity(who.identity.clone())
        .with_tokio()
        .with_other_transport(|_| transport)
        .unwrap()
        .with_behaviour(|_| behaviour)
        .unwrap()
        .build();

    let (twin, tcp) = member.twin().serve(Secure::Upgrade, TCP).await;
    let quic = twin.listen(QUIC).await;
    let wrong = without_peer(&tcp).with_p2p(Who::new().id()).unwrap();
    let closed = with_free_port(TCP).parse().unwrap();
    let is_refusal: fn(&Error) -> bool = |error| matches!(error, Error::Refused { .. });
    let is_wrong_peer: fn(&Error) -> bool = |error| matches!(error, Error::WrongPeer { .. });
    for (address, is_it) in [
        (tcp, is_refusal),
        (without_peer(&quic), is_refusal),
        (quic, is_refusal),
        (wrong, is_wrong_peer),
    ] {
        for address in [by_name(&address), dnsaddr(&[&address, &closed]), address] {
            swarm.dial(address.clone()).unwrap();
            let failures = loop {
                if let SwarmEvent::OutgoingConnectionError {
                    error: DialError::Transport(failures),
                    ..
                } = timeout(PATIENCE, swarm.select_next_some()).await.unwrap()
                {
                    break failures;
                }
            };
            assert!(
                find(&failures[0].1, is_it).is_some(),
                "{address}: {failures:?}"
            );
        }
    }

    let own = swarm
        .listen_on(TCP.parse().unwrap())
        .map(|_| swarm.select_next_some());
    let SwarmEvent::NewListenAddr { address, .. } = own.unwrap().await else {
        panic!("cannot listen");
    };
    who.ruling(&member, &Rule::Deny);
    twin.dial(&[&address]);
    loop {
        if let SwarmEvent::IncomingConnectionError { error, .. } =
            timeout(PATIENCE, swarm.select_next_some()).await.unwrap()
        {
            return assert!(find(&error, is_refusal).is_some(), "{error:?}");
        }
    }
}

#[tokio::test]
async fn quic_gets_half_the_timeout_and_then_the_programs_own_settings() {
    let who = Who::new();
    for seconds in [30, 1] {
        let (sender, seen) = std::sync::mpsc::channel();
        let stack = who.bare_stack().with_quic_config(move |mut quic| {
            sender
                .send((quic.handshake_timeout, quic.max_idle_timeout))
                .unwrap();
            quic.handshake_timeout = Duration::from_millis(50);
            quic
        });
        let timeout = Duration::from_secs(seconds);
        let stack = stack.with_quic().with_timeout(timeout);
        let node = who.start_on(|circuits| stack.with_relay_client(circuits).build().unwrap());
        assert_eq!(seen.try_recv(), Ok((timeout / 2, 10_000)));
        if seconds == 30 {
            let (_socket, silent) = dropping_udp(&Who::new());
            let error = node.connect(&[&silent]).await.unwrap_err();
            assert!(
                error.contains("Handshake with the remote timed out"),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_silent_connection_is_ended_by_the_timeout() {
    let who = Who::new();
    let node = who.start_on(|circuits| {
        let stack = who.config.clone().stack().with_relay_client(circuits);
        stack
            .with_timeout(Duration::from_millis(50))
            .build()
            .unwrap()
    });
    let port = port(&node.listen(TCP).await);
    assert_hung_up(&mut TcpStream::connect(("127.0.0.1", port)).await.unwrap()).await;
}

#[tokio::test]
async fn after_a_peer_has_hung_up_on_quic_the_next_dial_gives_tcp_a_head_start() {
    let (dialer, pin) = Who::pinned();
    let who = Who::new().ruling(&dialer, &pin);
    let listener = who.start(Layout::ALL.lagging(LAG));
    let [quic, tcp] = [listener.listen(QUIC).await, listener.listen(TCP).await];
    let node = start(&dialer, own_certificate());
    let is_closed = |id| node.seen(|seen| !seen.ends[&id].as_ref().unwrap().is_open);

    let refused = node.dial(&[&quic]);
    assert!(node.end_of(refused).await.unwrap().is_quic());
    until("the hang-up", || is_closed(refused).then_some(())).await;
    let second = node.dial(&[&quic, &tcp]);
    assert!(!node.end_of(second).await.unwrap().is_quic());
    node.identified(second).await;

    // QUIC is only late, so it still works for a peer that has lifted its rule.
    who.ruling(&dialer, &Rule::Any);
    node.identified(node.dial(&[&quic])).await;
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let silent_port = Protocol::Tcp(silent.local_addr().unwrap().port());
    let silent = tcp.replace(1, |_| Some(silent_port)).unwrap();
    assert!(node.connect(&[&quic, &silent]).await.unwrap().is_quic());
}
