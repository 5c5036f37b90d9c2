//! Where an inbound connection comes from, as far as the limits are concerned.

use std::net::IpAddr;

use libp2p_identity::PeerId;

use super::super::version::{
    convert,
    core::{ConnectedPoint, multiaddr::Protocol},
};

#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) kind: Kind,
    pub(super) source: Source,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Tcp,
    WebSocket,
    Relayed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Ip4(u32),
    /// The first 64 bits, since one customer has all the addresses behind them.
    Ip6(u64),
    Relay(Option<PeerId>),
}

impl Origin {
    /// `None` for a connection that no limit applies to, such as one over QUIC or in memory.
    pub(super) fn of(point: &ConnectedPoint) -> Option<Self> {
        if let ConnectedPoint::Listener { local_addr, .. } = point
            && point.is_relayed()
        {
            let relay = local_addr.iter().find_map(|part| match part {
                Protocol::P2p(relay) => Some(convert(relay)),
                _ => None,
            });
            return Some(Self {
                kind: Kind::Relayed,
                source: Source::Relay(relay),
            });
        }

        let mut parts = point.get_remote_address().iter();
        let ip = match parts.next()? {
            Protocol::Ip4(ip) => IpAddr::V4(ip),
            Protocol::Ip6(ip) => ip.to_canonical(),
            _ => return None,
        };
        let source = match ip {
            IpAddr::V4(ip) => Source::Ip4(ip.to_bits()),
            IpAddr::V6(ip) => Source::Ip6((ip.to_bits() >> 64) as u64),
        };
        let kind = match (parts.next()?, parts.last()) {
            (Protocol::Tcp(_), Some(Protocol::Ws(_) | Protocol::Wss(_))) => Kind::WebSocket,
            (Protocol::Tcp(_), _) => Kind::Tcp,
            _ => return None,
        };
        Some(Self { kind, source })
    }
}
