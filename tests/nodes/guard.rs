//! What a stack's guard refuses, and what it lets through.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use libp2p::{
    Multiaddr, Transport,
    core::transport::{ListenerId, MemoryTransport, TransportError, dummy::DummyTransport},
};
use libp2p_noise_hfs::{Error, Policy, Refusal, Rule};

use crate::support::*;

const OURS: [Secure; 3] = [Secure::Transport, Secure::Upgrade, Secure::BesideTls];

#[tokio::test]
async fn a_dial_goes_on_to_tcp_and_a_peer_without_a_rule_keeps_quic() {
    let (member, pin) = Who::pinned();
    let layouts = [
        Layout::ALL,
        Layout::ALL.shaped(Shape::BuiltIn),
        Layout::ALL.securing(Secure::Upgrade),
        Layout::ALL
            .shaped(Shape::AllInOne)
            .securing(Secure::BesideTls),
    ];
    for layout in layouts {
        let node = Who::new().ruling(&member, &pin).start(layout.lagging(LAG));
        let (peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
        let connection = node
            .connect(&[&peer.listen(QUIC).await, &tcp])
            .await
            .unwrap();
        assert!(
            connection.is_pinned() && !connection.is_quic(),
            "{layout:?}"
        );
        assert_eq!(peer.seen(|seen| seen.inbound.len()), 1, "QUIC was dialed");

        let (_public, quic) = Who::new().serve(Secure::Upgrade, QUIC).await;
        assert_eq!(node.connect(&[&quic]).await.unwrap().security, None);
    }
}

#[tokio::test]
async fn no_route_gives_a_twin_a_connection_and_every_hybrid_one_lets_the_peer_in() {
    let (member, pin) = Who::pinned();
    for secure in OURS {
        let node = Who::new()
            .ruling(&member, &pin)
            .start(Layout::ALL.securing(secure));
        for route in [TCP, WEBSOCKET, RELAY, QUIC] {
            let own = node.listen(route).await;
            let mut twins = vec![(Secure::Upgrade, "no ML-DSA key"), (Secure::Stock, "")];
            if secure == Secure::BesideTls {
                twins.push((Secure::Tls, "another protocol"));
            }
            if route == QUIC {
                twins = vec![(Secure::Upgrade, "another protocol")];
            }
            for (its_security, cause) in twins {
                let (twin, address) = member.twin().serve(its_security, route).await;
                assert_refused(node.connect(&[&address]).await, cause);
                assert_refused(node.visited_by(&twin, &own).await, cause);
                if route != RELAY {
                    assert_refused(node.connect(&[&without_peer(&address)]).await, cause);
                }
            }
            if route != QUIC {
                let (peer, address) = member.serve(Secure::Upgrade, route).await;
                for address in [by_name(&address), address] {
                    assert!(node.connect(&[&address]).await.unwrap().is_pinned());
                }
                assert!(node.visited_by(&peer, &own).await.unwrap().is_pinned());
            }
        }
    }
}

#[tokio::test]
async fn a_handshake_whose_connection_failed_lends_nothing_to_the_next_record() {
    let (member, pin) = Who::pinned();
    let (_twin, quic_address) = member.twin().serve(Secure::Upgrade, QUIC).await;
    let (_peer, tcp_address) = member.serve(Secure::Upgrade, TCP).await;
    let who = Who::new().ruling(&member, &pin);
    let failures = Arc::new(AtomicUsize::new(0));
    let node = who.start_with(|config| {
        let failures = failures.clone();
        let tcp = Secure::Transport.on(slow_tcp(LAG), &who.identity, &config);
        let failing = tcp.and_then(move |_, _| {
            failures.fetch_add(1, Ordering::Relaxed);
            async { Err(io::Error::other("the connection broke")) }
        });
        with_dns(either(failing.boxed(), quic(&who.identity))).boxed()
    });
    let list = dnsaddr(&[&tcp_address, &quic_address]).with_p2p(member.id());
    assert_refused(node.connect(&[&list.unwrap()]).await, "another protocol");
    assert_eq!(failures.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_handshake_on_another_task_counts_as_none() {
    let (member, pin) = Who::pinned();
    let (_peer, address) = member.serve(Secure::Upgrade, TCP).await;
    let who = Who::new().ruling(&member, &pin);
    let mut inner = Secure::Upgrade.on(slow_tcp(LAG), &who.identity, &who.config);
    let elsewhere = tokio::spawn(inner.dial(address.clone(), DIAL).unwrap());
    let connection = Arc::new(std::sync::Mutex::new(Some(
        elsewhere.await.unwrap().unwrap(),
    )));
    let handing_over = slow_tcp(LAG).map(move |_, _| connection.lock().unwrap().take().unwrap());
    let stack = who.bare_stack().with_other_transport(|_| Ok(handing_over));
    let dial = stack.build().unwrap().0.dial(address, DIAL).unwrap();
    assert_eq!(refusal(dial.await.unwrap_err()), Refusal::OtherProtocol);
}

fn refusal(error: io::Error) -> Refusal {
    match error.downcast::<Error>() {
        Ok(Error::Refused { reason, .. }) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn only_an_address_that_cannot_meet_the_rule_is_kept_from_the_transport() {
    let peer = Who::new();
    let relay = Who::new().id();
    let cases = [
        ("/ip4/127.0.0.1/udp/1/quic-v1".into(), true),
        ("/dns4/a.test/udp/1/quic-v1/webtransport".into(), true),
        ("/ip4/127.0.0.1/udp/1/webrtc-direct".into(), true),
        (
            format!("/ip4/127.0.0.1/tcp/1/p2p/{relay}/p2p-circuit/webrtc"),
            true,
        ),
        (
            format!("/ip4/127.0.0.1/udp/1/quic-v1/p2p/{relay}/p2p-circuit"),
            false,
        ),
        ("/ip4/127.0.0.1/tcp/1/tls/ws".into(), false),
        ("/dnsaddr/a.test".into(), false),
    ];
    for (address, secures_itself) in cases {
        let address: Multiaddr = format!("{address}/p2p/{}", peer.id()).parse().unwrap();
        let for_hybrid = secures_itself.then_some(Refusal::OtherProtocol);
        for (rule, expected) in [
            (Rule::Any, None),
            (Rule::Hybrid, for_hybrid),
            (Rule::Deny, Some(Refusal::Denied)),
        ] {
            let nothing = DummyTransport::<<Stack as Transport>::Output>::new();
            let stack = Who::new().ruling(&peer, &rule).bare_stack();
            let (mut guarded, _) = stack.with_other_transport(|_| Ok(nothing)).build().unwrap();
            let skipped = match guarded.dial(address.clone(), DIAL) {
                Err(TransportError::Other(error)) => Some(refusal(error)),
                _ => None,
            };
            assert_eq!(skipped, expected, "{address} {rule}");
        }
    }
}

#[test]
fn a_listener_of_a_stack_can_be_removed() {
    let id = ListenerId::next();
    let stack = Who::new().bare_stack().with_other_transport(|config| {
        Ok(config.transport(MemoryTransport::default(), libp2p::yamux::Config::default()))
    });
    let (mut guarded, _) = stack.build().unwrap();
    guarded.listen_on(id, "/memory/0".parse().unwrap()).unwrap();
    assert!(!guarded.remove_listener(ListenerId::next()));
    assert!(guarded.remove_listener(id));
}

#[tokio::test]
async fn a_denied_peer_is_not_dialed_and_gets_in_by_no_route() {
    let revoked = Who::new();
    let member = Who::new();
    let members_only = Who::new().ruling(&member, &Rule::Any);
    members_only.rules.set_default(Rule::Deny).unwrap();
    for who in [members_only, Who::new().ruling(&revoked, &Rule::Deny)] {
        for (layout, secure) in [
            (Layout::ALL, Secure::Upgrade),
            (Layout::ALL.shaped(Shape::BuiltIn), Secure::Stock),
        ] {
            let node = who.start(layout);
            for route in [TCP, QUIC] {
                let own = node.listen(route).await;
                let (peer, address) = revoked.serve(secure, route).await;
                assert_refused(node.connect(&[&address]).await, "`deny`");
                assert_refused(node.visited_by(&peer, &own).await, "`deny`");
                assert_eq!(peer.seen(|seen| seen.inbound.len()), 0);
                assert_refused(node.connect(&[&without_peer(&address)]).await, "`deny`");
                let (_member, address) = member.serve(secure, route).await;
                node.connect(&[&address]).await.unwrap();
            }
        }
    }
}

#[tokio::test]
async fn a_stack_follows_a_change_of_the_rules() {
    let (member, pin) = Who::pinned();
    let who = Who::new();
    let node = who.start(Layout::ALL.securing(Secure::Upgrade));
    let (peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
    let (_public, public) = Who::new().serve(Secure::Upgrade, QUIC).await;
    let [on_tcp, on_quic, of_public] =
        [tcp, peer.listen(QUIC).await, public].map(|it| node.dial(&[&it]));
    for id in [on_tcp, on_quic, of_public] {
        assert!(!node.end_of(id).await.unwrap().is_pinned());
    }
    let is_pinned =
        || node.with(|swarm, _| Some(swarm.behaviour().hfs.security(on_tcp)?.is_pinned()));
    let open_are = async |count| {
        let is_so =
            || node.seen(|seen| (seen.open().count() == count).then(|| seen.closing.clone()));
        until("closings", is_so).await
    };

    let who = who.ruling(&member, &pin);
    assert_eq!(
        (open_are(2).await, is_pinned()),
        (vec![on_quic], Some(true))
    );
    let who = who.ruling(&member, &Rule::Hybrid);
    assert_eq!(is_pinned(), Some(false));
    who.ruling(&member, &Rule::Deny);
    assert_eq!(
        (open_are(1).await, is_pinned()),
        (vec![on_quic, on_tcp], None)
    );
}

#[tokio::test]
async fn a_hybrid_only_dialer_is_told_that_the_peer_lacks_the_protocol() {
    let (_peer, address) = Who::new().serve(Secure::Stock, TCP).await;
    for secure in [Secure::Upgrade, Secure::Transport] {
        let who = Who::new().with(|config| config.with_policy(Policy::RequireHybrid));
        let error = who
            .start(Layout::ALL.securing(secure))
            .connect(&[&address])
            .await
            .unwrap_err();
        assert!(
            error.contains("does not speak the hybrid protocol"),
            "{error}"
        );
    }
}
