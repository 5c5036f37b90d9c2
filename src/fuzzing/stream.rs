use futures::{AsyncReadExt, AsyncWriteExt};

use super::fixture::{Playback, handshake, honest_messages, spin};

const MAX_WRITTEN: usize = 300_000;

/// The input is four settings, then commands of three bytes for an honest dialer: write, flush,
/// or spoil a byte of the wire. The listener must read what was written, or a part of it and then
/// errors. It may see a clean end only if the wire was left alone.
pub fn stream(input: &[u8]) {
    let Some((&[mode, write_step, read_step, read_size], commands)) = input.split_first_chunk()
    else {
        return;
    };
    let size = |setting: u8| 7 + usize::from(setting).pow(2);
    let [a, b, c] = honest_messages(mode);

    let mut socket = Playback::new(b, size(write_step));
    let mut dialer = handshake(mode, 0, &mut socket).unwrap();
    let (mut written, mut spoiled) = (Vec::new(), None);
    for &[command, high, low] in commands.as_chunks().0 {
        let number = usize::from(u16::from_be_bytes([high, low]));
        match command % 4 {
            0 => spin(dialer.flush()).unwrap(),
            1 => spoiled = Some((number, command)),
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
    let spoiled = spoiled.and_then(|(at, mask)| {
        *wire.get_mut(a.len() + c.len() + at)? ^= mask;
        Some(())
    });
    let mut listener = handshake(mode, 1, Playback::new(&wire, size(read_step))).unwrap();
    let (mut unread, mut buffer) = (&written[..], vec![0; size(read_size)]);
    loop {
        match spin(listener.read(&mut buffer)) {
            Ok(0) => break assert!(unread.is_empty() && spoiled.is_none()),
            Ok(count) => unread = unread.strip_prefix(&buffer[..count]).unwrap(),
            Err(_) => {
                break assert!(spoiled.is_some() && spin(listener.read(&mut buffer)).is_err());
            }
        }
    }
}

/// Small writes, a burst, and a spoiled length.
pub fn stream_seeds() -> Vec<Vec<u8>> {
    vec![
        vec![0, 0, 0, 0, 2, 0, 5, 0, 0, 0, 2, 0, 90],
        vec![1, 255, 100, 64, 2, 255, 239, 2, 0, 1, 0, 0, 0, 2, 5, 46],
        vec![1, 40, 40, 40, 2, 4, 0, 0, 0, 0, 2, 4, 0, 1, 0, 1],
    ]
}
