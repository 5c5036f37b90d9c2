//! Limits the streams that a peer has opened, and that the swarm is too busy to take.
//!
//! yamux lets 256 of them wait, and a stranger can fill each with 256 KiB. A lower limit in yamux
//! itself would end the whole connection.

use std::{
    collections::VecDeque,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use super::version::core::{
    StreamMuxer,
    muxing::{StreamMuxerBox, StreamMuxerEvent, StreamMuxerExt, SubstreamBox},
};

const MAX_WAITING_STREAMS: usize = 32;

pub(super) struct LimitUnread {
    inner: StreamMuxerBox,
    waiting: VecDeque<SubstreamBox>,
    /// The swarm has neither asked for a stream nor opened one since it last called `poll`.
    is_swarm_busy: bool,
}

impl LimitUnread {
    pub(super) fn wrap(inner: StreamMuxerBox) -> StreamMuxerBox {
        StreamMuxerBox::new(Self {
            inner,
            waiting: VecDeque::new(),
            is_swarm_busy: false,
        })
    }
}

impl StreamMuxer for LimitUnread {
    type Substream = SubstreamBox;
    type Error = io::Error;

    fn poll_inbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<SubstreamBox>> {
        self.is_swarm_busy = false;
        match self.waiting.pop_front() {
            Some(stream) => Poll::Ready(Ok(stream)),
            None => self.inner.poll_inbound_unpin(cx),
        }
    }

    fn poll_outbound(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<SubstreamBox>> {
        let opened = self.inner.poll_outbound_unpin(cx);
        self.is_swarm_busy &= opened.is_pending();
        opened
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.inner.poll_close_unpin(cx)
    }

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<StreamMuxerEvent>> {
        let event = self.inner.poll_unpin(cx);
        let was_busy = std::mem::replace(&mut self.is_swarm_busy, true);
        if was_busy
            && event.is_pending()
            && let Poll::Ready(stream) = self.inner.poll_inbound_unpin(cx)?
        {
            self.waiting.push_back(stream);
            // Dropping a stream resets it.
            self.waiting.truncate(MAX_WAITING_STREAMS);
            cx.waker().wake_by_ref();
        }
        event
    }
}
