//! Finds a connection's entry in the ledgers, since libp2p tells a transport no `ConnectionId`.
//!
//! A guard that has seen the swarm's own address has an entry under it, and that is all there is to
//! it. The rest of this file is for a resolver outside the guard or `Config::transport`: the swarm
//! then knows a name, and the entry has an IP address. Such an entry counts if no other dial can
//! have made it, or if all those dials were by name and so took the same way.

use std::collections::HashMap;

use super::{
    guard::peer_in,
    ledger::{Attempt, Ledgers, next_serial},
    libp2p::{
        PeerId,
        core::{ConnectedPoint, Endpoint, Multiaddr, multiaddr::Protocol},
        swarm::ConnectionId,
    },
};
use crate::security::Security;

/// One swarm's pending dials.
#[derive(Default)]
pub(super) struct Labels {
    pub(super) ledgers: Ledgers,
    dials: HashMap<ConnectionId, Dial>,
    /// By the `/p2p/…` that their addresses end in, which libp2p-dns keeps.
    crowds: HashMap<Option<PeerId>, Crowd>,
    with_peer: Tally,
    /// A `/dnsaddr` without `/p2p/…` can lead to an address with any peer's id.
    open_ended: Tally,
}

struct Dial {
    serial: u64,
    peer: Option<PeerId>,
    is_open_ended: bool,
    /// `ended` of its `Labels::rivals`, when it began.
    rivals_ended: u64,
}

/// Dials that overlap, for as long as one of them is pending.
#[derive(Default)]
struct Crowd {
    tally: Tally,
    has_unnamed_address: bool,
}

#[derive(Default)]
struct Tally {
    begun: u64,
    ended: u64,
}

impl Labels {
    /// The swarm may add to `addresses` afterwards.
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
        let crowd = self.crowds.entry(peer).or_default();
        crowd.tally.begun += 1;
        crowd.has_unnamed_address |= addresses.is_empty() || !addresses.iter().all(is_named);
        self.dials.insert(id, dial);
    }

    pub(super) fn end(&mut self, id: ConnectionId) {
        let Some(dial) = self.dials.remove(&id) else {
            return;
        };
        self.with_peer.ended += u64::from(dial.peer.is_some());
        self.open_ended.ended += u64::from(dial.is_open_ended);
        let Crowd { tally, .. } = self.crowds.entry(dial.peer).or_default();
        tally.ended += 1;
        if tally.ended >= tally.begun {
            self.crowds.remove(&dial.peer);
        }
    }

    /// The securities that an established connection may have. Its own is among them, if any is.
    pub(super) fn settle(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: &ConnectedPoint,
    ) -> Vec<Option<Security>> {
        let mut found = self.ledgers.find(peer, point, |seen| seen.point == *point);
        if let (true, Some(dial)) = (found.is_empty(), self.dials.get(&id)) {
            let find = |picks: &dyn Fn(&Attempt) -> bool| {
                self.ledgers.find(peer, point, |seen| {
                    seen.serial > dial.serial && resolves_to(point, &seen.point) && picks(seen)
                })
            };
            if !find(&|seen| self.leaves_no_doubt(dial, point, seen)).is_empty() {
                found = find(&|_| true);
            }
        }
        self.end(id);
        found
    }

    /// Whether `seen` shows that the name of `point` led through a guard.
    fn leaves_no_doubt(&self, dial: &Dial, point: &ConnectedPoint, seen: &Attempt) -> bool {
        let Some(crowd) = self.crowds.get(&dial.peer) else {
            return false;
        };
        let may_be_a_rivals = self.rivals(dial.peer).begun > dial.rivals_ended
            && peer_in(seen.point.get_remote_address()).is_some();
        let is_alone = crowd.tally.begun == 1 && !may_be_a_rivals;
        // The records of a `/dnsaddr` can lead to any transport, but a host name has only one way.
        let has_one_way = !has_dnsaddr(point.get_remote_address());
        is_alone || has_one_way && seen.is_indirect && !crowd.has_unnamed_address
    }

    /// The dials outside the crowd of `peer` that can reach the same address as one inside it.
    fn rivals(&self, peer: Option<PeerId>) -> &Tally {
        match peer {
            Some(_) => &self.open_ended,
            None => &self.with_peer,
        }
    }
}

fn resolves_to(named: &ConnectedPoint, resolved: &ConnectedPoint) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6};

    let is_same_role = role(named) == role(resolved);
    let (named, resolved) = (named.get_remote_address(), resolved.get_remote_address());
    if has_dnsaddr(named) {
        return is_same_role && peer_in(named).is_none_or(|peer| Some(peer) == peer_in(resolved));
    }
    let is_same_part = |pair| match pair {
        (Dns(_) | Dns4(_), Ip4(_)) | (Dns(_) | Dns6(_), Ip6(_)) => true,
        (named, resolved) => named == resolved,
    };
    is_same_role
        && named.iter().count() == resolved.iter().count()
        && named.iter().zip(resolved).all(is_same_part)
}

fn is_named(address: &Multiaddr) -> bool {
    use Protocol::{Dns, Dns4, Dns6, Dnsaddr};

    let first = address.iter().next();
    matches!(first, Some(Dns(_) | Dns4(_) | Dns6(_) | Dnsaddr(_)))
}

fn has_dnsaddr(address: &Multiaddr) -> bool {
    let mut parts = address.iter();
    parts.any(|part| matches!(part, Protocol::Dnsaddr(_)))
}

fn role(point: &ConnectedPoint) -> Endpoint {
    match point {
        ConnectedPoint::Dialer { role_override, .. } => *role_override,
        ConnectedPoint::Listener { .. } => Endpoint::Listener,
    }
}
