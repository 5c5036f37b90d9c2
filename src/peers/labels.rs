//! Ties a swarm's connections to the transport's handshakes.
//!
//! libp2p tells a transport no `ConnectionId`. So the behaviour opens an entry for each pending
//! connection, the transport adds each finished handshake to the entries that it could belong to,
//! and an established connection gets a label only if its entry leaves no doubt. The argument is
//! that one address always takes one way through a stack of transports: if this transport served
//! that address, it served this connection, whose own handshake is then among the candidates.

use std::{collections::HashMap, sync::Arc};

use libp2p_core::{ConnectedPoint, Endpoint, Multiaddr, multiaddr::Protocol};
use libp2p_identity::PeerId;
use libp2p_swarm::ConnectionId;

use crate::security::Security;

/// A connection that the transport has secured and given a muxer.
pub(crate) struct Finished {
    pub(crate) peer: PeerId,
    pub(crate) point: ConnectedPoint,
    pub(crate) security: Security,
}

#[derive(Default)]
pub(crate) struct Labels {
    pending: HashMap<ConnectionId, Pending>,
}

struct Pending {
    origin: Origin,
    candidates: Vec<Arc<Finished>>,
}

enum Origin {
    Inbound(ConnectedPoint),
    Dial(Dial),
}

struct Dial {
    peer: Option<PeerId>,
    /// Whether all its addresses are known, and are host names.
    is_by_host_name: bool,
    /// Whether it can reach an address with any peer's id: a `/dnsaddr` without one does.
    is_open_ended: bool,
    /// Whether another dial, by another way, could have made a handshake that looks like its own.
    has_rival: bool,
}

impl Dial {
    fn is_rival_of(&self, other: &Self) -> bool {
        let may_meet = self.peer == other.peer || self.is_open_ended || other.is_open_ended;
        may_meet && !(self.is_by_host_name && other.is_by_host_name)
    }
}

impl Labels {
    pub(crate) fn expect_inbound(&mut self, id: ConnectionId, point: ConnectedPoint) {
        self.open(id, Origin::Inbound(point));
    }

    pub(crate) fn expect_dial(
        &mut self,
        id: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
    ) {
        let mut dial = Dial {
            peer,
            is_by_host_name: !addresses.is_empty() && addresses.iter().all(has_host_name),
            is_open_ended: peer.is_none() && addresses.iter().any(has_dnsaddr),
            has_rival: false,
        };
        for pending in self.pending.values_mut() {
            if let Origin::Dial(other) = &mut pending.origin
                && dial.is_rival_of(other)
            {
                (dial.has_rival, other.has_rival) = (true, true);
            }
        }
        self.open(id, Origin::Dial(dial));
    }

    fn open(&mut self, id: ConnectionId, origin: Origin) {
        let candidates = Vec::new();
        self.pending.insert(id, Pending { origin, candidates });
    }

    pub(crate) fn forget(&mut self, id: ConnectionId) {
        self.pending.remove(&id);
    }

    pub(crate) fn add(&mut self, finished: Finished) {
        let finished = Arc::new(finished);
        for pending in self.pending.values_mut() {
            let could_be_its_own = match &pending.origin {
                Origin::Inbound(point) => *point == finished.point,
                Origin::Dial(dial) => {
                    finished.point.is_dialer() && dial.peer.is_none_or(|peer| peer == finished.peer)
                }
            };
            if could_be_its_own {
                pending.candidates.push(finished.clone());
            }
        }
    }

    /// Closes the entry of a connection that is established, and returns its label.
    pub(crate) fn settle(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: &ConnectedPoint,
    ) -> Option<Security> {
        let Pending {
            origin,
            mut candidates,
        } = self.pending.remove(&id)?;
        let may_resolve = matches!(
            origin,
            Origin::Dial(Dial {
                has_rival: false,
                ..
            })
        );
        candidates.retain(|finished| {
            finished.peer == peer
                && (finished.point == *point || may_resolve && resolves_to(point, &finished.point))
        });
        let (first, others) = candidates.split_first()?;
        if others.is_empty() {
            for pending in self.pending.values_mut() {
                pending
                    .candidates
                    .retain(|finished| !Arc::ptr_eq(finished, first));
            }
        }
        let all_agree = others.iter().all(|other| other.security == first.security);
        all_agree.then_some(first.security)
    }
}

/// With DNS outside this transport, the swarm knows a name where the transport saw an address.
fn resolves_to(named: &ConnectedPoint, resolved: &ConnectedPoint) -> bool {
    let (Some((named, role)), Some((resolved, resolved_role))) = (dialed(named), dialed(resolved))
    else {
        return false;
    };
    let matches = |(named, resolved)| {
        use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6};
        named == resolved
            || matches!(
                (named, resolved),
                (Dns(_) | Dns4(_), Ip4(_)) | (Dns(_) | Dns6(_), Ip6(_))
            )
    };
    let same_length = named.iter().count() == resolved.iter().count();
    role == resolved_role
        && (has_dnsaddr(named) || same_length && named.iter().zip(resolved).all(matches))
}

fn dialed(point: &ConnectedPoint) -> Option<(&Multiaddr, Endpoint)> {
    match point {
        ConnectedPoint::Dialer {
            address,
            role_override,
            ..
        } => Some((address, *role_override)),
        ConnectedPoint::Listener { .. } => None,
    }
}

fn has_host_name(address: &Multiaddr) -> bool {
    matches!(
        address.iter().next(),
        Some(Protocol::Dns(_) | Protocol::Dns4(_) | Protocol::Dns6(_))
    )
}

fn has_dnsaddr(address: &Multiaddr) -> bool {
    address
        .iter()
        .any(|part| matches!(part, Protocol::Dnsaddr(_)))
}
