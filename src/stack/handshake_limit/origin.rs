//! Where an inbound connection comes from, as far as the limits are concerned.

use std::net::IpAddr;

use libp2p_identity::PeerId;

#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) kind: Kind,
    pub(crate) source: Source,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Tcp,
    WebSocket,
    Relayed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Ip4(u32),
    /// The first 64 bits, since one customer has all the addresses behind them.
    Ip6(u64),
    Relay(Option<PeerId>),
}

impl From<IpAddr> for Source {
    fn from(ip: IpAddr) -> Self {
        match ip.to_canonical() {
            IpAddr::V4(ip) => Self::Ip4(ip.to_bits()),
            IpAddr::V6(ip) => Self::Ip6((ip.to_bits() >> 64) as u64),
        }
    }
}
