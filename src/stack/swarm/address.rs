//! What the addresses of a connection say.

use std::{error::Error as StdError, net::IpAddr};

use super::version::{
    PeerId, convert,
    core::{
        ConnectedPoint, Multiaddr,
        multiaddr::Protocol,
        transport::{DialOpts, TransportEvent},
    },
};
use crate::{
    error::Error,
    stack::handshake_limit::{Kind, Origin, Source},
};

/// The peer of the `/p2p/…` that `address` ends in.
pub(super) fn peer_in(address: &Multiaddr) -> Option<PeerId> {
    match address.iter().last()? {
        Protocol::P2p(peer) => Some(peer),
        _ => None,
    }
}

/// Whether the transport of `address` has a handshake of its own, as QUIC does.
pub(crate) fn secures_itself(address: &Multiaddr) -> bool {
    use Protocol::{P2pCircuit, P2pWebRtcDirect, Quic, QuicV1, WebRTC, WebRTCDirect, WebTransport};

    let mut secures_itself = false;
    for part in address {
        match part {
            Quic | QuicV1 | WebRTC | WebRTCDirect | P2pWebRtcDirect | WebTransport => {
                secures_itself = true;
            }
            // What came before is the way to the relay, and not to the peer.
            P2pCircuit => secures_itself = false,
            _ => {}
        }
    }
    secures_itself
}

/// Whether `address` needs a resolver.
pub(crate) fn has_name(address: &Multiaddr) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Dnsaddr};

    let is_name = |part| matches!(part, Dns(_) | Dns4(_) | Dns6(_) | Dnsaddr(_));
    address.iter().any(is_name)
}

/// `None` for an inbound connection that no limit applies to, such as one over QUIC or in memory.
pub(super) fn origin_of(point: &ConnectedPoint) -> Option<Origin> {
    if let ConnectedPoint::Listener { local_addr, .. } = point
        && point.is_relayed()
    {
        let relay = local_addr.iter().find_map(|part| match part {
            Protocol::P2p(relay) => Some(convert(relay)),
            _ => None,
        });
        return Some(Origin {
            kind: Kind::Relayed,
            source: Source::Relay(relay),
        });
    }

    let mut parts = point.get_remote_address().iter();
    let source = match parts.next()? {
        Protocol::Ip4(ip) => IpAddr::V4(ip).into(),
        Protocol::Ip6(ip) => IpAddr::V6(ip).into(),
        _ => return None,
    };
    let kind = match (parts.next()?, parts.last()) {
        (Protocol::Tcp(_), Some(Protocol::Ws(_) | Protocol::Wss(_))) => Kind::WebSocket,
        (Protocol::Tcp(_), _) => Kind::Tcp,
        _ => return None,
    };
    Some(Origin { kind, source })
}

pub(super) fn outbound(address: Multiaddr, options: DialOpts) -> ConnectedPoint {
    ConnectedPoint::Dialer {
        address,
        role_override: options.role,
        port_use: options.port_use,
    }
}

pub(super) fn inbound(local: &Multiaddr, remote: &Multiaddr) -> ConnectedPoint {
    ConnectedPoint::Listener {
        local_addr: local.clone(),
        send_back_addr: remote.clone(),
    }
}

/// As `TransportEvent::map_upgrade`, but `map` also gets the addresses of the connection.
pub(super) fn map_event<U, V>(
    event: TransportEvent<U, impl StdError + Send + Sync + 'static>,
    map: impl FnOnce(U, ConnectedPoint) -> V,
) -> TransportEvent<V, Error> {
    let point = match &event {
        TransportEvent::Incoming {
            local_addr,
            send_back_addr,
            ..
        } => Some(inbound(local_addr, send_back_addr)),
        _ => None,
    };
    event
        .map_err(Error::of_transport)
        .map_upgrade(|upgrade| map(upgrade, point.expect("only `Incoming` has an upgrade")))
}
