//! What each enforcement does with a new connection, and with an open one when the rules change.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
};

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, future::poll_fn};
use libp2p_identity::PeerId;
use prometheus_client::registry::Registry;

use super::support::{
    peers::{Stream, config_for, connect_over, new_config},
    pipe::pipe,
    task::{run, try_run},
};
use crate::{
    Config,
    Enforcement::{self, Always, Report},
    Error, Fingerprint, KnownPeers, Metrics, MlDsaKey, Protocol, Refusal, Rule, Security,
    config::{ConnectionHandle, Task},
    noise::{CLASSICAL_ID, HYBRID_ID},
    rules::admission::{DialVerdict, HybridDemand, PermitHolder},
    security::{CoSignature, SecuredBy},
};

const OTHER_KEY: Fingerprint = Fingerprint([7; 32]);

struct Node {
    config: Config,
    rules: KnownPeers,
    registry: Registry,
}

impl Node {
    fn new(enforcement: Enforcement) -> Self {
        let rules = KnownPeers::new();
        let mut registry = Registry::default();
        let config = config_for(CLASSICAL_ID)
            .with_metrics(Metrics::new(&mut registry))
            .with_known_peers(rules.clone())
            .assume_noise_only()
            .with_enforcement(enforcement);
        Self {
            config,
            rules,
            registry,
        }
    }

    /// Returns the peer's id, this node's end and the peer's.
    fn connect(&self, peer: Config, id: &'static str) -> (PeerId, Stream, Stream) {
        let (a, b) = pipe();
        let our_socket = a.control.clone();
        let their_socket = b.control.clone();
        let (ours, theirs) = connect_over((a, b), self.config.clone(), peer, id);
        let peer = ours.as_ref().unwrap().0;
        let ours = Stream::new(ours, our_socket);
        (peer, ours, Stream::new(theirs, their_socket))
    }

    fn metric(&self, series: &str) -> u64 {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).unwrap();
        let prefix = format!("libp2p_noise_hfs_{series} ");
        let text = text.replace('"', "");
        let value = text.lines().find_map(|line| line.strip_prefix(&prefix));
        value.expect(&text).parse().unwrap()
    }

    fn refusals(&self, action: &str) -> u64 {
        self.metric(&format!("refusals_total{{action={action}}}"))
    }
}

fn is_open(stream: &mut Stream) -> bool {
    run(stream.io.flush()).is_ok()
}

#[track_caller]
fn assert_denied<T: std::fmt::Debug>(result: io::Result<T>) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
    assert!(matches!(
        error.downcast(),
        Ok(Error::Refused {
            reason: Refusal::Denied,
            ..
        })
    ));
}

#[test]
fn a_revoked_permit_fails_every_operation_for_good_and_hands_over_no_more_data() {
    let node = Node::new(Always);
    let (peer, mut ours, mut theirs) = node.connect(new_config(), HYBRID_ID);
    run(theirs.io.write_all(b"ab")).unwrap();
    run(theirs.io.flush()).unwrap();
    run(ours.io.read_exact(&mut [0])).unwrap();
    run(ours.io.write_all(b"unsent")).unwrap();

    node.rules.insert(peer, Rule::Deny);
    node.rules.remove(&peer);
    assert_denied(run(ours.io.read(&mut [0])));
    assert_denied(run(ours.io.write(b"x")));
    assert_denied(run(ours.io.flush()));
    assert_denied(run(ours.io.close()));
    assert!(ours.socket.get().sent.is_empty());

    node.rules.insert(peer, Rule::Deny);
    assert_eq!(node.refusals("closed"), 1);
}

#[test]
fn a_reader_and_a_writer_that_wait_for_a_stalled_peer_are_woken() {
    for is_reader in [true, false] {
        let node = Node::new(Always);
        let (peer, mut ours, _theirs) = node.connect(new_config(), HYBRID_ID);
        ours.socket.get().window = Some(0);
        let mut waiting = Box::pin(async {
            if is_reader {
                ours.io.read_exact(&mut [0]).await
            } else {
                ours.io.write_all(b"x").await?;
                ours.io.close().await
            }
        });
        // An earlier task has waited here too, and has left a waker that wakes nobody.
        assert!(try_run(&mut waiting).is_none());
        let mut is_denied = false;
        // `try_run` polls a second time only if the change has woken it.
        let ended = try_run(poll_fn(|cx| {
            let progress = waiting.poll_unpin(cx);
            if !is_denied {
                assert!(matches!(progress, Poll::Pending));
                node.rules.insert(peer, Rule::Deny);
                is_denied = true;
            }
            progress
        }));
        assert_denied(ended.unwrap());
    }
}

#[test]
fn each_kind_of_change_closes_what_its_enforcement_forbids_and_nothing_else() {
    type Apply = fn(&KnownPeers, PeerId, PeerId, Rule);
    let changes: [Apply; 5] = [
        |rules, peer, _, rule| drop(rules.insert(peer, rule)),
        |rules, peer, _, rule| rules.replace(format!("{peer} {rule}").parse().unwrap()),
        |rules, _, other, rule| rules.replace(format!("{other} any\n* {rule}").parse().unwrap()),
        |rules, _, other, rule| {
            rules.insert(other, Rule::Any);
            rules.set_default(rule).unwrap();
        },
        |rules, peer, other, rule| {
            rules.replace(
                format!("{peer} any\n{other} any\n* {rule}")
                    .parse()
                    .unwrap(),
            );
            rules.remove(&peer);
        },
    ];
    for (enforcement, rule, stays) in [
        (Always, Rule::Hybrid, false),
        (Always, Rule::Deny, false),
        (Always, Rule::Any, true),
        (Report, Rule::Hybrid, true),
        (Report, Rule::Deny, false),
    ] {
        for change in changes {
            let node = Node::new(enforcement);
            let connect = || node.connect(config_for(CLASSICAL_ID), CLASSICAL_ID);
            let (peer, mut ours, _theirs) = connect();
            let (other, mut to_other, _other) = connect();
            change(&node.rules, peer, other, rule.clone());
            assert_eq!(is_open(&mut ours), stays, "{enforcement} {rule}");
            assert!(is_open(&mut to_other), "{enforcement} {rule}");
        }
    }
}

#[test]
fn report_refuses_only_deny_and_a_signature_that_does_not_verify() {
    let co_signed = |co_signature| {
        let mut security = Security::new(Protocol::Hybrid);
        security.co_signature = co_signature;
        SecuredBy::Handshake(security)
    };
    let pin = Rule::MlDsa(vec![Fingerprint([1; 32])]);
    let classical = SecuredBy::Handshake(Security::new(Protocol::Classical));
    for (rule, secured_by, is_only_reported) in [
        (&pin, classical, true),
        (&pin, SecuredBy::OtherProtocol, true),
        (&pin, co_signed(CoSignature::Absent), true),
        (&pin, co_signed(CoSignature::By(OTHER_KEY)), true),
        (&pin, co_signed(CoSignature::Invalid), false),
        (&Rule::Deny, co_signed(CoSignature::Absent), false),
    ] {
        for enforcement in [Report, Always] {
            let node = Node::new(enforcement);
            let peer = PeerId::random();
            node.rules.insert(peer, rule.clone());
            let admission = node.config.settings().admission();
            let gets_in = admission.check(peer, secured_by, None).is_ok();
            assert_eq!(gets_in, is_only_reported && enforcement == Report);
            assert_eq!(node.refusals("refused"), u64::from(!gets_in));
        }
    }
}

#[test]
fn the_gauges_follow_the_rules_in_force() {
    let node = Node::new(Report);
    let key = MlDsaKey::generate().unwrap();
    let pin = Rule::MlDsa(vec![key.fingerprint()]);
    let (peer, ours, _theirs) = node.connect(new_config().with_ml_dsa_key(key), HYBRID_ID);
    let gauges = || {
        [
            node.metric("connections{protocol=hybrid,pinned=false}"),
            node.metric("connections{protocol=hybrid,pinned=true}"),
            node.metric("reported_connections"),
        ]
    };
    let wrong_pin = Rule::MlDsa(vec![OTHER_KEY]);
    for (rule, expected) in [
        (&pin, [0, 1, 0]),
        (&wrong_pin, [1, 0, 1]),
        (&wrong_pin, [1, 0, 1]),
        (&pin, [0, 1, 0]),
        (&Rule::Hybrid, [1, 0, 0]),
        (&wrong_pin, [1, 0, 1]),
    ] {
        node.rules.insert(peer, rule.clone());
        assert_eq!(gauges(), expected, "{rule}");
    }
    assert_eq!(node.refusals("reported"), 2);
    drop(ours);
    assert_eq!(gauges(), [0; 3]);
}

#[test]
fn the_metrics_show_which_rules_are_in_force() {
    let node = Node::new(Always);
    let pin = Rule::MlDsa(vec![OTHER_KEY]);
    for (count, rule) in (1..).zip([pin, Rule::Hybrid, Rule::Any, Rule::Deny]) {
        for _ in 0..count {
            node.rules.insert(PeerId::random(), rule.clone());
        }
        let digest = node.rules.digest();
        assert_eq!(node.metric(&format!("rules_info{{digest={digest}}}")), 1);
    }
    let counts = ["pinned", "hybrid", "any", "denied"]
        .map(|rule| node.metric(&format!("known_peers{{rule={rule}}}")));
    assert_eq!(counts, [1, 2, 3, 4]);
}

#[test]
fn a_rule_that_changes_between_the_check_and_the_permit_is_not_missed() {
    for enforcement in [Report, Always] {
        let node = Node::new(enforcement);
        let admission = node.config.settings().admission();
        let peer = PeerId::random();
        let secured_by = SecuredBy::OtherProtocol;
        admission.check(peer, secured_by, None).unwrap();
        node.rules.insert(peer, Rule::Deny);
        let permit = admission.issue(peer, secured_by, None);
        assert!(permit.check().is_err(), "{enforcement}");
    }
}

#[test]
fn every_connection_of_a_peer_is_closed_even_after_another_has_ended() {
    let node = Node::new(Always);
    let peer_config = new_config();
    let (peer, mut first, _) = node.connect(peer_config.clone(), HYBRID_ID);
    let (_, mut second, _) = node.connect(peer_config.clone(), HYBRID_ID);
    drop(node.connect(peer_config, HYBRID_ID));
    node.rules.insert(peer, Rule::Deny);
    assert_denied(run(first.io.flush()));
    assert_denied(run(second.io.flush()));
}

#[test]
fn a_closed_connection_leaves_nothing_in_the_registry() {
    let config = new_config();
    let admission = config.settings().admission();
    let issue = || admission.issue(PeerId::random(), SecuredBy::OtherProtocol, None);
    drop(issue());
    let heap = allocation_counter::measure(|| (0..100).for_each(|_| drop(issue())));
    assert!(heap.bytes_current < 2000, "{heap:?}");
}

#[test]
fn a_dial_skips_what_would_be_refused_and_holds_back_what_would_be_reported() {
    use HybridDemand::{None, Preferred, Required};

    for (enforcement, rule, of_tcp, of_quic, demand) in [
        (Always, Rule::Any, "dial", "dial", None),
        (Always, Rule::Hybrid, "dial", "skip", Required),
        (Always, Rule::Deny, "skip", "skip", Required),
        (Report, Rule::Hybrid, "dial", "hold", Preferred),
        (Report, Rule::Deny, "skip", "skip", Required),
    ] {
        let node = Node::new(enforcement);
        let peer = PeerId::random();
        node.rules.insert(peer, rule);
        let admission = node.config.settings().admission();
        let verdict = |is_quic| match admission.check_dial(peer, is_quic, Option::None) {
            DialVerdict::Dial => "dial",
            DialVerdict::HoldBack => "hold",
            DialVerdict::Skip(_) => "skip",
        };
        assert_eq!([verdict(false), verdict(true)], [of_tcp, of_quic]);
        assert_eq!(admission.hybrid_demand(peer), demand);
        let refusal = admission.refuse_declined_hybrid(peer);
        assert_eq!(refusal.is_some(), demand == Required);
    }
}

#[test]
fn a_permit_keeps_one_waker_for_each_task_that_waits_and_none_for_a_stream_that_is_gone() {
    struct Idle;
    impl Wake for Idle {
        fn wake(self: Arc<Self>) {}
    }

    let node = Node::new(Always);
    let peer = PeerId::random();
    let admission = node.config.settings().admission();
    let permit = admission.issue(peer, SecuredBy::OtherProtocol, None);
    let wait = |holder: &mut PermitHolder, task| {
        let woken = Arc::new(Idle);
        let waker = Waker::from(woken.clone());
        assert!(
            holder
                .wait::<()>(task, &Context::from_waker(&waker))
                .is_pending()
        );
        Arc::downgrade(&woken)
    };
    let mut stream = PermitHolder::new(permit.clone());
    let earlier_reader = wait(&mut stream, Task::Reader);
    let tasks = [Task::Reader, Task::Writer].map(|task| wait(&mut stream, task));
    assert_eq!(earlier_reader.strong_count(), 0);
    assert!(tasks.iter().all(|task| task.strong_count() > 0));
    drop(stream);
    assert!(tasks.iter().all(|task| task.strong_count() == 0));
}

#[test]
fn a_change_reaches_every_node_that_shares_the_rules() {
    let rules = KnownPeers::new();
    let peer = PeerId::random();
    let permits = [(); 3].map(|()| {
        let config = new_config().with_known_peers(rules.clone());
        let admission = config.settings().admission();
        admission.issue(peer, SecuredBy::OtherProtocol, None)
    });
    rules.insert(peer, Rule::Deny);
    assert!(permits.iter().all(|permit| permit.check().is_err()));
}

#[test]
fn a_node_that_is_gone_leaves_nothing_in_the_rules() {
    let rules = KnownPeers::new();
    let config = new_config();
    let come_and_go = || {
        let node = config.clone().with_known_peers(rules.clone());
        node.settings().admission();
    };
    come_and_go();
    let heap = allocation_counter::measure(|| (0..100).for_each(|_| come_and_go()));
    assert!(heap.bytes_current < 2000, "{heap:?}");
}
