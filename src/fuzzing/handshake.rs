use super::fixture::{Playback, handshake, honest_messages};

/// Puts the input, length prefix and all, in the place of message `index`: 0 is A. The handshake
/// must succeed for the honest message, and for no other.
pub fn message(index: usize, input: &[u8]) {
    let Some((&mode, bytes)) = input.split_first() else {
        return;
    };
    let honest = honest_messages(mode);
    let (role, wire, expected) = match index {
        0 => (
            1,
            [bytes, &honest[2]].concat(),
            [&honest[0][..], &honest[2]].concat(),
        ),
        1 => (0, bytes.to_vec(), honest[1].clone()),
        _ => (
            1,
            [&honest[0], bytes].concat(),
            [&honest[0][..], &honest[2]].concat(),
        ),
    };
    let step = 1 + usize::from(mode).pow(2);
    let result = handshake(mode, role, Playback::new(&wire, step));
    assert_eq!(result.is_ok(), wire.starts_with(&expected));
}

/// The honest message of each protocol.
pub fn message_seeds(index: usize) -> Vec<Vec<u8>> {
    let seed = |mode| [&[mode], &honest_messages(mode)[index][..]].concat();
    vec![seed(100), seed(101)]
}
