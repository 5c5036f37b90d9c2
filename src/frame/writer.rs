//! Builds a frame and sends it. The writer holds one frame at most, which gives back-pressure.

use std::{
    io, mem,
    pin::Pin,
    task::{Context, Poll},
};

use futures::AsyncWrite;

use super::{COPY_LEN, HEADER_LEN, MAX_BODY_LEN, header, spare::FOR_WRITING};
use crate::{crypto, error::Error};

/// Large enough for a handshake message that has no co-signature.
const MIN_BUFFER_LEN: usize = 1536;

/// The largest frame, and 256 bytes of padding. Without the padding, the next allocation has a page
/// offset just past this buffer's, and a socket that copies there takes the slow path that
/// [`COPY_LEN`] describes.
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
            let capacity = doubled.clamp(MIN_BUFFER_LEN, MAX_BUFFER_LEN).max(needed);
            self.buffer.reserve_exact(capacity - self.buffer.len());
        }
        if self.buffer.is_empty() {
            self.buffer.extend_from_slice(&[0; HEADER_LEN]);
        }
        for piece in bytes.chunks(COPY_LEN) {
            self.buffer.extend_from_slice(piece);
        }
    }

    /// Finishes the frame. `complete` gets the buffer and the offset of the body, and may extend
    /// or encrypt the body. Then the header is filled in.
    pub(crate) fn finish<R>(
        &mut self,
        complete: impl FnOnce(&mut Vec<u8>, usize) -> Result<R, crypto::Error>,
    ) -> Result<R, Error> {
        // Makes sure that there is a buffer, with room for the header.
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
                    self.shrink();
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

    /// While a small frame waits for the socket, moves it out of a large buffer and returns that
    /// buffer to the thread.
    fn shrink(&mut self) {
        if self.buffer.capacity() > 2 * self.buffer.len() {
            let fitted = self.buffer.clone();
            self.buffer.clear();
            self.release();
            self.buffer = fitted;
        }
    }

    /// Returns the buffer to the thread, unless it holds a frame.
    #[inline]
    pub(crate) fn release(&mut self) {
        if self.buffer.is_empty() {
            // A handshake message is appended with `Vec`'s own growth, which may overshoot.
            self.buffer.shrink_to(MAX_BUFFER_LEN);
            FOR_WRITING.give(mem::take(&mut self.buffer));
        }
    }
}
