//! An unbounded in-memory pipe. It wakes no one: the benches poll both ends in turn.

use std::{
    collections::VecDeque,
    io::{self, Read},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use futures::{AsyncRead, AsyncWrite, FutureExt};

#[derive(Default)]
struct Wire {
    bytes: VecDeque<u8>,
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
        let bytes = &mut self.incoming.lock().unwrap().bytes;
        if bytes.is_empty() {
            // Starts again at the front, so that a message never wraps round.
            bytes.clear();
            return Poll::Pending;
        }
        Poll::Ready(bytes.read(buf))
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
