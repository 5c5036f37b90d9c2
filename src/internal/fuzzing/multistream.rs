//! A negotiation in which the fuzzer writes all that the peer sends.

use super::fixture::{DIALER, Playback, Transcript, spin};
use crate::{
    noise::Protocol,
    stack::{
        multistream::{HEADER, NOT_AVAILABLE, encode},
        negotiation::{Negotiation, Prediction},
    },
};

/// The most that a node may send: the header, 64 refusals, a confirmation, and one handshake message
/// with a protocol list.
const MOST_SENT: usize = 2048;

/// Plays the input to a listener, or to a dialer with each kind of first flight. The ephemeral keys
/// are random, so no input can complete a handshake, or get more than one handshake message back.
pub fn multistream(input: &[u8]) {
    let Some((&mode, wire)) = input.split_first() else {
        return;
    };
    let settings = DIALER.settings().clone();
    let negotiation = Negotiation::of_listener(settings, None, &[]);
    let mut socket = Playback::new(wire, 1 + usize::from(mode / 4).pow(2));
    let error = match mode % 4 {
        0 => spin(negotiation.answer(&mut socket)).err(),
        1 => spin(negotiation.ask(&mut socket)).err(),
        place => {
            match spin(negotiation.propose_optimistically(&mut socket, usize::from(place - 2))) {
                Ok(Prediction::Wrong(wrong)) => {
                    return assert!(wrong.next_prediction.is_none_or(|told| told < 2));
                }
                result => result.err(),
            }
        }
    };
    let error = error.expect("a recording completed a handshake");
    assert!(!error.to_string().contains(char::is_control));
    assert!(socket.sent.len() <= MOST_SENT);
}

/// What an honest peer of each protocol sends, in each mode.
pub fn multistream_seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for protocol in [Protocol::Hybrid, Protocol::Classical] {
        let id = protocol.id();
        let Transcript { a, b, .. } = Transcript::of(protocol);
        // Mode 100 is the listener, and the next three are dialers.
        seeds.push([&[100], &encode([HEADER, "/tls/1.0.0", id])[..], a].concat());
        for mode in 101..104 {
            seeds.push([&[mode], &encode([HEADER, id])[..], b].concat());
            seeds.push([&[mode], &encode([HEADER, NOT_AVAILABLE, id])[..], b].concat());
        }
    }
    seeds
}
