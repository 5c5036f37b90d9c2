//! An unbounded in-memory pipe. It wakes no one: the benches poll both ends in turn.

use std::{
    io::{self, Read},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use futures::{AsyncRead, AsyncWrite, FutureExt};

#[derive(Default)]
struct Wire {
    /// `lead` bytes of filler, `taken` bytes that were read, and then those in flight.
    bytes: Vec<u8>,
    lead: usize,
    taken: usize,
    carried: usize,
}

/// A clone is another handle on the same end.
#[derive(Clone, Default)]
pub struct Socket {
    incoming: Arc<Mutex<Wire>>,
    outgoing: Arc<Mutex<Wire>>,
}

pub fn pipe() -> [Socket; 2] {
    let a = Socket::default();
    let b = Socket {
        incoming: a.outgoing.clone(),
        outgoing: a.incoming.clone(),
    };
    [a, b]
}

/// Its bytes lie at a random place in their page. Left to the heap, they lie at the same place in
/// every round, and on some CPUs one place in 256 makes the pipe's own copy twenty times slower.
pub fn shifted_pipe() -> [Socket; 2] {
    let sockets = pipe();
    for socket in &sockets {
        let mut wire = socket.incoming.lock().unwrap();
        wire.lead = 16 * rand::random_range(0..256);
        wire.bytes = vec![0; wire.lead];
    }
    sockets
}

pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    future.poll_unpin(&mut Context::from_waker(Waker::noop()))
}

impl Socket {
    pub fn bytes_sent(&self) -> usize {
        self.outgoing.lock().unwrap().carried
    }

    pub fn shrink(&self) {
        self.incoming.lock().unwrap().bytes.shrink_to_fit();
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Wire {
            bytes, lead, taken, ..
        } = &mut *self.incoming.lock().unwrap();
        if bytes.len() == *lead {
            return Poll::Pending;
        }
        let count = (&bytes[*lead + *taken..]).read(buf)?;
        *taken += count;
        if *lead + *taken == bytes.len() {
            bytes.truncate(*lead);
            *taken = 0;
        }
        Poll::Ready(Ok(count))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut wire = self.outgoing.lock().unwrap();
        wire.bytes.extend(buf);
        wire.carried += buf.len();
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
