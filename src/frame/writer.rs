//! Builds one frame at a time and sends it. Holding no more than that is the back-pressure.

use std::{
    io, mem,
    pin::Pin,
    task::{Context, Poll},
};

use futures::AsyncWrite;

use super::{COPY_LEN, HEADER_LEN, MAX_BODY_LEN, header, spare::FOR_WRITING};
use crate::error::Error;

/// Holds a handshake message that has no co-signature.
const MIN_BUFFER_LEN: usize = 1536;

/// The largest frame, and a little more. Without that, the next allocation begins just past this
/// one's place in its page, and a socket's copy to there is the slow one of [`COPY_LEN`].
const MAX_BUFFER_LEN: usize = HEADER_LEN + MAX_BODY_LEN + 256;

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
        if self.buffer.capacity() == 0 {
            self.buffer = FOR_WRITING.take();
        }
        let needed = self.buffer.len().max(HEADER_LEN) + bytes.len() + trailer_len;
        if needed > self.buffer.capacity() {
            // `Vec`'s own doubling would overshoot the largest frame.
            let doubled = 2 * self.buffer.capacity();
            let capacity = doubled.clamp(MIN_BUFFER_LEN, MAX_BUFFER_LEN);
            self.buffer
                .reserve_exact(capacity.max(needed) - self.buffer.len());
        }
        if self.buffer.is_empty() {
            self.buffer.extend_from_slice(&[0; HEADER_LEN]);
        }
        for piece in bytes.chunks(COPY_LEN) {
            self.buffer.extend_from_slice(piece);
        }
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
            match socket.as_mut().poll_write(cx, &self.buffer[*sent..])? {
                Poll::Pending => {
                    self.park();
                    return Poll::Pending;
                }
                Poll::Ready(0) => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                Poll::Ready(count) => *sent += count,
            }
            if *sent == self.buffer.len() {
                self.buffer.clear();
                self.sent = None;
            }
        }
        Poll::Ready(Ok(()))
    }

    /// A small frame that waits for the socket does not hold on to a large buffer.
    fn park(&mut self) {
        if self.buffer.capacity() > 2 * self.buffer.len() {
            let fitted = self.buffer.clone();
            self.buffer.clear();
            self.release();
            self.buffer = fitted;
        }
    }

    /// Gives the buffer back, unless it is in use.
    #[inline]
    pub(crate) fn release(&mut self) {
        if self.buffer.is_empty() {
            // A handshake message grows the buffer by itself, and may overshoot.
            self.buffer.shrink_to(MAX_BUFFER_LEN);
            FOR_WRITING.give(mem::take(&mut self.buffer));
        }
    }
}
