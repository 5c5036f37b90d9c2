//! A node's address, as the user wrote it.

use std::{io, net::SocketAddr, str::FromStr};

use libp2p::{Multiaddr, PeerId, multiaddr::Protocol};
use tokio::net::{TcpStream, lookup_host};

type Family = fn(&SocketAddr) -> bool;
const ANY_FAMILY: Family = |_| true;

#[derive(Clone)]
pub struct Target {
    pub text: String,
    pub expected_peer: Option<PeerId>,
    host: String,
    port: u16,
    family: Family,
}

impl Target {
    pub async fn connect(&self) -> io::Result<TcpStream> {
        let resolved = lookup_host((self.host.as_str(), self.port)).await?;
        let addresses: Vec<_> = resolved.filter(self.family).collect();
        let socket = TcpStream::connect(addresses.as_slice()).await?;
        socket.set_nodelay(true)?;
        Ok(socket)
    }

    fn from_multiaddr(text: &str) -> Result<Self, String> {
        let address: Multiaddr = text
            .parse()
            .map_err(|cause| format!("not a multiaddr: {cause}"))?;
        let parts: Vec<_> = address.iter().collect();
        let (host, port, expected_peer) = match parts.as_slice() {
            [host, Protocol::Tcp(port)] => (host, *port, None),
            [host, Protocol::Tcp(port), Protocol::P2p(peer)] => (host, *port, Some(*peer)),
            _ => Err("only plain TCP can be probed: expected /ip4/HOST/tcp/PORT[/p2p/PEER_ID]")?,
        };
        let (host, family): (String, Family) = match host {
            Protocol::Ip4(ip) => (ip.to_string(), ANY_FAMILY),
            Protocol::Ip6(ip) => (ip.to_string(), ANY_FAMILY),
            Protocol::Dns(name) => (name.to_string(), ANY_FAMILY),
            Protocol::Dns4(name) => (name.to_string(), SocketAddr::is_ipv4),
            Protocol::Dns6(name) => (name.to_string(), SocketAddr::is_ipv6),
            _ => Err("the host must be /ip4, /ip6, /dns, /dns4 or /dns6")?,
        };
        Ok(Self {
            text: text.to_owned(),
            expected_peer,
            host,
            port,
            family,
        })
    }

    fn from_host_and_port(text: &str) -> Result<Self, String> {
        let (host, port) = text
            .rsplit_once(':')
            .filter(|(host, _)| !host.is_empty() && !host.contains('/'))
            .ok_or("expected HOST:PORT or a multiaddr")?;
        let port = port
            .parse()
            .map_err(|_| format!("the port {port:?} is not a number up to 65535"))?;
        let host = match host.strip_prefix('[').and_then(|h| h.strip_suffix(']')) {
            Some(ip6) => ip6,
            None if host.contains(':') => Err("an IPv6 address needs brackets, as in [::1]:4001")?,
            None => host,
        };
        Ok(Self {
            text: text.to_owned(),
            expected_peer: None,
            host: host.to_owned(),
            port,
            family: ANY_FAMILY,
        })
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A list of nodes that was saved on Windows leaves a carriage return on each.
        let text = text.trim();
        if text.starts_with('/') {
            Self::from_multiaddr(text)
        } else {
            Self::from_host_and_port(text)
        }
    }
}
