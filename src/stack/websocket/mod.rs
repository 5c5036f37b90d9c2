//! A WebSocket client, over a connection that is already open. The stack and the tool share it.
//!
//! libp2p's own client has no limit on the HTTP response, and allocates up to 256 MiB for a message.

mod connection;

use std::error::Error;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, future::Either};
use futures_rustls::{TlsConnector, pki_types::ServerName};
use libp2p_core::{Multiaddr, multiaddr::Protocol};
use soketto::{
    connection::{Builder, Mode},
    handshake::{Client, ServerResponse},
};

pub(crate) use self::connection::Connection;
use self::connection::Duplex;

/// A Noise frame has at most 64 KiB, but a node may send several in one message. rust-libp2p sends up
/// to 191 KiB, and litep2p before 0.9.5 all that it has buffered, which can exceed 256 KiB.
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
) -> Result<Connection, Box<dyn Error + Send + Sync>> {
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
        reader: &mut response,
        writer: &mut writer,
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
        Err(_) if response.limit() == 0 => {
            return Err("the HTTP response is larger than 16 KiB".into());
        }
        Err(error) => return Err(error.into()),
    }

    let socket = reader.reunite(writer).expect("both are halves of `socket`");
    let mut builder = Builder::new(socket, Mode::Client);
    builder.set_buffer(read_ahead);
    Ok(connection::as_byte_stream(builder))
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

    /// RFC 6455 leaves the scheme's default port out, and some gateways match the header exactly.
    fn host_header(&self) -> String {
        let mut host = percent_encode(&self.host);
        if host.contains(':') {
            host = format!("[{host}]");
        }
        let default_port = if self.uses_tls { 443 } else { 80 };
        if self.port == default_port {
            return host;
        }
        format!("{host}:{}", self.port)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_header_leaves_out_only_the_default_port_of_its_scheme() {
        for (address, header) in [
            ("/dns4/node.test/tcp/80/ws", "node.test"),
            ("/dns4/node.test/tcp/443/wss", "node.test"),
            ("/ip4/127.0.0.1/tcp/443/tls/sni/node.test/ws", "node.test"),
            ("/ip6/::1/tcp/443/tls/ws", "[::1]"),
            ("/dns4/node.test/tcp/443/ws", "node.test:443"),
            ("/dns4/node.test/tcp/80/wss", "node.test:80"),
            ("/ip6/::1/tcp/8080/ws", "[::1]:8080"),
        ] {
            let request = Request::for_address(&address.parse().unwrap());
            assert_eq!(request.host_header(), header);
        }
    }
}
