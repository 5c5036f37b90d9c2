//! An open WebSocket as a stream of bytes.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite, Sink, TryStreamExt, sink, stream};
use soketto::connection::{Builder, Error, Sender};

use super::MAX_MESSAGE_LEN;

pub(crate) type Connection =
    Duplex<Pin<Box<dyn AsyncRead + Send>>, Pin<Box<dyn AsyncWrite + Send>>>;

pub(super) fn as_byte_stream(
    mut builder: Builder<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>,
) -> Connection {
    builder.set_max_frame_size(MAX_MESSAGE_LEN);
    builder.set_max_message_size(MAX_MESSAGE_LEN);
    let (sender, receiver) = builder.finish();
    let messages = stream::try_unfold(receiver, |mut receiver| async move {
        let mut message = Vec::new();
        match receiver.receive_data(&mut message).await {
            Ok(_) => Ok(Some((message, receiver))),
            Err(Error::Closed) => Ok(None),
            Err(error) => Err(into_io_error(error)),
        }
    });
    Duplex {
        reader: Box::pin(Box::pin(messages).into_async_read()),
        writer: Box::pin(MessageWriter {
            sink: Box::pin(sink::unfold(sender, send)),
            state: State::Open,
        }),
    }
}

enum Outgoing {
    Message(Vec<u8>),
    Close,
}

async fn send<T: AsyncRead + AsyncWrite + Unpin>(
    mut sender: Sender<T>,
    outgoing: Outgoing,
) -> Result<Sender<T>, Error> {
    match outgoing {
        Outgoing::Message(mut message) => {
            sender.send_binary_mut(&mut message).await?;
            sender.flush().await?;
        }
        // This sends the Close frame, and then closes the socket, with TLS's `close_notify`. It
        // fails only if the peer has closed first, and every message has been sent by then.
        Outgoing::Close => sender.close().await.unwrap_or_default(),
    }
    Ok(sender)
}

fn into_io_error(error: Error) -> io::Error {
    match error {
        Error::Io(cause) => cause,
        Error::Closed => io::ErrorKind::BrokenPipe.into(),
        Error::MessageTooLarge { .. }
        | Error::Codec(soketto::base::Error::PayloadTooLarge { .. }) => {
            let limit = MAX_MESSAGE_LEN >> 20;
            io::Error::other(format!("a WebSocket message is larger than {limit} MiB"))
        }
        other => io::Error::other(other),
    }
}

/// Sends each write as one message.
struct MessageWriter<S> {
    sink: Pin<Box<S>>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Open,
    Closing,
    /// `sink::unfold` panics if it is used after an error.
    Failed,
}

impl<S: Sink<Outgoing, Error = Error>> MessageWriter<S> {
    fn start(&mut self, outgoing: Outgoing) -> io::Result<()> {
        let started = self.sink.as_mut().start_send(outgoing);
        started.map_err(into_io_error)
    }

    fn poll_sent(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.state == State::Failed {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        self.sink.as_mut().poll_flush(cx).map_err(|error| {
            self.state = State::Failed;
            into_io_error(error)
        })
    }
}

impl<S: Sink<Outgoing, Error = Error>> AsyncWrite for MessageWriter<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_sent(cx))?;
        self.start(Outgoing::Message(bytes.to_vec()))?;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_sent(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.state == State::Open {
            ready!(self.poll_sent(cx))?;
            self.start(Outgoing::Close)?;
            self.state = State::Closing;
        }
        self.poll_sent(cx)
    }
}

/// A reader and a writer as one socket.
#[allow(
    missing_debug_implementations,
    reason = "it is public only for the tool"
)]
pub struct Duplex<R, W> {
    pub(super) reader: R,
    pub(super) writer: W,
}

impl<R: AsyncRead + Unpin, W: Unpin> AsyncRead for Duplex<R, W> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.reader).poll_read(cx, buffer)
    }
}

impl<R: Unpin, W: AsyncWrite + Unpin> AsyncWrite for Duplex<R, W> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.writer).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_close(cx)
    }
}
