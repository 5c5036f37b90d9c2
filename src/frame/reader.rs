//! Reads frames into one buffer, whose size follows the bytes received and not a length claimed.

use std::{
    io,
    ops::Range,
    pin::Pin,
    task::{Context, Poll},
};

use futures::AsyncRead;

use super::{HEADER_LEN, MAX_BODY_LEN};

/// Kept while idle. One read takes in a hybrid handshake message with an Ed25519 identity.
const IDLE_BUFFER_LEN: usize = 1344;

/// The largest frame, and room to read ahead into the next.
const MAX_BUFFER_LEN: usize = HEADER_LEN + MAX_BODY_LEN + IDLE_BUFFER_LEN;

/// The most that the buffer holds beyond the bytes received while it waits inside a frame.
const WAITING_SLACK: usize = 8 * 1024;

#[derive(Default)]
pub(crate) struct FrameReader {
    buffer: Vec<u8>,
    /// The body of the current frame.
    body: Range<usize>,
    /// Bytes received after the current frame.
    unread: Range<usize>,
}

impl FrameReader {
    /// Moves on to the next frame. `false` means that the socket ended between frames.
    pub(crate) fn poll_next(
        &mut self,
        mut socket: Pin<&mut impl AsyncRead>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<bool>> {
        self.release();
        loop {
            let frame_len = self.next_frame_len();
            if self.unread.len() >= frame_len {
                self.body = self.unread.start + HEADER_LEN..self.unread.start + frame_len;
                self.unread.start = self.body.end;
                return Poll::Ready(Ok(true));
            }
            self.make_room(frame_len);
            let room = &mut self.buffer[self.unread.end..];
            match socket.as_mut().poll_read(cx, room)? {
                Poll::Pending => {
                    self.shrink_to(self.unread.end + WAITING_SLACK);
                    return Poll::Pending;
                }
                Poll::Ready(0) if self.unread.is_empty() => return Poll::Ready(Ok(false)),
                Poll::Ready(0) => {
                    return Poll::Ready(Err(io::Error::new(
                        io::ErrorKind::UnexpectedEof,
                        "the connection ended inside a frame",
                    )));
                }
                Poll::Ready(count) => self.unread.end += count,
            }
        }
    }

    #[inline]
    pub(crate) fn body(&mut self) -> &mut [u8] {
        &mut self.buffer[self.body.clone()]
    }

    /// Ends the use of the current frame, and gives a grown buffer back if nothing follows it.
    #[inline]
    pub(crate) fn release(&mut self) {
        self.body = 0..0;
        if self.unread.is_empty() {
            self.unread = 0..0;
            self.shrink_to(IDLE_BUFFER_LEN);
        }
    }

    /// With its header. As long as the header is incomplete, the length of that alone.
    #[inline]
    fn next_frame_len(&self) -> usize {
        let header = self.buffer[self.unread.clone()].first_chunk();
        HEADER_LEN + header.map_or(0, |header| usize::from(u16::from_be_bytes(*header)))
    }

    /// Moves the unfinished frame to the front. Grows only if the last read filled the buffer,
    /// which suggests that the socket has more.
    #[inline]
    fn make_room(&mut self, frame_len: usize) {
        let was_filled = self.unread.end == self.buffer.len();
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if was_filled {
            let wanted = match self.buffer.len() {
                0 => IDLE_BUFFER_LEN,
                len => (2 * len).clamp(frame_len + IDLE_BUFFER_LEN, MAX_BUFFER_LEN),
            };
            self.buffer.reserve_exact(wanted - self.buffer.len());
            self.buffer.resize(wanted, 0);
        }
    }

    #[inline]
    fn shrink_to(&mut self, len: usize) {
        if self.buffer.len() > len {
            self.buffer.truncate(len);
            self.buffer.shrink_to_fit();
        }
    }
}
