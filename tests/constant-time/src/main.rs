//! Both roles of both protocols, then the stream, with the secrets marked for Valgrind.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use crabgrind::memcheck::{MemState, mark_mem};
use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, StreamExt, TryStreamExt, channel::mpsc,
    executor::block_on, future::join, stream::IntoAsyncRead,
};
use libp2p_core::Endpoint::{Dialer, Listener};
use libp2p_noise_hfs::{
    Error, Output,
    internal::constant_time::{MARK, PUBLIC, SECRET, handshake},
};

fn mark(bytes: &mut [u8], is_secret: bool) {
    let state = match is_secret {
        SECRET => MemState::Undefined,
        PUBLIC => MemState::Defined,
    };
    // Its result is the wrong way round in this version. The planted faults show that it works.
    mark_mem(bytes.as_mut_ptr().cast(), bytes.len(), state).ok();
}

/// Changes a socket's writes, which it is given with their number.
type Tamper = fn(usize, &mut [u8]);
const HONEST: Tamper = |_, _| {};

struct Socket {
    incoming: IntoAsyncRead<futures::stream::BoxStream<'static, io::Result<Vec<u8>>>>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    tamper: Tamper,
    writes: usize,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.incoming).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut sent = bytes.to_vec();
        // Bytes on the wire.
        mark(&mut sent, PUBLIC);
        (self.tamper)(self.writes, &mut sent);
        self.writes += 1;
        let result = self.outgoing.unbounded_send(sent);
        Poll::Ready(result.map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

type Side = Result<Output<Socket>, Error>;

fn connect(id: &'static str, of_dialer: Tamper, of_listener: Tamper) -> (Side, Side) {
    let ((to_listener, from_dialer), (to_dialer, from_listener)) =
        (mpsc::unbounded(), mpsc::unbounded());
    let socket = |incoming: mpsc::UnboundedReceiver<_>, outgoing, tamper| Socket {
        incoming: incoming.map(Ok).boxed().into_async_read(),
        outgoing,
        tamper,
        writes: 0,
    };
    block_on(join(
        handshake(socket(from_listener, to_listener, of_dialer), Dialer, id),
        handshake(socket(from_dialer, to_dialer, of_listener), Listener, id),
    ))
}

async fn send(from: &mut Output<Socket>, to: &mut Output<Socket>, length: usize) -> io::Result<()> {
    let mut data = vec![7; length];
    mark(&mut data, SECRET);
    from.write_all(&data).await?;
    from.flush().await?;
    to.read_exact(&mut data).await?;
    assert_eq!(data, vec![7; length]);
    Ok(())
}

fn flip_a_bit_of<const WRITE: usize>(write: usize, bytes: &mut [u8]) {
    bytes[bytes.len() - 1] ^= u8::from(write == WRITE);
}

fn main() {
    MARK.set(mark).unwrap();
    for id in ["/noise-mlkem768-hfs/0.2.0", "/noise"] {
        let (dialer, listener) = connect(id, HONEST, HONEST);
        let mut dialer = dialer.unwrap();
        let mut listener = listener.unwrap();
        // The ciphers have a path for each range of lengths.
        for length in [1, 16, 65, 129, 200, 300, 500, 1024, 4099, 70_000] {
            block_on(send(&mut dialer, &mut listener, length)).unwrap();
            block_on(send(&mut listener, &mut dialer, length)).unwrap();
        }

        // Each refusal: a bad tag in B, in C and in the stream, and a low-order key in A and in B.
        let (dialer, _) = connect(id, HONEST, flip_a_bit_of::<0>);
        assert!(matches!(dialer, Err(Error::BadHandshakeTag)));
        let (_, listener) = connect(id, flip_a_bit_of::<1>, HONEST);
        assert!(matches!(listener, Err(Error::BadHandshakeTag)));
        let (dialer, listener) = connect(id, flip_a_bit_of::<2>, HONEST);
        block_on(send(&mut dialer.unwrap(), &mut listener.unwrap(), 100)).unwrap_err();
        let zero_key: Tamper = |_, bytes| bytes[2..34].fill(0);
        let (_, listener) = connect(id, zero_key, HONEST);
        assert!(matches!(listener, Err(Error::LowOrderKey)));
        let (dialer, _) = connect(id, HONEST, zero_key);
        assert!(matches!(dialer, Err(Error::LowOrderKey)));
    }
    println!("all handshakes and streams ended as they should");
}
