//! The muxer that a swarm gets. It and its streams fail once the permit is revoked.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};

use super::{
    pending_connections::Entry,
    version::core::{
        StreamMuxer,
        muxing::{StreamMuxerBox, StreamMuxerEvent, StreamMuxerExt, SubstreamBox},
    },
};
use crate::{
    config::{ConnectionHandle, Task},
    error::Error,
    lock::lock,
    rules::admission::{ConnectionPermit, PermitHolder},
    security::SecuredBy,
    stack::hints::Hints,
};

pub(crate) struct GuardedMuxer {
    /// `None` once a revocation has closed it.
    inner: Option<StreamMuxerBox>,
    holder: PermitHolder,
    /// Kept until the muxer is first used. The swarm has asked its behaviour by then.
    pub(super) pending_entry: Option<Entry>,
    /// Only for a QUIC connection that this node has dialed.
    hints: Option<Arc<Mutex<Hints>>>,
}

impl GuardedMuxer {
    pub(super) fn new(inner: StreamMuxerBox, permit: Arc<ConnectionPermit>) -> Self {
        Self {
            inner: Some(inner),
            holder: PermitHolder::new(permit),
            pending_entry: None,
            hints: None,
        }
    }

    /// Records in `hints` whether the peer hangs up before it has sent anything.
    pub(super) fn remember_hang_up_in(&mut self, hints: Arc<Mutex<Hints>>) {
        lock(&hints).set_refuses_quic(&self.permit().peer, false);
        self.hints = Some(hints);
    }

    fn note_hang_up(&self) {
        if self.permit().hang_up_watch.note_hang_up()
            && let Some(hints) = &self.hints
        {
            lock(hints).set_refuses_quic(&self.permit().peer, true);
        }
    }

    pub(super) fn permit(&self) -> &Arc<ConnectionPermit> {
        self.holder.permit()
    }

    fn poll_inner<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: fn(&mut StreamMuxerBox, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<Result<T, Error>> {
        self.pending_entry = None;
        let inner = &mut self.inner;
        let progress = self.holder.poll(Task::Reader, cx, |cx| match inner {
            Some(inner) => poll(inner, cx),
            None => Poll::Pending,
        });
        if let Poll::Ready(Err(_)) = progress {
            match self.holder.check() {
                Ok(()) => self.note_hang_up(),
                Err(_) => self.abort(cx),
            }
        }
        progress.map_err(Error::of_transport)
    }

    /// Ends the connection, and does not wait for the peer. Dropping the muxer closes a socket, but
    /// a QUIC connection would live on while the program holds one of its streams.
    fn abort(&mut self, cx: &mut Context<'_>) {
        if let Some(mut inner) = self.inner.take()
            && self.permit().secured_by == SecuredBy::OtherProtocol
        {
            let _ = inner.poll_close_unpin(cx);
        }
    }

    fn guard(&self, inner: SubstreamBox) -> GuardedStream {
        let holder = PermitHolder::new(self.permit().clone());
        GuardedStream { inner, holder }
    }
}

impl Drop for GuardedMuxer {
    fn drop(&mut self) {
        self.permit().retire();
    }
}

impl StreamMuxer for GuardedMuxer {
    type Substream = GuardedStream;
    type Error = Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<GuardedStream, Error>> {
        let stream = self.poll_inner(cx, StreamMuxerBox::poll_inbound_unpin);
        stream.map_ok(|stream| {
            self.permit().hang_up_watch.expect_no_answer();
            self.guard(stream)
        })
    }

    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<GuardedStream, Error>> {
        let stream = self.poll_inner(cx, StreamMuxerBox::poll_outbound_unpin);
        stream.map_ok(|stream| self.guard(stream))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.permit().hang_up_watch.expect_no_answer();
        self.poll_inner(cx, StreamMuxerBox::poll_close_unpin)
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<StreamMuxerEvent, Error>> {
        self.poll_inner(cx, StreamMuxerBox::poll_unpin)
    }
}

/// A muxer has buffers, and may wake no reader when it ends. So each stream holds the permit too.
pub(crate) struct GuardedStream {
    inner: SubstreamBox,
    holder: PermitHolder,
}

impl GuardedStream {
    fn poll_inner<T>(
        &mut self,
        task: Task,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut SubstreamBox>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let inner = Pin::new(&mut self.inner);
        self.holder.poll(task, cx, |cx| poll(inner, cx))
    }
}

impl AsyncRead for GuardedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = self.poll_inner(Task::Reader, cx, |inner, cx| inner.poll_read(cx, buf));
        if let Poll::Ready(Ok(1..)) = read {
            self.holder.permit().hang_up_watch.expect_no_answer();
        }
        read
    }
}

impl AsyncWrite for GuardedStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_inner(Task::Writer, cx, |inner, cx| inner.poll_write(cx, buf))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_inner(Task::Writer, cx, |inner, cx| inner.poll_flush(cx))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_inner(Task::Writer, cx, |inner, cx| inner.poll_close(cx))
    }
}
