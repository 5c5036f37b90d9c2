//! Frames: a big-endian u16 length, then that many bytes. The handshake and the stream share one
//! reader and one writer, so bytes that arrive with the last handshake message are not lost.

mod reader;
mod spare;
mod writer;

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};

use self::{reader::FrameReader, writer::FrameWriter};
use crate::{crypto, error::Error};

const HEADER_LEN: usize = 2;
pub(crate) const MAX_BODY_LEN: usize = u16::MAX as usize;

/// Appends one frame to `out`. `write` writes its body.
#[cfg(feature = "_swarm")]
pub(crate) fn append_frame<R>(
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<R, crypto::Error>,
) -> Result<R, Error> {
    let mut body = Vec::new();
    let written = write(&mut body)?;
    out.extend(header(body.len())?);
    out.extend(body);
    Ok(written)
}

fn header(length: usize) -> Result<[u8; HEADER_LEN], Error> {
    let length = u16::try_from(length).map_err(|_| Error::MessageTooLong { length })?;
    Ok(length.to_be_bytes())
}

/// Data is copied in pieces of this size, because glibc uses `rep movsb` for longer ones. On some
/// AMD CPUs that is many times slower when the destination's offset in its page is just past the
/// source's. A header of two bytes makes that likely.
pub(crate) const COPY_LEN: usize = 2048;

/// A socket that carries frames.
pub(crate) struct Framed<T> {
    socket: T,
    reader: FrameReader,
    writer: FrameWriter,
}

impl<T> Framed<T> {
    pub(crate) fn new(socket: T) -> Self {
        Self {
            socket,
            reader: FrameReader::default(),
            writer: FrameWriter::default(),
        }
    }

    /// The body of the frame that was received last.
    pub(crate) fn received(&mut self) -> &mut [u8] {
        self.reader.body()
    }

    /// Discards the frame that was received last.
    pub(crate) fn release_received(&mut self) {
        self.reader.release();
    }

    /// Discards the frame that was received last, and shrinks the read buffer for a long wait.
    pub(crate) fn park(&mut self) {
        self.reader.release();
        self.reader.shrink();
    }

    /// The frame that is being built.
    pub(crate) fn outgoing(&mut self) -> &mut FrameWriter {
        &mut self.writer
    }
}

impl<T: AsyncRead + Unpin> Framed<T> {
    /// Moves on to the next frame. `false` means that the socket ended between frames.
    pub(crate) fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<bool>> {
        self.reader.poll_next(Pin::new(&mut self.socket), cx)
    }
}

impl<T: AsyncWrite + Unpin> Framed<T> {
    /// Hands a finished frame to the socket. Leaves an unfinished one alone.
    pub(crate) fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.poll_send(Pin::new(&mut self.socket), cx)
    }

    /// Flushes the socket, and returns the write buffer to the thread if it is empty.
    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.release();
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    pub(crate) fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_close(cx)
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> Framed<T> {
    /// Sends and flushes one frame. `write` appends its body, and if that fails nothing is sent.
    pub(crate) async fn send<R>(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>) -> Result<R, crypto::Error>,
    ) -> Result<R, Error> {
        self.park();
        let written = self.writer.finish(|buffer, _| write(buffer))?;
        poll_fn(|cx| self.poll_send(cx)).await?;
        poll_fn(|cx| self.poll_flush(cx)).await?;
        Ok(written)
    }

    /// The body of the next frame. The end of the socket is an error here.
    pub(crate) async fn receive(&mut self) -> io::Result<&mut [u8]> {
        if poll_fn(|cx| self.poll_receive(cx)).await? {
            Ok(self.received())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
}
