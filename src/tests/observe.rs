//! What an observer is told. `tests/logging.rs` has the log, and `tests/nodes/swarms/metrics.rs`
//! the metrics.

use std::{
    sync::mpsc::{Receiver, channel},
    thread::sleep,
    time::Duration,
};

use libp2p_core::Endpoint;
use libp2p_identity::PeerId;

use super::support::{
    peers::{SIDES, connect, meet_edited, new_config},
    pipe::socket_with,
    task::try_run,
};
use crate::{Config, DowngradeCheck, Protocol, noise::CLASSICAL_ID};

#[derive(Debug)]
struct Seen {
    handshake: (Endpoint, Protocol, &'static str),
    peer: Option<PeerId>,
    duration: Duration,
    outcome: String,
}

fn observed(config: Config) -> (Config, Receiver<Seen>) {
    let (sender, receiver) = channel();
    let config = config.with_observer(move |event| {
        let seen = Seen {
            handshake: (event.role(), event.protocol(), event.protocol_id()),
            peer: event.peer(),
            duration: event.duration(),
            outcome: format!("{:?}", event.outcome()),
        };
        sender.send(seen).unwrap();
    });
    (config, receiver)
}

#[track_caller]
fn only(events: &Receiver<Seen>) -> Seen {
    let [seen] = events.try_iter().collect::<Vec<_>>().try_into().unwrap();
    seen
}

#[test]
fn every_observer_hears_once_of_an_established_handshake() {
    for side in SIDES {
        let (config, first) = observed(new_config());
        let (config, second) = observed(config);
        let (peer, _) = meet_edited(config, side, |_, _, _| {}).ours.unwrap();
        for seen in [only(&first), only(&second)] {
            assert_eq!(seen.handshake, (side.0, side.protocol(), side.1));
            assert_eq!((seen.peer, &*seen.outcome), (Some(peer), "Established"));
        }
    }
}

#[test]
fn a_failure_names_no_peer_that_was_not_verified() {
    for side in SIDES {
        let (config, events) = observed(new_config());
        meet_edited(config, side, |payload, _, _| payload.identity_sig.clear());
        let seen = only(&events);
        assert_eq!((seen.peer, &*seen.outcome), (None, "Failed(BadSignature)"));
    }
}

#[test]
fn a_dropped_handshake_is_reported_whether_or_not_it_was_polled() {
    for side in SIDES {
        for polled in [false, true] {
            let (config, events) = observed(new_config());
            let mut handshake = side.upgrade(config, socket_with(&[]).0);
            assert!(!polled || try_run(&mut handshake).is_none());
            sleep(Duration::from_millis(2));
            assert!(events.try_recv().is_err());
            drop(handshake);

            let seen = only(&events);
            assert_eq!((seen.peer, &*seen.outcome), (None, "Abandoned"));
            assert!(seen.duration >= Duration::from_millis(2));
        }
    }
}

#[test]
fn warn_reports_a_downgrade_and_goes_on_where_enforce_refuses() {
    let (dialer, dialer_events) = observed(new_config().with_downgrade_check(DowngradeCheck::Warn));
    let (listener, listener_events) = observed(new_config());
    let (dialer, listener) = connect(dialer, listener, CLASSICAL_ID);

    let seen = only(&dialer_events);
    assert!(seen.outcome.starts_with("Downgraded(Downgrade"), "{seen:?}");
    assert_eq!(seen.peer, Some(dialer.unwrap().0));

    let seen = only(&listener_events);
    assert!(seen.outcome.starts_with("Failed(Downgrade"), "{seen:?}");
    assert!(
        listener
            .unwrap_err()
            .to_string()
            .contains(&seen.peer.unwrap().to_string())
    );
}

#[test]
fn an_id_that_was_not_offered_is_reported() {
    let (config, events) = observed(new_config().with_policy(crate::Policy::RequireHybrid));
    for side in &SIDES[2..] {
        try_run(side.upgrade(config.clone(), socket_with(&[]).0))
            .unwrap()
            .unwrap_err();
        assert!(only(&events).outcome.starts_with("Failed(NotOffered"));
    }
}

#[test]
fn an_observers_panic_harms_neither_the_connection_nor_the_next_observer() {
    for side in SIDES {
        let (config, events) = observed(new_config().with_observer(|_| panic!("on purpose")));
        meet_edited(config.clone(), side, |_, _, _| {})
            .ours
            .unwrap();
        assert_eq!(only(&events).outcome, "Established");

        // A second panic, from a drop during the first one's unwinding, would abort the process.
        let handshake = side.upgrade(config, socket_with(&[]).0);
        let unwind = std::panic::AssertUnwindSafe(move || {
            let _pending = handshake;
            panic!("on purpose too");
        });
        std::panic::catch_unwind(unwind).unwrap_err();
        assert_eq!(only(&events).outcome, "Abandoned");
    }
}
