//! What a stack tells its program: open connections, refusals, changes of the rules, and addresses.

use libp2p::{
    Multiaddr,
    swarm::{FromSwarm, NetworkBehaviour, NewExternalAddrCandidate},
};
use libp2p_noise_hfs::{Metrics, Rule};
use prometheus_client::{encoding::text::encode, registry::Registry};

use crate::support::*;

async fn next_refusal(node: &Node) -> (libp2p::PeerId, String) {
    until("a refusal", || {
        node.with(|_, seen| seen.refused.pop_front())
    })
    .await
}

#[tokio::test]
async fn connections_lists_what_is_open_by_the_rules_in_force() {
    let ((member, pin), stranger, who) = (Who::pinned(), Who::new(), Who::new());
    let node = who.start(Layout::ALL.lagging(LAG));
    let (_member, by_tcp) = member.serve(Secure::Transport, TCP).await;
    let (_stranger, by_quic) = stranger.serve(Secure::Transport, QUIC).await;
    let dials = [node.dial(&[&by_tcp]), node.dial(&[&by_quic])];
    for dial in dials {
        node.end_of(dial).await.unwrap();
    }
    let listed = || {
        let mut all: Vec<_> = node.with(|swarm, _| swarm.behaviour().hfs.connections().collect());
        all.sort_by_key(|&(id, ..)| id);
        let pinned = |(id, peer, security): (_, _, Option<libp2p_noise_hfs::Security>)| {
            (id, peer, security.map(|it| it.is_pinned()))
        };
        all.into_iter().map(pinned).collect::<Vec<_>>()
    };
    let of_stranger = (dials[1], stranger.id(), None);
    assert_eq!(
        listed(),
        [(dials[0], member.id(), Some(false)), of_stranger]
    );
    let who = who.ruling(&member, &pin);
    assert_eq!(listed(), [(dials[0], member.id(), Some(true)), of_stranger]);
    who.ruling(&member, &Rule::Deny);
    until("the closing", || (listed() == [of_stranger]).then_some(())).await;
}

#[tokio::test]
async fn each_refusal_and_each_dial_that_is_skipped_whole_is_an_event() {
    let (member, pin) = Who::pinned();
    let who = Who::new().ruling(&member, &pin);
    let node = who.start(Layout::ALL.lagging(LAG));
    let [peer, twin] = [&member, &member.twin()].map(|who| who.start(Layout::ALL));
    let [quic, tcp] = [peer.listen(QUIC).await, peer.listen(TCP).await];
    node.connect(&[&quic, &tcp]).await.unwrap();

    let refusal_says = async |cause: &str| {
        let (peer, error) = next_refusal(&node).await;
        assert!(peer == member.id() && error.contains(cause), "{error}");
    };
    node.connect(&[&twin.listen(TCP).await]).await.unwrap_err();
    refusal_says("no ML-DSA key").await;
    node.visited_by(&twin, &node.listen(TCP).await)
        .await
        .unwrap_err();
    refusal_says("no ML-DSA key").await;
    node.connect(&[&quic]).await.unwrap_err();
    refusal_says("another protocol").await;
    who.ruling(&member, &Rule::Deny);
    node.connect(&[&quic, &tcp]).await.unwrap_err();
    refusal_says("`deny`").await;
    assert_eq!(node.seen(|seen| seen.refused.len()), 0);
}

#[tokio::test]
async fn a_flood_of_refusals_is_bounded_and_loses_no_change_of_the_rules() {
    let denied = Who::new();
    let who = Who::new().ruling(&denied, &Rule::Deny);
    let node = who.start(Layout::ALL);
    let changes = async |count| {
        until("a change", || {
            node.seen(|seen| (seen.rule_changes == count).then_some(()))
        })
        .await;
    };
    changes(1).await;

    node.with(|_, seen| seen.is_late = true);
    let address = format!("/ip4/127.0.0.1/tcp/1/p2p/{}", denied.id());
    for _ in 0..1000 {
        node.dial(&[&address.parse().unwrap()]);
    }
    let who = who.ruling(&Who::new(), &Rule::Hybrid);
    let who = who.ruling(&Who::new(), &Rule::Hybrid);
    node.with(|_, seen| seen.is_late = false);
    changes(2).await;
    assert_eq!(node.seen(|seen| seen.refused.len()), 256);

    who.ruling(&denied, &Rule::Any);
    changes(3).await;
}

#[tokio::test]
async fn a_peer_that_refuses_this_node_is_counted_and_one_that_has_spoken_is_not() {
    let mut registry = Registry::default();
    let who = Who::new().with(|config| config.with_metrics(Metrics::new(&mut registry)));
    let node = who.start(Layout::ALL.lagging(LAG));
    let has_counted = |count: usize| {
        let mut page = String::new();
        encode(&mut page, &registry).unwrap();
        page.contains(&format!("early_hang_ups_total {count}\n"))
    };
    for (before, route) in [TCP, WEBSOCKET, QUIC].into_iter().enumerate() {
        let other = Who::new();
        let (_other, address) = other.serve(Secure::Transport, route).await;
        node.identified(node.dial(&[&address])).await;
        other.ruling(&who, &Rule::Deny);
        until("the end", || {
            node.seen(|seen| seen.open().next().is_none().then_some(()))
        })
        .await;
        assert!(has_counted(before), "{route}");

        node.dial(&[&address]);
        until(route, || has_counted(before + 1).then_some(())).await;
    }
}

#[tokio::test]
async fn an_address_seen_on_another_transport_gives_a_candidate_on_tcp() {
    let node = Who::new().start(Layout::ALL);
    let mut tcp = node.listen(TCP).await;
    tcp.pop();
    node.listen(WEBSOCKET).await;
    let expected: Multiaddr = tcp.to_string().replace(".0.0.1", ".0.0.7").parse().unwrap();
    for seen_as in [
        "/ip4/127.0.0.6/tcp/9",
        "/ip4/127.0.0.6/udp/9/quic-v1/p2p-circuit",
        "/ip4/192.0.2.1/udp/9/quic-v1",
        "/ip6/::1/udp/9/quic-v1",
        "/ip4/127.0.0.7/udp/9/quic-v1",
    ] {
        let addr = &seen_as.parse().unwrap();
        let event = FromSwarm::NewExternalAddrCandidate(NewExternalAddrCandidate { addr });
        node.with(|swarm, _| swarm.behaviour_mut().hfs.on_swarm_event(event));
    }
    let first = until("a candidate", || {
        node.seen(|seen| seen.candidates.first().cloned())
    });
    assert_eq!(first.await, expected);
}

#[tokio::test]
async fn each_connection_of_a_revoked_peer_is_reported_once() {
    let (peer, who) = (Who::new(), Who::new());
    let node = who.start(Layout::ALL.lagging(LAG));
    let (_peer, address) = peer.serve(Secure::Transport, TCP).await;
    let first = node.dial(&[&address]);
    node.identified(first).await;
    let second = node.dial(&[&address]);
    node.identified(second).await;
    who.ruling(&peer, &Rule::Deny);
    let mut closing = until("the closings", || {
        node.seen(|seen| seen.open().next().is_none().then(|| seen.closing.clone()))
    })
    .await;
    closing.sort();
    assert_eq!(closing, [first, second]);
}
