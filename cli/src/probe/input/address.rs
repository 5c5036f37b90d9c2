//! One address, as a user or a DNS record gives it.

use std::{borrow::Cow, net::IpAddr, str::FromStr};

use libp2p::{Multiaddr, PeerId, multiaddr::Protocol};
use libp2p_noise_hfs::internal::{parse_peer_id, websocket::is_websocket};

use crate::exit::escape;

/// Far more than a name of 253 bytes, two peer ids and some certhashes need.
const MAX_LENGTH: usize = 1024;

pub struct Address {
    /// The address as it was written. It is escaped, and so safe to print.
    pub text: String,
    pub peer: Option<PeerId>,
    pub route: Route,
}

pub enum Route {
    Direct(Service),
    /// Resolves to the name's records that end in `suffix`.
    Dnsaddr {
        name: String,
        suffix: Multiaddr,
    },
    /// The probe cannot dial it, for this reason.
    Unsupported(&'static str),
}

pub struct Service {
    pub host: Host,
    pub port: u16,
    /// The whole address, from which WebSocket takes its host name and path.
    pub websocket: Option<Multiaddr>,
}

pub enum Host {
    Ip(IpAddr),
    Name(String, Family),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Both,
    V4,
    V6,
}

impl Family {
    pub fn of(ip: IpAddr) -> Self {
        if ip.is_ipv4() { Self::V4 } else { Self::V6 }
    }

    pub fn includes(self, other: Self) -> bool {
        self == Self::Both || self == other
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A shell leaves a carriage return on each word of a list that was saved on Windows.
        let text = text.trim();
        if text.starts_with('/') {
            return Self::from_multiaddr(text, parse_multiaddr(text)?);
        }
        if is_enr(text) {
            return Err(
                "it is an ENR, which the probe does not decode: give the node's multiaddr".into(),
            );
        }
        Ok(Self {
            text: escape(text),
            peer: None,
            route: Route::Direct(parse_host_and_port(text)?),
        })
    }
}

impl Address {
    pub fn from_multiaddr(text: &str, address: Multiaddr) -> Result<Self, String> {
        let parts: Vec<Protocol<'_>> = address.iter().collect();
        if has_second_host(&parts) {
            return Err("it is two addresses in one: is a comma missing?".into());
        }
        let (peer, transport) = match parts.as_slice() {
            [transport @ .., Protocol::P2p(peer)] => (Some(*peer), transport),
            transport => (None, transport),
        };
        let route = match transport {
            _ if parts.contains(&Protocol::P2pCircuit) => Route::Unsupported(
                "the node is behind a relay, and only plain TCP and WebSocket can be probed",
            ),
            [Protocol::Dnsaddr(name), ..] => Route::Dnsaddr {
                name: name.to_string(),
                suffix: address.iter().skip(1).collect(),
            },
            _ => route(transport)?,
        };
        let text = escape(text);
        Ok(Self { text, peer, route })
    }
}

/// A host may appear only at the start of an address, or of its part behind a relay.
fn has_second_host(parts: &[Protocol<'_>]) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Dnsaddr, Ip4, Ip6, Ip6zone, P2pCircuit};

    parts.windows(2).any(|pair| match pair {
        [P2pCircuit | Ip6zone(_), _] => false,
        [_, Ip4(_) | Ip6(_) | Dns(_) | Dns4(_) | Dns6(_) | Dnsaddr(_)] => true,
        _ => false,
    })
}

fn route(transport: &[Protocol<'_>]) -> Result<Route, &'static str> {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6, Quic, QuicV1, Tcp, Udp};

    let other = Route::Unsupported("only plain TCP and WebSocket can be probed");
    let (first, rest) = transport.split_first().ok_or("it has no host")?;
    let host = match first {
        Ip4(ip) => Host::Ip((*ip).into()),
        Ip6(ip) => Host::Ip((*ip).into()),
        Dns(name) => Host::Name(name.to_string(), Family::Both),
        Dns4(name) => Host::Name(name.to_string(), Family::V4),
        Dns6(name) => Host::Name(name.to_string(), Family::V6),
        Tcp(_) => return Err("the host must be /ip4, /ip6, /dns, /dns4 or /dns6"),
        _ => return Ok(other),
    };
    let (port, websocket) = match rest {
        [] => return Err("it has no port: add /tcp/PORT"),
        [Tcp(port)] => (*port, None),
        [Tcp(port), layers @ ..] if is_websocket(layers) => {
            (*port, Some(transport.iter().cloned().collect()))
        }
        [Udp(_), Quic | QuicV1] => {
            return Ok(Route::Unsupported(
                "QUIC does not use Noise, and only plain TCP and WebSocket can be probed",
            ));
        }
        _ => return Ok(other),
    };
    Ok(Route::Direct(Service {
        host,
        port,
        websocket,
    }))
}

/// Parses an entry of a file. The error quotes it only if it has a dot or a colon. No line of a key
/// file has either, so a key file that is given by mistake stays secret.
pub fn parse_quietly(entry: &str) -> Result<Address, String> {
    entry.parse().map_err(|cause| {
        if entry.contains(['.', ':']) {
            format!("{entry:.100}: {cause}")
        } else {
            "expected HOST:PORT or a multiaddr".into()
        }
    })
}

/// An Ethereum node record, or a tree of them in DNS. A record's base64 always starts with `-`.
pub fn is_enr(text: &str) -> bool {
    text.starts_with("enr:-") || text.starts_with("enrtree://")
}

/// Also takes a slash at the end, and peer ids that are CIDs, which `Multiaddr` does not.
pub fn parse_multiaddr(text: &str) -> Result<Multiaddr, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("not a multiaddr: it has over {MAX_LENGTH} bytes"));
    }
    if text.contains(char::is_whitespace) {
        return Err("not a multiaddr: it has a space".into());
    }
    let mut parts: Vec<Cow<'_, str>> = text
        .trim_end_matches('/')
        .split('/')
        .map(Cow::from)
        .collect();
    for index in 1..parts.len() {
        if matches!(&*parts[index - 1], "p2p" | "ipfs")
            && let Ok(peer) = parse_peer_id(&parts[index])
        {
            parts[index] = peer.to_base58().into();
        }
    }
    let address = parts.join("/").parse();
    address.map_err(|cause| format!("not a multiaddr: {cause}"))
}

fn parse_host_and_port(text: &str) -> Result<Service, &'static str> {
    let is_in_host = |c: char| c.is_alphanumeric() || ".-_:%[]".contains(c);
    let (host, port) = text
        .rsplit_once(':')
        .filter(|(host, _)| (1..MAX_LENGTH).contains(&host.len()) && host.chars().all(is_in_host))
        .ok_or("expected HOST:PORT or a multiaddr")?;
    let port = port
        .parse()
        .map_err(|_| "the port is not a number up to 65535")?;
    let host = match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        Some(ip6) => ip6,
        None if host.contains(':') => {
            return Err("an IPv6 address needs brackets, as in [::1]:4001");
        }
        None => host,
    };
    let host = match host.parse() {
        Ok(ip) => Host::Ip(ip),
        Err(_) => Host::Name(host.to_owned(), Family::Both),
    };
    Ok(Service {
        host,
        port,
        websocket: None,
    })
}
