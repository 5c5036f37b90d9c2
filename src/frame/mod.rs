//! Frames: a big-endian u16 length, then that many bytes. The handshake and the stream share one
//! reader and one writer, so bytes that arrive with the last handshake message are not lost.

mod reader;
mod writer;

use std::{future::poll_fn, io, pin::Pin};

use futures::{AsyncRead, AsyncWrite, AsyncWriteExt};

pub(crate) use self::{reader::FrameReader, writer::FrameWriter};
use crate::error::Error;

const HEADER_LEN: usize = 2;
pub(crate) const MAX_BODY_LEN: usize = u16::MAX as usize;

pub(crate) struct Framed<T> {
    pub(crate) socket: T,
    pub(crate) reader: FrameReader,
    pub(crate) writer: FrameWriter,
}

impl<T> Framed<T> {
    pub(crate) fn new(socket: T) -> Self {
        Self {
            socket,
            reader: FrameReader::default(),
            writer: FrameWriter::default(),
        }
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> Framed<T> {
    /// Sends and flushes one frame, whose body `write` appends. Sends nothing if `write` fails.
    pub(crate) async fn send<R>(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let written = self.writer.finish(|buffer, _| write(buffer))?;
        poll_fn(|cx| self.writer.poll_send(Pin::new(&mut self.socket), cx)).await?;
        self.writer.release();
        self.socket.flush().await?;
        Ok(written)
    }

    /// The body of the next frame. The end of the socket is an error here.
    pub(crate) async fn receive(&mut self) -> io::Result<&mut [u8]> {
        if poll_fn(|cx| self.reader.poll_next(Pin::new(&mut self.socket), cx)).await? {
            Ok(self.reader.body())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }
}
