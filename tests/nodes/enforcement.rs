//! What each enforcement does on a whole node.

use futures::future::poll_fn;
use libp2p::{Multiaddr, Transport, core::muxing::StreamMuxerExt, swarm::dial_opts::DialOpts};
use libp2p_noise_hfs::{
    Enforcement::{self, Always, Report},
    Policy, Protocol, Rule,
};

use crate::support::*;

fn enforcing(enforcement: Enforcement) -> Who {
    Who::new().with(|config| config.with_enforcement(enforcement))
}

async fn all_closed(node: &Node, context: &str) {
    until(context, || {
        node.seen(|seen| seen.open().next().is_none()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_denied_peer_that_stalls_is_closed_with_a_stack_and_without() {
    let parts = [
        (
            Layout::NOISE_ONLY.securing(Secure::Upgrade),
            Secure::Upgrade,
        ),
        (Layout::NOISE_ONLY, Secure::Upgrade),
        (Layout::ALL, Secure::Stock),
        (Layout::ALL.securing(Secure::BesideTls), Secure::Tls),
    ];
    for new_node in [Who::new, || enforcing(Report)] {
        for (layout, secure) in parts {
            let who: Who = new_node();
            let context = format!("{layout:?}");
            let node = who.start(layout);
            let thief = Who::new();
            let (_thief, address) = thief.serve(secure, TCP).await;
            let id = node.dial(&[&address]);
            node.identified(id).await;

            who.stall.begin();
            who.ruling(&thief, &Rule::Deny);
            all_closed(&node, &context).await;
            if layout.shape != Shape::NoiseOnly {
                let closing = || node.seen(|seen| seen.closing.first().copied());
                assert_eq!(until(&context, closing).await, id);
            }
        }
    }
}

#[tokio::test]
async fn a_quic_connection_ends_although_the_program_still_holds_a_stream() {
    let who = enforcing(Always);
    let thief = Who::new();
    let (thiefs_node, address) = thief.serve(Secure::Upgrade, QUIC).await;
    let (mut transport, _) = who.bare_stack().with_quic().build().unwrap();
    let (_, mut muxer) = transport.dial(address, DIAL).unwrap().await.unwrap();
    let _stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await.unwrap();
    until("a connection", || {
        thiefs_node.seen(|seen| seen.open().next().cloned())
    })
    .await;

    who.ruling(&thief, &Rule::Deny);
    let error = poll_fn(|cx| muxer.poll_unpin(cx)).await.err().unwrap();
    assert!(causes(&error).contains("`deny`"), "{error}");
    all_closed(&thiefs_node, "the thief's end").await;
}

#[tokio::test]
async fn a_stack_holds_its_rules_round_an_upgrade_that_has_none() {
    let who = Who::new();
    let node = who.start_with(|_| Secure::Upgrade.on(slow_tcp(LAG), &who.identity, &who.config));
    let thief = Who::new();
    let (_thief, address) = thief.serve(Secure::Upgrade, TCP).await;
    let who = who.ruling(&thief, &Rule::Hybrid);
    node.connect(&[&address]).await.unwrap();
    who.ruling(&thief, &Rule::Deny);
    all_closed(&node, "a closing").await;
    assert_refused(node.connect(&[&without_peer(&address)]).await, "`deny`");
}

#[tokio::test]
async fn under_report_no_peer_is_lost() {
    let (member, pin) = Who::pinned();
    let node = enforcing(Report).ruling(&member, &pin).start(Layout::ALL);
    let own = [node.listen(QUIC).await, node.listen(TCP).await];

    // The member has no rule for this node yet, so QUIC wins its dials.
    let peer = member.start(Layout::ALL.lagging(LAG));
    for _ in 0..21 {
        node.visited_by(&peer, &own[0]).await.unwrap();
    }

    for (secure, route) in [
        (Secure::Upgrade, QUIC),
        (Secure::Stock, TCP),
        (Secure::Upgrade, TCP),
    ] {
        let (_twin, address) = member.twin().serve(secure, route).await;
        assert!(!node.connect(&[&address]).await.unwrap().is_pinned());
    }
}

#[tokio::test]
async fn under_report_a_dial_ends_on_hybrid_where_it_can() {
    let (member, pin) = Who::pinned();
    let who = enforcing(Report)
        .with(|config| config.with_policy(Policy::AcceptHybrid))
        .ruling(&member, &pin);
    let node = who.start(Layout::ALL.lagging(LAG));
    let (peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
    let quic = peer.listen(QUIC).await;
    // Without the head start QUIC wins every time. With it, only when the machine is very busy.
    let mut pinned = 0;
    for _ in 0..5 {
        pinned += usize::from(node.connect(&[&quic, &tcp]).await.unwrap().is_pinned());
    }
    assert!(pinned >= 3, "{pinned}");
}

#[tokio::test]
async fn kademlia_keeps_the_tcp_address_of_a_pinned_peer_through_an_outage() {
    use std::sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    };

    let (member, pin) = Who::pinned();
    let (peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
    let quic_address = peer.listen(QUIC).await;
    let who = Who {
        finds_peers: true,
        ..Who::new().ruling(&member, &pin)
    };
    for addresses in [[&tcp, &quic_address], [&quic_address, &tcp]] {
        let has_route = Arc::new(AtomicBool::new(false));
        let node = who.start_with(|config| {
            let tcp = without_route_unless(has_route.clone());
            either(
                quic(&who.identity),
                Secure::Transport.on(tcp, &who.identity, &config),
            )
        });
        node.with(|swarm, _| {
            let kademlia = swarm.behaviour_mut().kademlia.as_mut().unwrap();
            for address in addresses {
                kademlia.add_address(&member.id(), Multiaddr::clone(address));
            }
        });
        let dial = || {
            let always = libp2p::swarm::dial_opts::PeerCondition::Always;
            let options = DialOpts::peer_id(member.id()).condition(always);
            node.end_of(node.dial_with(options.allocate_new_port().build()))
        };
        dial().await.unwrap_err();
        has_route.store(true, Ordering::Relaxed);
        assert!(dial().await.unwrap().is_pinned());
    }
}

#[tokio::test]
async fn a_wrong_prediction_dials_again_from_the_listening_port() {
    let peer = Who::new();
    let node = Who::new().start(Layout::ALL);
    let own = without_peer(&node.listen(TCP).await);
    // The first dial asks, and each later one predicts what the one before it ran.
    for (policy, protocol) in [
        (Policy::PreferHybrid, Protocol::Hybrid),
        (Policy::ClassicalOnly, Protocol::Classical),
        (Policy::PreferHybrid, Protocol::Hybrid),
    ] {
        let listener = peer.clone().with(|config| config.with_policy(policy));
        let (listener, address) = listener.serve(Secure::Transport, TCP).await;
        let dialed = node.end_of(node.dial_with(address.into())).await.unwrap();
        assert_eq!(dialed.security.unwrap().protocol(), protocol);
        let accepted = || listener.seen(|seen| seen.open().next().cloned());
        assert_eq!(until("a connection", accepted).await.address, own);
    }
}

#[tokio::test]
async fn require_hybrid_keeps_quic_and_tls_out_under_either_enforcement() {
    for enforcement in [Always, Report] {
        let who = enforcing(enforcement).with(|config| config.with_policy(Policy::RequireHybrid));
        let cases = [
            (Layout::ALL.shaped(Shape::BuiltIn), QUIC, "require-hybrid"),
            (Layout::ALL.securing(Secure::Tls), TCP, "require-hybrid"),
            (Layout::ALL.securing(Secure::Stock), TCP, "require-hybrid"),
            // `beside` does not even offer TLS.
            (Layout::ALL.securing(Secure::BesideTls), TCP, ""),
        ];
        for (layout, route, cause) in cases {
            let node = who.start(layout);
            let own = node.listen(route).await;
            let secure = if layout.secure == Secure::Stock {
                Secure::Stock
            } else {
                Secure::Tls
            };
            let (stock, address) = Who::new().serve(secure, route).await;
            for ended in [
                node.connect(&[&address]).await,
                node.connect(&[&without_peer(&address)]).await,
                node.visited_by(&stock, &own).await,
            ] {
                let error = ended.unwrap_err();
                assert!(error.contains(cause), "{layout:?}: {error}");
            }
        }

        let node = who.start(Layout::ALL.lagging(LAG));
        let (peer, tcp) = Who::new().serve(Secure::Upgrade, TCP).await;
        let connection = node.connect(&[&peer.listen(QUIC).await, &tcp]).await;
        assert_eq!(
            connection.unwrap().security.unwrap().protocol(),
            Protocol::Hybrid
        );
    }
}
