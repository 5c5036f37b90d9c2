//! A WebSocket client, over a connection that is already open. The stack and the tool share it.
//!
//! libp2p's own client has no limit on the HTTP response, and allocates up to 256 MiB for a message.

use std::{
    error::Error,
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Sink, TryStreamExt, future::Either, sink,
    stream,
};
use futures_rustls::{TlsConnector, pki_types::ServerName};
use libp2p_core::{Multiaddr, multiaddr::Protocol};
use soketto::{
    connection::{self, Builder, Mode},
    handshake::{Client, ServerResponse},
};

/// A Noise frame has at most 64 KiB, but a node may send several in one message.
pub(crate) const MAX_MESSAGE_LEN: usize = 1 << 20;
const MAX_RESPONSE_LEN: u64 = 16 << 10;

/// Whether the parts of an address after `/tcp/PORT` are a form of WebSocket.
pub fn is_websocket(layers: &[Protocol<'_>]) -> bool {
    use Protocol::{HttpPath, Sni, Tls, Ws, Wss};

    let layers = match layers {
        [layers @ .., HttpPath(_)] | layers => layers,
    };
    matches!(
        layers,
        [Ws(_) | Wss(_)] | [Tls, Ws(_)] | [Tls, Sni(_), Ws(_)]
    )
}

/// Asks the server at the other end of `socket` for what `address` names.
pub async fn open(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    address: &Multiaddr,
    tls: &TlsConnector,
) -> Result<Duplex<'static>, Box<dyn Error + Send + Sync>> {
    let request = Request::for_address(address);
    let socket = if request.uses_tls {
        let name = ServerName::try_from(request.host.clone())?;
        Either::Left(tls.connect(name, socket).await?)
    } else {
        Either::Right(socket)
    };

    let (mut reader, mut writer) = socket.split();
    let mut response = (&mut reader).take(MAX_RESPONSE_LEN);
    let limited = Duplex {
        incoming: Box::pin(&mut response),
        outgoing: Box::pin((&mut writer).into_sink()),
    };
    let host_header = request.host_header();
    let mut client = Client::new(limited, &host_header, &request.path);
    let answer = client.handshake().await;
    let read_ahead = client.take_buffer();
    drop(client);
    match answer {
        Ok(ServerResponse::Accepted { .. }) => {}
        Ok(
            ServerResponse::Redirect { status_code, .. } | ServerResponse::Rejected { status_code },
        ) => return Err(format!("server rejected handshake; status code = {status_code}").into()),
        Err(_) if response.limit() == 0 => return Err("the HTTP response has over 16 KiB".into()),
        Err(error) => return Err(error.into()),
    }

    let socket = reader.reunite(writer).expect("both are halves of `socket`");
    let mut builder = Builder::new(socket, Mode::Client);
    builder.set_buffer(read_ahead);
    Ok(messages_as_bytes(builder))
}

/// What a WebSocket address says to ask the server for.
#[derive(Default)]
struct Request {
    host: String,
    port: u16,
    uses_tls: bool,
    path: String,
}

impl Request {
    /// A later part overrides an earlier one: `/sni` the host, and `/http-path` the path.
    fn for_address(address: &Multiaddr) -> Self {
        let mut request = Self::default();
        for part in address {
            request.uses_tls |= matches!(part, Protocol::Tls | Protocol::Wss(_));
            match part {
                Protocol::Ip4(ip) => request.host = ip.to_string(),
                Protocol::Ip6(ip) => request.host = ip.to_string(),
                Protocol::Dns(name)
                | Protocol::Dns4(name)
                | Protocol::Dns6(name)
                | Protocol::Sni(name) => request.host = name.into(),
                Protocol::Tcp(port) => request.port = port,
                Protocol::Ws(path) | Protocol::Wss(path) | Protocol::HttpPath(path) => {
                    request.path = format!("/{}", percent_encode(path.trim_start_matches('/')));
                }
                _ => {}
            }
        }
        request
    }

    fn host_header(&self) -> String {
        let host = percent_encode(&self.host);
        if host.contains(':') {
            format!("[{host}]:{}", self.port)
        } else {
            format!("{host}:{}", self.port)
        }
    }
}

/// An address may come from DNS, and a space or a line end in it must not reach the HTTP request.
fn percent_encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_graphic() {
            encoded.push(byte.into());
        } else {
            encoded.push_str(&format!("%{byte:02X}"));
        }
    }
    encoded
}

fn messages_as_bytes(
    mut builder: Builder<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>,
) -> Duplex<'static> {
    builder.set_max_frame_size(MAX_MESSAGE_LEN);
    builder.set_max_message_size(MAX_MESSAGE_LEN);
    let (sender, receiver) = builder.finish();
    let incoming = stream::try_unfold(receiver, |mut receiver| async move {
        let mut message = Vec::new();
        match receiver.receive_data(&mut message).await {
            Ok(_) => Ok(Some((message, receiver))),
            Err(connection::Error::Closed) => Ok(None),
            Err(error) => Err(into_io_error(error)),
        }
    });
    let outgoing = sink::unfold(sender, |mut sender, mut message: Vec<u8>| async move {
        sender
            .send_binary_mut(&mut message)
            .await
            .map_err(into_io_error)?;
        sender.flush().await.map_err(into_io_error)?;
        Ok(sender)
    });
    Duplex {
        incoming: Box::pin(Box::pin(incoming).into_async_read()),
        outgoing: Box::pin(outgoing),
    }
}

fn into_io_error(error: connection::Error) -> io::Error {
    match error {
        connection::Error::Io(cause) => cause,
        connection::Error::Closed => io::ErrorKind::BrokenPipe.into(),
        connection::Error::MessageTooLarge { .. }
        | connection::Error::Codec(soketto::base::Error::PayloadTooLarge { .. }) => {
            let limit = MAX_MESSAGE_LEN >> 20;
            io::Error::other(format!("a WebSocket message has over {limit} MiB"))
        }
        other => io::Error::other(other),
    }
}

/// A reader and a sink as one socket.
#[expect(missing_debug_implementations, reason = "it is no part of the API")]
pub struct Duplex<'a> {
    incoming: Pin<Box<dyn AsyncRead + Send + 'a>>,
    outgoing: Pin<Box<dyn Sink<Vec<u8>, Error = io::Error> + Send + 'a>>,
}

impl AsyncRead for Duplex<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.incoming.as_mut().poll_read(cx, buffer)
    }
}

impl AsyncWrite for Duplex<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.outgoing.as_mut().poll_ready(cx))?;
        self.outgoing.as_mut().start_send(bytes.to_vec())?;
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.outgoing.as_mut().poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.outgoing.as_mut().poll_close(cx)
    }
}
