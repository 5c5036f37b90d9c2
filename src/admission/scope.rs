//! Tells the guard which handshakes ran inside the future that it polls.
//!
//! A transport's future does its work inside `poll`, so a thread-local reaches every layer of it.
//! A handshake on another task registers no ticket here, and so counts as no handshake.

use std::{
    cell::RefCell,
    fmt::Display,
    sync::{Arc, Weak},
};

use libp2p_identity::PeerId;

use super::Ticket;

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// A multiaddr of either version of libp2p, for the log.
pub(crate) type Address = Arc<dyn Display + Send + Sync>;

/// One attempt at a connection.
pub(crate) struct Scope {
    address: Address,
    /// Weak, so that a handshake whose connection has failed vouches for no later one.
    tickets: Vec<Weak<Ticket>>,
}

impl Scope {
    pub(crate) fn new(address: Address) -> Self {
        Self {
            address,
            tickets: Vec::new(),
        }
    }

    /// Runs `poll`, and collects the tickets that it registers. Scopes nest.
    pub(crate) fn enter<R>(&mut self, poll: impl FnOnce() -> R) -> R {
        let entered = Self {
            address: self.address.clone(),
            tickets: std::mem::take(&mut self.tickets),
        };
        let _exit = Exit {
            outer: CURRENT.replace(Some(entered)),
            scope: self,
        };
        poll()
    }

    /// The ticket of the connection to `peer`, unless there is none or those alive disagree.
    pub(crate) fn ticket_of(&self, peer: PeerId) -> Option<Arc<Ticket>> {
        let alive = self.tickets.iter().filter_map(Weak::upgrade);
        let mut of_peer = alive.filter(|ticket| ticket.peer == peer);
        let first = of_peer.next()?;
        let all_agree = of_peer.all(|other| other.secured_by == first.secured_by);
        all_agree.then_some(first)
    }
}

/// Restores the outer scope. It does so after a panic too, since the thread has other connections.
struct Exit<'a> {
    scope: &'a mut Scope,
    outer: Option<Scope>,
}

impl Drop for Exit<'_> {
    fn drop(&mut self) {
        if let Some(entered) = CURRENT.replace(self.outer.take()) {
            self.scope.tickets = entered.tickets;
        }
    }
}

/// Shows `ticket` to the guard that is polling, if there is one.
pub(crate) fn register(ticket: &Arc<Ticket>) {
    CURRENT.with_borrow_mut(|scope| {
        if let Some(scope) = scope {
            scope.tickets.push(Arc::downgrade(ticket));
        }
    });
}

/// The address that the guard is connecting with. `None` outside a guard.
pub(crate) fn address() -> Option<Address> {
    CURRENT.with_borrow(|scope| Some(scope.as_ref()?.address.clone()))
}

#[cfg(test)]
mod tests {
    use libp2p_identity::Keypair;

    use super::*;
    use crate::{Config, Protocol, Security, security::SecuredBy};

    #[test]
    fn live_tickets_of_one_peer_count_only_if_they_agree() {
        let config = Config::new(&Keypair::generate_ed25519()).unwrap();
        let admission = config.settings().admission();
        let mut scope = Scope::new(Arc::new("address"));
        let peer = PeerId::random();
        let handshake = |protocol| SecuredBy::Handshake(Security::new(protocol));
        let mut open = |peer, protocol| {
            let ticket = admission.issue(peer, handshake(protocol), None);
            scope.enter(|| register(&ticket));
            ticket
        };
        let _agreeing = [(); 2].map(|()| open(peer, Protocol::Hybrid));
        let _of_a_relay = open(PeerId::random(), Protocol::Classical);
        let disagreeing = open(peer, Protocol::Classical);
        assert!(scope.ticket_of(peer).is_none());
        drop(disagreeing);
        let secured_by = scope.ticket_of(peer).unwrap().secured_by;
        assert_eq!(secured_by, handshake(Protocol::Hybrid));
    }
}
