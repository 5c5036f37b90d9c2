//! The muxer that a guard hands to the swarm. It fails once its ticket is void.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use super::{
    ledger::EntryHandle,
    libp2p::core::{StreamMuxer, muxing::StreamMuxerEvent},
};
use crate::{
    admission::{Task, Ticket, Waiter},
    error::Error,
};

pub(super) struct GuardedMuxer<M> {
    inner: Pin<Box<M>>,
    ticket: Arc<Ticket>,
    waiter: Waiter,
    /// Kept until the muxer is first used. The swarm has asked its behaviour by then.
    ledger_entry: Option<EntryHandle>,
    is_aborted: bool,
}

impl<M: StreamMuxer<Error: Send + Sync + 'static>> GuardedMuxer<M> {
    pub(super) fn new(inner: M, ticket: Arc<Ticket>, ledger_entry: EntryHandle) -> Self {
        Self {
            inner: Box::pin(inner),
            ticket,
            waiter: Waiter::new(Task::Muxer),
            ledger_entry: Some(ledger_entry),
            is_aborted: false,
        }
    }

    fn poll_inner<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut M>, &mut Context<'_>) -> Poll<Result<T, M::Error>>,
    ) -> Poll<Result<T, Error>> {
        self.ledger_entry = None;
        if let Err(error) = self.ticket.check() {
            return self.abort(cx, *error);
        }
        if let Poll::Ready(result) = poll(self.inner.as_mut(), cx) {
            return Poll::Ready(result.map_err(Error::of_transport));
        }
        match self.waiter.wait(&self.ticket, cx.waker()) {
            Ok(()) => Poll::Pending,
            Err(error) => self.abort(cx, *error),
        }
    }

    /// Starts to close the muxer, and does not wait for the peer. Dropping it would not be enough:
    /// a QUIC connection lives on while the program holds one of its streams.
    fn abort<T>(&mut self, cx: &mut Context<'_>, error: Error) -> Poll<Result<T, Error>> {
        if !self.is_aborted {
            self.is_aborted = true;
            let _ = self.inner.as_mut().poll_close(cx);
        }
        Poll::Ready(Err(error))
    }
}

impl<M: StreamMuxer<Error: Send + Sync + 'static>> StreamMuxer for GuardedMuxer<M> {
    type Substream = M::Substream;
    type Error = Error;

    fn poll_inbound(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<M::Substream, Error>> {
        self.get_mut().poll_inner(cx, M::poll_inbound)
    }

    fn poll_outbound(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<M::Substream, Error>> {
        self.get_mut().poll_inner(cx, M::poll_outbound)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.get_mut().poll_inner(cx, M::poll_close)
    }

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<StreamMuxerEvent, Error>> {
        self.get_mut().poll_inner(cx, M::poll)
    }
}
