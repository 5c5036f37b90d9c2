//! The messages of multistream-select. Its crate cannot send several proposals in one flight, and
//! does not tell a refusal from a hang-up.

use std::io;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub const HEADER: &str = "/multistream/1.0.0";
pub const NOT_AVAILABLE: &str = "na";

/// go-libp2p's limit, which two bytes of length cover.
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

/// Reads one message, and no byte beyond it.
pub async fn receive(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let (mut low, mut high) = ([0], [0]);
    socket.read_exact(&mut low).await?;
    if low[0] >= 0x80 {
        socket.read_exact(&mut high).await?;
    }
    let length = usize::from(low[0] & 0x7f) | usize::from(high[0]) << 7;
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

pub async fn receive_header(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<()> {
    if receive(socket).await? == HEADER.as_bytes() {
        return Ok(());
    }
    Err(malformed())
}

/// Whether the listener confirms `id`.
pub async fn receive_answer(socket: &mut (impl AsyncRead + Unpin), id: &str) -> io::Result<bool> {
    match receive(socket).await? {
        answer if answer == id.as_bytes() => Ok(true),
        answer if answer == NOT_AVAILABLE.as_bytes() => Ok(false),
        _ => Err(malformed()),
    }
}

fn malformed() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the peer does not speak multistream-select",
    )
}
