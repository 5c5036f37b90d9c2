//! Ties a dial by name to its connection, on a node that has no guard outside its resolver.
//!
//! The swarm then knows a name, while the ledger's entry has the IP address that it resolved to.
//! Such an entry counts only if no other dial can have made it. In any doubt the connection's
//! security stays unknown, and a peer with a rule is refused.

use std::collections::HashMap;

use super::{
    address::peer_in,
    ledger::{Attempt, next_serial},
    libp2p::{
        PeerId,
        core::{ConnectedPoint, Endpoint, Multiaddr, multiaddr::Protocol},
        swarm::ConnectionId,
    },
};

/// One swarm's pending dials.
#[derive(Default)]
pub(super) struct PendingDials {
    dials: HashMap<ConnectionId, Dial>,
    /// The dials that overlap in time, by the peer that they name. An entry is removed when none of
    /// its dials is pending.
    overlapping: HashMap<Option<PeerId>, Tally>,
    /// All dials that name a peer.
    with_peer: Tally,
    /// All dials of a `/dnsaddr` that name no peer, and so can resolve to any peer's address.
    open_ended: Tally,
}

struct Dial {
    serial: u64,
    peer: Option<PeerId>,
    is_open_ended: bool,
    /// How many of its `rivals` had ended when it began.
    rivals_ended: u64,
}

#[derive(Default)]
struct Tally {
    begun: u64,
    ended: u64,
}

impl PendingDials {
    pub(super) fn begin(
        &mut self,
        id: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
    ) {
        let dial = Dial {
            serial: next_serial(),
            peer,
            is_open_ended: peer.is_none() && addresses.iter().any(has_dnsaddr),
            rivals_ended: self.rivals(peer).ended,
        };
        self.with_peer.begun += u64::from(peer.is_some());
        self.open_ended.begun += u64::from(dial.is_open_ended);
        self.overlapping.entry(peer).or_default().begun += 1;
        self.dials.insert(id, dial);
    }

    pub(super) fn end(&mut self, id: ConnectionId) {
        let Some(dial) = self.dials.remove(&id) else {
            return;
        };
        self.with_peer.ended += u64::from(dial.peer.is_some());
        self.open_ended.ended += u64::from(dial.is_open_ended);
        let overlapping = self.overlapping.entry(dial.peer).or_default();
        overlapping.ended += 1;
        if overlapping.ended >= overlapping.begun {
            self.overlapping.remove(&dial.peer);
        }
    }

    /// Whether only the dial `id`, which the swarm knows as `named`, can have made `attempt`.
    pub(super) fn surely_made(
        &self,
        id: ConnectionId,
        named: &ConnectedPoint,
        attempt: &Attempt,
    ) -> bool {
        let Some(dial) = self.dials.get(&id) else {
            return false;
        };
        if attempt.serial < dial.serial || !resolves_to(named, &attempt.point) {
            return false;
        }
        let overlapping = self.overlapping.get(&dial.peer);
        let is_alone = overlapping.is_some_and(|tally| tally.begun == 1);
        let had_a_rival = self.rivals(dial.peer).begun > dial.rivals_ended;
        // A rival's address can equal this dial's only if both end in a peer id.
        let ends_in_a_peer = peer_in(attempt.point.get_remote_address()).is_some();
        is_alone && !(had_a_rival && ends_in_a_peer)
    }

    /// The dials that do not name `peer`, and yet can reach the same address as one that does.
    fn rivals(&self, peer: Option<PeerId>) -> &Tally {
        match peer {
            Some(_) => &self.open_ended,
            None => &self.with_peer,
        }
    }
}

fn resolves_to(named: &ConnectedPoint, resolved: &ConnectedPoint) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6};

    if role(named) != role(resolved) {
        return false;
    }
    let named = named.get_remote_address();
    let resolved = resolved.get_remote_address();
    if has_dnsaddr(named) {
        return peer_in(named).is_none_or(|peer| Some(peer) == peer_in(resolved));
    }
    let is_same_part = |pair| match pair {
        (Dns(_) | Dns4(_), Ip4(_)) | (Dns(_) | Dns6(_), Ip6(_)) => true,
        (named, resolved) => named == resolved,
    };
    named.iter().count() == resolved.iter().count() && named.iter().zip(resolved).all(is_same_part)
}

fn has_dnsaddr(address: &Multiaddr) -> bool {
    address
        .iter()
        .any(|part| matches!(part, Protocol::Dnsaddr(_)))
}

fn role(point: &ConnectedPoint) -> Endpoint {
    match point {
        ConnectedPoint::Dialer { role_override, .. } => *role_override,
        ConnectedPoint::Listener { .. } => Endpoint::Listener,
    }
}
