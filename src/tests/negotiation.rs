//! What a dialer makes of a listener that declines or hangs up.

use libp2p_identity::PeerId;

use super::support::{
    assert_fails,
    peers::new_config,
    pipe::{Socket, socket_with},
    task::run,
};
use crate::{
    Error, KnownPeers, Refusal, Rule,
    noise::{CLASSICAL_ID as C, HYBRID_ID as H},
    stack::{
        multistream::{HEADER, NOT_AVAILABLE as NA, encode},
        negotiation::{Negotiation, Prediction},
    },
};

const ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";

fn dialer(ids: &[&'static str], rule: Rule) -> Negotiation {
    let peers = KnownPeers::new();
    peers.set_default(rule).unwrap();
    let config = new_config()
        .with_hybrid_alias(ALIAS)
        .with_known_peers(peers)
        .assume_noise_only();
    let peer = Some(PeerId::random());
    Negotiation::of_dialer(config.settings().clone(), ids.to_vec(), peer, &[])
}

/// A listener that gives these answers and hangs up.
fn answering(answers: &[&str]) -> Socket {
    let (socket, control) = socket_with(&encode([&[HEADER], answers].concat()));
    control.get().inbox_ended = true;
    socket
}

#[test]
fn a_wrong_prediction_tells_the_next_id_if_the_answers_leave_just_one() {
    let cases: &[(&[_], _, &[_], _)] = &[
        (&[H, C], 0, &[NA], Some(1)),
        (&[H, C], 1, &[H], Some(0)),
        (&[H, C], 0, &[], None),
        (&[H, ALIAS, C], 0, &[NA], None),
        (&[H, ALIAS, C], 1, &[NA, NA], Some(2)),
    ];
    for &(ids, place, answers, told) in cases {
        let prediction =
            run(dialer(ids, Rule::Any).propose_optimistically(answering(answers), place));
        let Ok(Prediction::Wrong(wrong)) = prediction else {
            panic!("{ids:?} {place} {answers:?}");
        };
        assert_eq!(wrong.next_prediction, told, "{ids:?} {place} {answers:?}");
    }
}

#[test]
fn a_hang_up_on_the_only_id_is_no_reason_to_dial_again() {
    let prediction = run(dialer(&[H], Rule::Any).propose_optimistically(answering(&[]), 0));
    assert_fails!(prediction.map(drop), Error::Closed { .. });
}

#[test]
fn a_refusal_of_every_id_names_the_rule_only_if_that_kept_noise_back() {
    let cases: [(&[_], _, _); 5] = [
        (&[H, ALIAS], Rule::Hybrid, true),
        (&[H, ALIAS], Rule::Any, false),
        (&[H, C], Rule::Any, false),
        (&[C, H], Rule::Any, false),
        (&[C], Rule::Hybrid, false),
    ];
    for (ids, rule, names_rule) in cases {
        let dialer = dialer(ids, rule);
        let listener = || answering(&[NA, NA]);
        for result in [
            run(dialer.ask(listener())).map(drop),
            run(dialer.propose_optimistically(listener(), ids.len() - 1)).map(drop),
        ] {
            match result.unwrap_err() {
                Error::Refused { reason, .. } if names_rule => {
                    assert_eq!(reason, Refusal::DeclinedHybrid);
                }
                Error::Unsupported { .. } if !names_rule => {}
                error => panic!("{ids:?}: {error}"),
            }
        }
    }
}

#[test]
fn without_a_prediction_only_a_last_noise_comes_with_its_message_a() {
    for (ids, frame) in [([H, C], 2 + 32), ([C, H], 0)] {
        let listener = answering(&[NA, NA]);
        let control = listener.control.clone();
        run(dialer(&ids, Rule::Any).ask(listener))
            .map(drop)
            .unwrap_err();
        let proposals = encode([HEADER, ids[0], ids[1]]);
        let sent = &control.get().sent;
        assert_eq!(sent.strip_prefix(&proposals[..]).unwrap().len(), frame);
    }
}

#[test]
fn the_failure_of_a_second_connection_is_the_source_of_the_error() {
    let prediction = run(dialer(&[H, C], Rule::Any).propose_optimistically(answering(&[]), 0));
    let Ok(Prediction::Wrong(wrong)) = prediction else {
        panic!("a hang-up counts as a wrong prediction");
    };
    let error = wrong.explain(std::io::Error::other("the cause").into());
    let source = std::error::Error::source(&error).unwrap();
    assert_eq!(source.to_string(), "the cause");
    assert!(!error.to_string().contains("the cause"), "{error}");
}
