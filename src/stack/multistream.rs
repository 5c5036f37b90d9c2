//! The messages of multistream-select. The `multistream-select` crate is not used here, because it
//! cannot send several proposals in one flight, and does not tell a refusal from a hang-up.

use std::io;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub const HEADER: &str = "/multistream/1.0.0";
pub const NOT_AVAILABLE: &str = "na";

/// go-libp2p's limit. A length up to this fits a varint of two bytes.
const MAX_MESSAGE_LEN: usize = 1024;

/// Each message is its length as a varint, the text, and a newline.
pub fn encode<'a>(messages: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for text in messages {
        prost::encode_length_delimiter(text.len() + 1, &mut bytes).expect("a `Vec` grows");
        bytes.extend_from_slice(text.as_bytes());
        bytes.push(b'\n');
    }
    bytes
}

pub async fn send(socket: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    socket.write_all(bytes).await?;
    socket.flush().await
}

/// Reads one message, and no byte beyond it. Returns its text, without the newline.
pub async fn receive(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = receive_length(socket).await?;
    if length > MAX_MESSAGE_LEN {
        return Err(malformed());
    }
    let mut message = vec![0; length];
    socket.read_exact(&mut message).await?;
    match message.pop() {
        Some(b'\n') => Ok(message),
        _ => Err(malformed()),
    }
}

/// Reads a varint of one or two bytes. A longer one gives a length over `MAX_MESSAGE_LEN`.
async fn receive_length(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<usize> {
    let mut byte = [0];
    socket.read_exact(&mut byte).await?;
    let low_bits = usize::from(byte[0] & 0x7f);
    if byte[0] < 0x80 {
        return Ok(low_bits);
    }
    socket.read_exact(&mut byte).await?;
    Ok(low_bits + (usize::from(byte[0]) << 7))
}

pub async fn receive_header(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<()> {
    if receive(socket).await? == HEADER.as_bytes() {
        return Ok(());
    }
    Err(malformed())
}

/// Whether the listener confirms `id`.
pub async fn receive_answer(socket: &mut (impl AsyncRead + Unpin), id: &str) -> io::Result<bool> {
    let is_confirmed = receive_answer_text(socket, id).await?;
    receive_newline(socket).await?;
    Ok(is_confirmed)
}

/// As `receive_answer`, but leaves the answer's newline unread.
pub async fn receive_answer_text(
    socket: &mut (impl AsyncRead + Unpin),
    id: &str,
) -> io::Result<bool> {
    let length = receive_length(socket).await?;
    if !(1..=MAX_MESSAGE_LEN).contains(&length) {
        return Err(malformed());
    }
    let mut text = vec![0; length - 1];
    socket.read_exact(&mut text).await?;
    if text == id.as_bytes() {
        Ok(true)
    } else if text == NOT_AVAILABLE.as_bytes() {
        Ok(false)
    } else {
        Err(malformed())
    }
}

pub async fn receive_newline(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<()> {
    let mut byte = [0];
    socket.read_exact(&mut byte).await?;
    match byte {
        [b'\n'] => Ok(()),
        _ => Err(malformed()),
    }
}

fn malformed() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the peer does not speak multistream-select",
    )
}
