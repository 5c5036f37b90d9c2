//! Builds one frame at a time and sends it. Holding no more than that is the back-pressure.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::AsyncWrite;

use super::{HEADER_LEN, MAX_BODY_LEN, header};
use crate::error::Error;

/// Kept while idle. A write of 1 KiB with a muxer's header needs no allocation.
const IDLE_BUFFER_LEN: usize = 1088;

#[derive(Default)]
pub(crate) struct FrameWriter {
    /// Empty, or a header and a body.
    buffer: Vec<u8>,
    /// How much of a finished frame the socket has taken. `None` while the frame may grow.
    sent: Option<usize>,
}

impl FrameWriter {
    /// The length of the body that is being built: 0 if there is none, or it is finished.
    #[inline]
    pub(crate) fn unfinished_len(&self) -> usize {
        match self.sent {
            None => self.buffer.len().saturating_sub(HEADER_LEN),
            Some(_) => 0,
        }
    }

    /// Adds to the body, and leaves room for `trailer_len` more bytes. A finished frame must have
    /// been sent first.
    #[inline]
    pub(crate) fn append(&mut self, bytes: &[u8], trailer_len: usize) {
        let needed = self.buffer.len().max(HEADER_LEN) + bytes.len() + trailer_len;
        if needed > self.buffer.capacity() {
            // `Vec`'s own doubling would overshoot the largest frame.
            let doubled = 2 * self.buffer.capacity();
            let capacity = doubled.clamp(IDLE_BUFFER_LEN, HEADER_LEN + MAX_BODY_LEN);
            self.buffer
                .reserve_exact(capacity.max(needed) - self.buffer.len());
        }
        if self.buffer.is_empty() {
            self.buffer.extend_from_slice(&[0; HEADER_LEN]);
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// Lets `complete` work on the buffer, given the offset of the body, then writes the header.
    pub(crate) fn finish<R>(
        &mut self,
        complete: impl FnOnce(&mut Vec<u8>, usize) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.append(&[], 0);
        let completed = complete(&mut self.buffer, HEADER_LEN)?;
        let header = header(self.unfinished_len())?;
        self.buffer[..HEADER_LEN].copy_from_slice(&header);
        self.sent = Some(0);
        Ok(completed)
    }

    /// Hands a finished frame to the socket. Leaves an unfinished one alone.
    pub(crate) fn poll_send(
        &mut self,
        mut socket: Pin<&mut impl AsyncWrite>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        while let Some(sent) = &mut self.sent {
            match ready!(socket.as_mut().poll_write(cx, &self.buffer[*sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => *sent += count,
            }
            if *sent == self.buffer.len() {
                self.buffer.clear();
                self.sent = None;
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Gives a grown buffer back, as far as it is not in use.
    #[inline]
    pub(crate) fn release(&mut self) {
        self.buffer.shrink_to(IDLE_BUFFER_LEN);
    }
}
