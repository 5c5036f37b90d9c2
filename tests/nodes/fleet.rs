//! Nodes on every transport, with TCP behind QUIC.

use libp2p::{Multiaddr, multiaddr::Protocol, swarm::dial_opts::DialOpts};
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::support::*;

fn start(who: &Who) -> Node {
    let who = Who {
        finds_peers: true,
        ..who.clone()
    };
    who.start(Layout::ALL.lagging(LAG))
}

struct Member {
    who: Who,
    node: Node,
    addresses: [Multiaddr; 2],
}

impl Member {
    async fn join(who: Who, through: Option<&Member>) -> Self {
        let node = start(&who);
        let addresses = [node.listen(QUIC).await, node.listen(TCP).await];
        if let Some(Member {
            addresses: [quic, tcp],
            ..
        }) = through
        {
            node.connect(&[quic, tcp]).await.unwrap();
        }
        Self {
            who,
            node,
            addresses,
        }
    }

    fn connections_to(&self, other: &Member) -> Vec<Connection> {
        let is_its = |connection: &&Connection| connection.peer == other.who.id();
        (self.node).seen(|seen| seen.open().filter(is_its).cloned().collect())
    }

    fn knows_both_addresses_of(&self, other: &Member) -> bool {
        self.node.with(|swarm, _| {
            let kademlia = swarm.behaviour_mut().kademlia.as_mut().unwrap();
            let bucket = kademlia.kbucket(other.who.id()).unwrap();
            let mut known = bucket
                .iter()
                .flat_map(|entry| entry.node.value.iter().cloned());
            let known = Vec::from_iter(&mut known);
            other
                .addresses
                .iter()
                .all(|address| known.contains(address))
        })
    }

    /// Both ends have forgotten every connection between them when this returns.
    async fn hang_up_on(&self, other: &Member) {
        until("a hang-up", || {
            self.node.with(|swarm, seen| {
                for (&id, end) in &seen.ends {
                    if end.as_ref().is_ok_and(|it| it.peer == other.who.id()) {
                        swarm.close_connection(id);
                    }
                }
            });
            let left = [self.connections_to(other), other.connections_to(self)].concat();
            left.is_empty().then_some(())
        })
        .await;
    }
}

fn pairs(members: &[Member]) -> impl Iterator<Item = (&Member, &Member)> {
    (0..members.len()).flat_map(move |a| (0..a).map(move |b| (&members[a], &members[b])))
}

/// Dials, with no addresses but Kademlia's, until every pair has connections that are all `so`.
async fn keep_up(pairs: &[(&Member, &Member)], what: &str, so: impl Fn(&Connection) -> bool) {
    until(what, || {
        let mut is_done = true;
        for (a, b) in pairs {
            let here = a.connections_to(b);
            let there = b.connections_to(a);
            if here.is_empty() && there.is_empty() {
                a.node.dial_with(DialOpts::peer_id(b.who.id()).build());
            }
            is_done &= !here.is_empty() && !there.is_empty() && here.iter().chain(&there).all(&so);
        }
        is_done.then_some(())
    })
    .await;
}

/// On a busy machine TCP can win a race, whatever its lag.
async fn get_on_quic(a: &Member, b: &Member) {
    for _ in 0..20 {
        keep_up(&[(a, b)], "a connection", |_| true).await;
        let is_on_quic = |a: &Member, b| a.connections_to(b).iter().any(Connection::is_quic);
        if is_on_quic(a, b) && is_on_quic(b, a) {
            return;
        }
        a.hang_up_on(b).await;
    }
    panic!("QUIC never won");
}

async fn learn_addresses(members: &[Member]) {
    for (a, b) in pairs(members) {
        until("addresses from Kademlia", || {
            let is_known = a.knows_both_addresses_of(b) && b.knows_both_addresses_of(a);
            a.node.with(|swarm, _| {
                let kademlia = swarm.behaviour_mut().kademlia.as_mut().unwrap();
                if !is_known && kademlia.iter_queries().next().is_none() {
                    kademlia.get_closest_peers(b.who.id());
                }
            });
            is_known.then_some(())
        })
        .await;
    }
}

fn load(members: &[Member], rules: &[(&Who, &Rule)]) {
    let lines = rules
        .iter()
        .map(|(who, rule)| format!("{} {rule}\n", who.id()));
    let text = String::from_iter(lines);
    for member in members {
        member
            .who
            .rules
            .replace(text.parse::<KnownPeers>().unwrap());
    }
}

/// Kademlia may still dial where a node was before its restart, and that does not count.
#[track_caller]
fn assert_no_failed_dial(members: &[Member]) {
    let live: Vec<_> = members
        .iter()
        .flat_map(|member| &member.addresses)
        .collect();
    for error in members
        .iter()
        .flat_map(|member| member.node.seen(|seen| seen.failed_dials.clone()))
    {
        let is_stale = !live
            .iter()
            .any(|address| error.contains(&address.to_string()));
        assert!(is_stale && error.contains("/tcp/"), "{error}");
    }
}

#[tokio::test]
async fn four_validators_go_from_no_rules_to_pins_through_a_rotation_and_back() {
    let keyed = [(); 4].map(|()| Who::pinned());
    let mut members = Vec::<Member>::new();
    for who in keyed.iter().map(|(who, _)| who.clone()).chain([Who::new()]) {
        members.push(Member::join(who, members.first()).await);
    }
    learn_addresses(&members).await;
    keep_up(&pairs(&members).collect::<Vec<_>>(), "no rules", |_| true).await;
    let public = members.pop().unwrap();
    for member in &members {
        get_on_quic(&public, member).await;
    }

    let mut pins: Vec<_> = keyed.iter().map(|(who, pin)| (who, pin)).collect();
    load(&members, &pins);
    for (a, b) in pairs(&members) {
        until("the end of QUIC", || {
            (!a.connections_to(b).iter().any(Connection::is_quic)).then_some(())
        })
        .await;
    }
    keep_up(
        &pairs(&members).collect::<Vec<_>>(),
        "pins",
        Connection::is_pinned,
    )
    .await;
    for member in &members {
        assert!(
            member
                .connections_to(&public)
                .iter()
                .any(Connection::is_quic)
        );
    }
    assert_no_failed_dial(&members);

    // The last one restarts with a new key, which all have pinned beside the old one.
    let (rotated, new_pin) = keyed[3].0.clone().with_new_key();
    load(&members, &[&pins[..], &[(&rotated, &new_pin)]].concat());
    let old = members.pop().unwrap();
    for member in members.iter().chain([&public]) {
        member.node.with(|swarm, _| {
            swarm
                .behaviour_mut()
                .kademlia
                .as_mut()
                .unwrap()
                .remove_peer(&rotated.id());
        });
        old.hang_up_on(member).await;
    }
    drop(old);
    members.push(Member::join(rotated.clone(), members.first()).await);
    learn_addresses(&members).await;
    pins[3].1 = &new_pin;
    load(&members, &pins);
    keep_up(
        &pairs(&members).collect::<Vec<_>>(),
        "the new key",
        Connection::is_pinned,
    )
    .await;
    assert_no_failed_dial(&members);

    let (_twin, address) = rotated.twin().serve(Secure::Transport, TCP).await;
    let (_old, with_old_key) = keyed[3].0.serve(Secure::Transport, TCP).await;
    let checker = start(&members[0].who);
    assert_refused(checker.connect(&[&address]).await, "no ML-DSA key");
    assert_refused(checker.connect(&[&with_old_key]).await, "another key");

    load(&members, &[]);
    for (a, b) in pairs(&members) {
        get_on_quic(a, b).await;
    }
    assert_no_failed_dial(&members);
}

#[tokio::test]
async fn dcutr_punches_a_hole_between_two_pinned_nodes() {
    let ((a, pin_of_a), (b, pin_of_b)) = (Who::pinned(), Who::pinned());
    let (a, b) = (a.clone().ruling(&b, &pin_of_b), b.ruling(&a, &pin_of_a));
    let (relay, relay_on_tcp) = start_relay().await;
    let relay_on_quic = relay.listen(QUIC).await;

    let nodes = [start(&a), start(&b)];
    for node in &nodes {
        node.listen(QUIC).await;
        node.listen(TCP).await;
        // The relay tells each node the addresses that it sees, and DCUtR tries those.
        for address in [&relay_on_quic, &relay_on_tcp] {
            let id = node.dial_with(address.clone().into());
            until("identify", || {
                node.seen(|seen| seen.ends.get(&id)?.as_ref().unwrap().reached.clone())
            })
            .await;
        }
    }
    let relayed = nodes[0]
        .listen(&format!("{relay_on_tcp}/p2p-circuit"))
        .await;
    assert!(nodes[1].connect(&[&relayed]).await.unwrap().is_pinned());

    let results = || {
        nodes
            .iter()
            .find_map(|node| Some((node, node.seen(|seen| seen.punched.first().cloned())?)))
    };
    let (node, punched) = until("DCUtR's verdict", results).await;
    let direct = node.end_of(punched.unwrap()).await.unwrap();
    assert!(
        direct.is_pinned()
            && !direct
                .address
                .iter()
                .any(|part| part == Protocol::P2pCircuit)
    );
    for node in &nodes {
        let is_of_pair = |connection: &&Connection| [a.id(), b.id()].contains(&connection.peer);
        assert!(node.seen(|seen| {
            seen.ends
                .values()
                .flatten()
                .filter(is_of_pair)
                .all(Connection::is_pinned)
        }));
    }
}
