//! Reads frames. What a connection holds while it waits follows the bytes received, and never the
//! length that a frame claims.

use std::{
    io, mem,
    ops::Range,
    pin::Pin,
    task::{Context, Poll},
};

use futures::AsyncRead;

use super::{HEADER_LEN, MAX_BODY_LEN, spare::FOR_READING};

/// One read takes in any honest handshake message.
const MIN_BUFFER_LEN: usize = 8 * 1024;

/// The largest frame, and room to read ahead into the next.
const MAX_BUFFER_LEN: usize = HEADER_LEN + MAX_BODY_LEN + 1024;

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
            self.make_room();
            let room = &mut self.buffer[self.unread.end..];
            match socket.as_mut().poll_read(cx, room)? {
                Poll::Pending => {
                    self.park();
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

    /// Ends the use of the current frame, and gives the buffer back if nothing follows it.
    #[inline]
    pub(crate) fn release(&mut self) {
        self.body = 0..0;
        if self.unread.is_empty() {
            self.unread = 0..0;
            if !self.buffer.is_empty() {
                FOR_READING.give(mem::take(&mut self.buffer));
            }
        }
    }

    /// Keeps no more than the unread bytes need. There must be no current frame.
    #[inline]
    pub(crate) fn park(&mut self) {
        let needed = self.unread.len() + self.unread.len().min(WAITING_SLACK);
        if self.buffer.len() > needed {
            self.move_to(vec![0; needed]);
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
    fn make_room(&mut self) {
        if self.unread.end == self.buffer.len() && self.buffer.len() < MAX_BUFFER_LEN {
            let wanted = (2 * self.buffer.len()).clamp(MIN_BUFFER_LEN, MAX_BUFFER_LEN);
            let spare = FOR_READING.take();
            self.move_to(if spare.len() < wanted {
                vec![0; wanted]
            } else {
                spare
            });
        } else if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
    }

    #[inline]
    fn move_to(&mut self, buffer: Vec<u8>) {
        let old = mem::replace(&mut self.buffer, buffer);
        if !self.unread.is_empty() {
            self.buffer[..self.unread.len()].copy_from_slice(&old[self.unread.clone()]);
        }
        self.unread = 0..self.unread.len();
        if !old.is_empty() {
            FOR_READING.give(old);
        }
    }
}
