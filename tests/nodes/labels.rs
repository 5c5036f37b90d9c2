//! The behaviour labels only what it is sure of.

use std::{sync::Arc, time::Duration};

use libp2p::{Transport, swarm::ConnectionId};
use libp2p_noise_hfs::Rule;

use crate::support::*;

/// Lets all the connections that `dial` begins end before the swarm hears of one.
async fn with_a_late_swarm<const N: usize>(
    node: &Node,
    dial: impl FnOnce() -> [ConnectionId; N],
    meanwhile: impl FnOnce(),
) -> [Ended; N] {
    node.with(|_, seen| seen.is_late = true);
    let ids = dial();
    tokio::time::sleep(6 * LAG).await;
    meanwhile();
    node.with(|_, seen| seen.is_late = false);
    let ends = futures::future::join_all(ids.map(|id| node.end_of(id))).await;
    ends.try_into().unwrap()
}

#[tokio::test]
async fn connections_that_end_together_at_one_address_never_get_each_others_label() {
    let peer = Who::new();
    let (_hybrid, hybrid) = peer.serve(Secure::Upgrade, TCP).await;
    let (_classical, classical) = peer.serve(Secure::Stock, TCP).await;
    for (second, label) in [(&hybrid, Some(true)), (&classical, None)] {
        // Behind one address, a balancer hands out first one node and then the other.
        let targets = Arc::new(std::sync::Mutex::new(vec![second.clone(), hybrid.clone()]));
        let who = Who::new();
        let node = who.start_with(|config| {
            let balanced = slow_tcp(Duration::ZERO).and_then(move |_, _| {
                let target = targets.lock().unwrap().pop().unwrap();
                slow_tcp(Duration::ZERO).dial(target, DIAL).unwrap()
            });
            Secure::Upgrade.on(bytes(balanced), &who.identity, &config)
        });
        let dial = || [(); 2].map(|()| node.dial(&[&hybrid]));
        let ends = with_a_late_swarm(&node, dial, || {}).await;
        let is_hybrid =
            |end: Ended| Some(end.unwrap().security?.protocol().to_string() == "hybrid");
        let mut labels = ends.map(is_hybrid);
        labels.sort();
        // Once the swarm uses one of them, the other's permit is the only one pending.
        assert!(
            labels[0] == label || labels == [Some(false), Some(true)],
            "{labels:?}"
        );
    }
}

#[tokio::test]
async fn a_peer_that_is_denied_before_the_swarm_hears_of_it_is_never_established() {
    let thief = Who::new();
    for route in [TCP, QUIC] {
        let (_thief, address) = thief.serve(Secure::Upgrade, route).await;
        let who = Who::new();
        let node = who.start(Layout::ALL);
        let deny = || drop(who.clone().ruling(&thief, &Rule::Deny));
        let [ended] = with_a_late_swarm(&node, || [node.dial(&[&address])], deny).await;
        assert_refused(ended, "`deny`");
    }
}

#[tokio::test]
async fn two_swarms_of_one_config_keep_their_labels_apart() {
    let (member, pin) = Who::pinned();
    let who = Who::new().ruling(&member, &pin);
    let (_peer, address) = member.serve(Secure::BesideTls, TCP).await;
    let on_tls = who.start(Layout::ALL.securing(Secure::Tls));
    let hybrid = who.start(Layout::ALL);
    hybrid.with(|_, seen| seen.is_late = true);
    let waiting = hybrid.dial(&[&address]);
    tokio::time::sleep(2 * LAG).await;
    assert_refused(on_tls.connect(&[&address]).await, "another protocol");

    drop(on_tls);
    hybrid.with(|_, seen| seen.is_late = false);
    assert!(hybrid.end_of(waiting).await.unwrap().is_pinned());
}
