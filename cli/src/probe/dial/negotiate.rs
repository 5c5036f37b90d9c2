//! multistream-select, for one proposal. The crate of that name gives the same error for `na` and
//! for a hang-up, and telling them apart is the probe's job.

use std::io;

use futures::{AsyncReadExt, AsyncWriteExt};

use super::link::Duplex;

const HEADER: &str = "/multistream/1.0.0";

/// Proposes `id`, and reads the header that a node sends whatever the proposal.
pub async fn propose(stream: &mut impl Duplex, id: &str) -> Result<(), String> {
    send_proposal(stream, id).await.map_err(unanswered)?;
    expect(stream, &[HEADER]).await.map(drop)
}

/// Whether the node accepts the `id` that was proposed.
pub async fn is_accepted(stream: &mut impl Duplex, id: &str) -> Result<bool, String> {
    Ok(expect(stream, &[id, "na"]).await? == id)
}

/// A dialer's handshake ends with a message of its own, so only a reply shows that the node took it.
pub async fn await_encrypted_reply(secured: &mut impl Duplex) -> Result<(), String> {
    let exchange = async {
        send_proposal(secured, "/yamux/1.0.0").await?;
        secured.read_exact(&mut [0]).await
    };
    exchange.await.map_err(|cause| {
        if is_hang_up(&cause) {
            "the node closed the connection after the last handshake message: it refused the \
             handshake, or this peer"
                .into()
        } else {
            format!("no valid reply after the handshake: {cause}")
        }
    })
}

async fn send_proposal(stream: &mut impl Duplex, id: &str) -> io::Result<()> {
    let flight = [message(HEADER), message(id)].concat();
    stream.write_all(&flight).await?;
    stream.flush().await
}

/// Every text here is short enough for its length to take one byte.
fn message(text: &str) -> Vec<u8> {
    [&[text.len() as u8 + 1], text.as_bytes(), b"\n"].concat()
}

/// Reads one of `texts`, and not a byte more.
async fn expect<'a>(stream: &mut impl Duplex, texts: &[&'a str]) -> Result<&'a str, String> {
    let mut received = Vec::new();
    loop {
        let mut byte = [0];
        stream.read_exact(&mut byte).await.map_err(unanswered)?;
        received.extend(byte);
        match texts.iter().find(|t| message(t).starts_with(&received)) {
            Some(text) if message(text) == received => return Ok(text),
            Some(_) => {}
            None => return Err("multistream-select failed: the node sent something else".into()),
        }
    }
}

fn unanswered(cause: io::Error) -> String {
    if is_hang_up(&cause) {
        "the node closed the connection without answering the proposal".into()
    } else {
        format!("multistream-select failed: {cause}")
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};

    [
        BrokenPipe,
        ConnectionAborted,
        ConnectionReset,
        UnexpectedEof,
    ]
    .contains(&error.kind())
}
