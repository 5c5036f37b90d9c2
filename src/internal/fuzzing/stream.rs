//! The stream after an honest handshake. The fuzzer picks the writes, and a byte to corrupt.

use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p_core::Endpoint;

use super::fixture::{Playback, Transcript, handshake, protocol_of, spin};

const MAX_WRITTEN: usize = 300_000;

/// Bits to flip in one byte of the wire.
struct Corruption {
    /// Counted from the end of the handshake.
    offset: usize,
    mask: u8,
}

/// The input is four settings, then commands of three bytes for an honest dialer: write, flush,
/// or corrupt a byte of the wire. The listener must read what was written, or a part of it and
/// then errors. It may see a clean end only if the wire was left alone.
pub fn stream(input: &[u8]) {
    let Some((&[mode, write_step, read_step, read_size], commands)) = input.split_first_chunk()
    else {
        return;
    };
    let size = |setting: u8| 7 + usize::from(setting).pow(2);
    let protocol = protocol_of(mode);
    let Transcript { a, b, c } = Transcript::of(protocol);

    let mut socket = Playback::new(b, size(write_step));
    let mut dialer = handshake(protocol, Endpoint::Dialer, &mut socket).unwrap();
    let mut written = Vec::new();
    let mut corruption = None;
    for &[command, high, low] in commands.as_chunks().0 {
        let number = usize::from(u16::from_be_bytes([high, low]));
        match command % 4 {
            0 => spin(dialer.flush()).unwrap(),
            1 => {
                corruption = Some(Corruption {
                    offset: number,
                    mask: command,
                });
            }
            _ if written.len() < MAX_WRITTEN => {
                let start = written.len();
                written.extend((start..start + number).map(|at| (at % 251) as u8));
                spin(dialer.write_all(&written[start..])).unwrap();
            }
            _ => {}
        }
    }
    spin(dialer.close()).unwrap();
    drop(dialer);

    let mut wire = socket.sent;
    let mut is_corrupt = false;
    if let Some(Corruption { offset, mask }) = corruption
        && let Some(byte) = wire.get_mut(a.len() + c.len() + offset)
    {
        *byte ^= mask;
        is_corrupt = true;
    }

    let socket = Playback::new(&wire, size(read_step));
    let mut listener = handshake(protocol, Endpoint::Listener, socket).unwrap();
    let mut unread = written.as_slice();
    let mut buffer = vec![0; size(read_size)];
    loop {
        match spin(listener.read(&mut buffer)) {
            Ok(0) => {
                assert!(unread.is_empty() && !is_corrupt);
                return;
            }
            Ok(count) => unread = unread.strip_prefix(&buffer[..count]).unwrap(),
            Err(_) => {
                assert!(is_corrupt && spin(listener.read(&mut buffer)).is_err());
                return;
            }
        }
    }
}

/// Small writes, a burst, and a corrupt length.
pub fn stream_seeds() -> Vec<Vec<u8>> {
    vec![
        vec![0, 0, 0, 0, 2, 0, 5, 0, 0, 0, 2, 0, 90],
        vec![1, 255, 100, 64, 2, 255, 239, 2, 0, 1, 0, 0, 0, 2, 5, 46],
        vec![1, 40, 40, 40, 2, 4, 0, 0, 0, 0, 2, 4, 0, 1, 0, 1],
    ]
}
