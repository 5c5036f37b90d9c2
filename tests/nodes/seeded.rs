//! Seeded stacks, overlapping dials, delays, twins and changing rules.
//! Identify tells whom each dial reached.

use std::time::Duration;

use libp2p::{Multiaddr, multiaddr::Protocol::P2p, swarm::ConnectionId};
use libp2p_noise_hfs::{
    Enforcement,
    Protocol::{Classical, Hybrid},
    Rule,
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng, seq::IndexedRandom};

use crate::support::*;

/// Each subset of the four transports, with and without names, in three shapes of stack.
const SEEDS: u64 = 3 * 32;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Member,
    Twin,
    Public,
}

/// A node that can be reached in one way only.
struct Target {
    name: &'static str,
    kind: Kind,
    secure: Secure,
    route: &'static str,
    address: Multiaddr,
    node: Node,
}

impl Target {
    /// Whether a node with `layout` has a transport and a protocol in common with this one.
    fn is_reachable_from(&self, layout: &Layout) -> bool {
        let has_route = match self.route {
            TCP => layout.has_tcp,
            QUIC => layout.has_quic,
            WEBSOCKET => layout.has_websocket,
            _ => layout.has_relay && layout.has_tcp,
        };
        has_route && (self.secure != Secure::Tls || layout.secure == Secure::BesideTls)
    }

    /// Whether a node with `layout`, which has pinned the member, will take a connection to it.
    fn is_welcome_at(&self, layout: &Layout) -> bool {
        self.is_reachable_from(layout)
            && match self.kind {
                Kind::Member => self.route != QUIC,
                Kind::Twin => false,
                Kind::Public => true,
            }
    }

    /// Whether a connection to it meets `rule`, in which a pin is the member's own.
    fn meets(&self, rule: &Rule) -> bool {
        match rule {
            Rule::Any => true,
            Rule::Hybrid => matches!(self.truth(), Some((Hybrid, _))),
            Rule::MlDsa(_) => self.truth() == Some((Hybrid, true)),
            _ => false,
        }
    }

    /// The protocol of a connection to it, and whether that is pinned.
    fn truth(&self) -> Option<(libp2p_noise_hfs::Protocol, bool)> {
        match self.secure {
            _ if self.route == QUIC => None,
            Secure::Tls => None,
            Secure::Stock => Some((Classical, false)),
            _ => Some((Hybrid, self.kind == Kind::Member)),
        }
    }
}

async fn start_targets(member: &Who, public: &Who) -> Vec<Target> {
    use {Kind::*, Secure::*};
    let cases = [
        ("member on TCP", Member, Transport, TCP),
        ("member on WebSocket", Member, Upgrade, WEBSOCKET),
        ("member behind a relay", Member, Transport, RELAY),
        ("member on QUIC", Member, Upgrade, QUIC),
        ("twin on QUIC", Twin, Upgrade, QUIC),
        ("twin on TLS", Twin, Tls, TCP),
        ("twin on /noise", Twin, Stock, TCP),
        ("twin on hybrid", Twin, Transport, TCP),
        ("twin behind a relay", Twin, Upgrade, RELAY),
        ("public on hybrid", Public, Upgrade, TCP),
        ("public on /noise", Public, Stock, TCP),
        ("public on TLS", Public, Tls, TCP),
        ("public on QUIC", Public, Upgrade, QUIC),
    ];
    let mut targets = Vec::new();
    for (name, kind, secure, route) in cases {
        let who = match kind {
            Member => member.clone(),
            Twin => member.twin(),
            Public => public.clone(),
        };
        let (node, address) = Who { name, ..who }.serve(secure, route).await;
        targets.push(Target {
            name,
            kind,
            secure,
            route,
            address,
            node,
        });
    }
    targets
}

fn layout(seed: u64, rng: &mut Rng) -> Layout {
    use {Secure::*, Shape::*};
    let has = |bit: u64| seed >> bit & 1 == 1;
    let shape = [BuiltIn, OneByOne, AllInOne][seed as usize / 32 % 3];
    let secure = *[Transport, Transport, Upgrade, BesideTls]
        .choose(rng)
        .unwrap();
    Layout {
        has_tcp: has(0),
        has_quic: has(1),
        has_websocket: has(2),
        has_relay: has(3),
        has_dns: has(4),
        shape,
        secure: if shape == BuiltIn { Transport } else { secure },
        lag: Duration::from_millis(*[0, 10, 40].choose(rng).unwrap()),
    }
}

/// Returns the dial, and whether one of its addresses has to get in.
fn dial(node: &Node, layout: &Layout, targets: &[Target], rng: &mut Rng) -> (ConnectionId, bool) {
    let is_public = rng.random_ratio(1, 4);
    let of_peer: Vec<_> = targets
        .iter()
        .filter(|it| (it.kind == Kind::Public) == is_public)
        .collect();
    let count = rng.random_range(1..=3);
    let mut chosen: Vec<_> = of_peer.sample(rng, count).copied().collect();
    let has_peer_id = rng.random_ratio(3, 4) || chosen[0].route == RELAY;
    let way = if layout.has_dns {
        rng.random_range(0..3)
    } else {
        0
    };
    let mut addresses: Vec<_> = chosen
        .iter()
        .map(|target| match way {
            1 if rng.random_ratio(3, 4) => by_name(&target.address),
            _ => target.address.clone(),
        })
        .collect();
    if way == 2 {
        let peer = addresses[0]
            .iter()
            .last()
            .filter(|part| matches!(part, P2p(_)));
        addresses = vec![dnsaddr(&Vec::from_iter(&addresses)).with(peer.unwrap())];
    } else if !has_peer_id {
        chosen.truncate(1);
    }
    if !has_peer_id {
        addresses = vec![without_peer(&addresses[0])];
    }
    // The program's own resolver stops at the first record that connects, also a forbidden one.
    let may_stop_early = way == 2
        && layout.shape == Shape::AllInOne
        && chosen
            .iter()
            .any(|it| it.route == QUIC && it.kind != Kind::Public);
    let must_connect = !may_stop_early && chosen.iter().any(|it| it.is_welcome_at(layout));
    (node.dial(&Vec::from_iter(&addresses)), must_connect)
}

/// Returns how many connections were pinned, and how many dials were refused by the rule.
async fn play(seed: u64, who: Who, targets: &[Target]) -> [usize; 2] {
    let rng = &mut Rng::seed_from_u64(seed);
    let mut layouts = vec![layout(seed, rng)];
    if rng.random_ratio(1, 3) {
        layouts.push(layout(rng.random_range(0..SEEDS) | 1, rng));
    }
    let nodes: Vec<_> = layouts.iter().map(|&layout| who.start(layout)).collect();
    let mut dials = Vec::new();
    for (node, layout) in nodes.iter().zip(&layouts) {
        // libp2p fails the second of two dials through a relay that it has yet to reach.
        for target in targets
            .iter()
            .filter(|it| it.route == RELAY && layout.has_relay && layout.has_tcp)
        {
            node.connect(&[&target.address.iter().take(3).collect()])
                .await
                .unwrap();
        }
        for (route, has_it) in [(TCP, layout.has_tcp), (QUIC, layout.has_quic)] {
            let visitors: Vec<_> = targets.iter().filter(|it| it.route == route).collect();
            if has_it {
                let address = node.listen(route).await;
                visitors.choose(rng).unwrap().node.dial(&[&address]);
            }
        }
    }
    for (node, layout) in nodes.iter().zip(&layouts) {
        dials.push(
            (0..4)
                .map(|_| dial(node, layout, targets, rng))
                .collect::<Vec<_>>(),
        );
    }
    if rng.random() {
        tokio::task::yield_now().await;
        nodes
            .iter()
            .for_each(|node| node.with(|_, seen| seen.is_late = true));
        tokio::time::sleep(Duration::from_millis(100)).await;
        nodes
            .iter()
            .for_each(|node| node.with(|_, seen| seen.is_late = false));
    }

    let mut pinned = 0;
    let mut refused = 0;
    for ((node, layout), dials) in nodes.iter().zip(&layouts).zip(dials) {
        let context = format!("seed {seed}, {layout:?}");
        for (id, must_connect) in dials {
            if let Err(error) = node.end_of(id).await {
                assert!(!must_connect, "{context}: {error}");
                refused += usize::from(error.contains("refused by its rule"));
            }
        }
        let listeners = usize::from(layout.has_tcp) + usize::from(layout.has_quic);
        let connections = until(&context, || {
            node.seen(|seen| {
                let visits = seen.inbound.iter().filter(|id| seen.ends.contains_key(id));
                let connections: Vec<_> = seen.ends.values().flatten().cloned().collect();
                let are_known = connections
                    .iter()
                    .all(|it| it.reached.is_some() || !it.is_open);
                (visits.count() >= listeners && are_known).then_some(connections)
            })
        });
        for connection in connections.await {
            let is_reached = |target: &&Target| connection.reached.as_deref() == Some(target.name);
            // Or else a relay, or a peer that hung up at once.
            let Some(target) = targets.iter().find(is_reached) else {
                let is_of_member = targets[0].address.iter().last() == Some(P2p(connection.peer));
                assert!(!is_of_member, "{context}");
                continue;
            };
            let label = connection
                .security
                .map(|it| (it.protocol(), it.is_pinned()));
            let context = format!("{context}: {} is {label:?}", target.name);
            assert_eq!(
                target.kind != Kind::Public,
                connection.is_pinned(),
                "{context}"
            );
            assert_eq!(label, target.truth(), "{context}");
            pinned += usize::from(connection.is_pinned());
        }
    }
    [pinned, refused]
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_twin_gets_in_no_label_overstates_and_no_honest_peer_is_refused() {
    let (member, pin) = Who::pinned();
    let targets = start_targets(&member, &Who::new()).await;
    let mut pinned = 0;
    let mut refused = 0;
    for seed in 0..SEEDS {
        let counts = play(seed, Who::new().ruling(&member, &pin), &targets).await;
        (pinned, refused) = (pinned + counts[0], refused + counts[1]);
    }
    assert!(
        pinned > 40 && refused > 40,
        "{pinned} pinned, {refused} refused"
    );
}

/// Connects to every target that it can, and then changes the rules three times. Returns how many
/// connections had to close, and how many had to stay.
async fn change_rules(seed: u64, peers: [&Who; 2], pin: &Rule, targets: &[Target]) -> [usize; 2] {
    use Enforcement::{Always, Report};

    let rng = &mut Rng::seed_from_u64(seed);
    let enforcement = [Always, Always, Report][seed as usize % 3];
    let mut layout = layout(rng.random_range(0..SEEDS) | 1, rng);
    if rng.random_ratio(1, 4) {
        layout.shape = Shape::NoiseOnly;
        layout.has_quic = false;
        layout.secure = *[Secure::Transport, Secure::Upgrade].choose(rng).unwrap();
    }
    let context = format!("seed {seed}, {enforcement}, {layout:?}");
    let who = Who::new().with(|config| config.with_enforcement(enforcement));
    let node = who.start(layout);

    let mut open = Vec::new();
    for target in targets.iter().filter(|it| it.is_reachable_from(&layout)) {
        let id = node.dial(&[&target.address]);
        node.identified(id).await;
        open.push((id, target));
    }
    if rng.random() {
        who.stall.begin();
    }

    let is_open = |id| node.seen(|seen| seen.ends[&id].as_ref().unwrap().is_open);
    let mut closed = 0;
    for _ in 0..3 {
        let [member, public] = peers;
        let is_public = rng.random_ratio(1, 3);
        let choices = [
            Rule::Any,
            Rule::Hybrid,
            pin.clone(),
            pin.clone(),
            Rule::Deny,
        ];
        let rule = choices.choose(rng).unwrap();
        who.clone()
            .ruling(if is_public { public } else { member }, rule);

        let is_enforced = enforcement != Report || *rule == Rule::Deny;
        let must_close = |(_, target): &mut (_, &Target)| {
            is_enforced && (target.kind == Kind::Public) == is_public && !target.meets(rule)
        };
        for (id, target) in open.extract_if(.., must_close).collect::<Vec<_>>() {
            let what = format!("{context}: the end of {} under {rule}", target.name);
            until(&what, || (!is_open(id)).then_some(())).await;
            closed += 1;
        }
    }
    // Time for a wrong closing to show.
    tokio::time::sleep(Duration::from_millis(30)).await;
    for (id, target) in &open {
        assert!(is_open(*id), "{context}: {} was closed", target.name);
    }
    [closed, open.len()]
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn when_rules_change_no_forbidden_connection_stays_and_no_allowed_one_closes() {
    let (member, pin) = Who::pinned();
    let public = Who::new();
    let targets = start_targets(&member, &public).await;
    let mut closed = 0;
    let mut stayed = 0;
    for seed in 0..36 {
        let counts = change_rules(seed, [&member, &public], &pin, &targets).await;
        closed += counts[0];
        stayed += counts[1];
    }
    assert!(
        closed > 60 && stayed > 60,
        "{closed} closed, {stayed} stayed"
    );
}
