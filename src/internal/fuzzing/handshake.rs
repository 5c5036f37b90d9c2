//! A handshake in which the fuzzer writes one of the messages.

use libp2p_core::Endpoint;

use super::fixture::{Playback, Transcript, handshake, protocol_of};

/// Puts the input, with its length prefix, in the place of a message. `index` is 0 for A, 1 for B
/// and 2 for C. The handshake must succeed for the honest message, and for no other.
pub fn message(index: usize, input: &[u8]) {
    let Some((&mode, fuzzed)) = input.split_first() else {
        return;
    };
    let protocol = protocol_of(mode);
    let Transcript { a, b, c } = Transcript::of(protocol);
    let (receiver, wire) = match index {
        0 => (Endpoint::Listener, [fuzzed, c].concat()),
        1 => (Endpoint::Dialer, fuzzed.to_vec()),
        _ => (Endpoint::Listener, [a, fuzzed].concat()),
    };
    let honest_wire = match receiver {
        Endpoint::Dialer => b.clone(),
        Endpoint::Listener => [a.as_slice(), c].concat(),
    };
    let step = 1 + usize::from(mode).pow(2);
    let result = handshake(protocol, receiver, Playback::new(&wire, step));
    assert_eq!(result.is_ok(), wire.starts_with(&honest_wire));
}

/// The honest message of each protocol.
pub fn message_seeds(index: usize) -> Vec<Vec<u8>> {
    let seed = |mode: u8| {
        let Transcript { a, b, c } = Transcript::of(protocol_of(mode));
        let message = [a, b, c][index];
        [&[mode], message.as_slice()].concat()
    };
    vec![seed(100), seed(101)]
}
