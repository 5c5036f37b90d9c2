//! Tells the guard which handshakes ran inside the future that it polls.
//!
//! A transport's future does its work inside `poll`, so a thread-local reaches every layer of it.
//! A handshake on another task registers no permit here, and so counts as no handshake.

use std::{
    cell::RefCell,
    fmt::Display,
    sync::{Arc, Weak},
};

use libp2p_identity::PeerId;

use super::ConnectionPermit;

thread_local! {
    static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// A multiaddr of either version of libp2p, for the log.
pub(crate) type Address = Arc<dyn Display + Send + Sync>;

/// One attempt at a connection.
pub(crate) struct Scope {
    address: Address,
    /// Weak, so that the handshake of a failed connection cannot be credited to a later one.
    permits: Vec<Weak<ConnectionPermit>>,
}

impl Scope {
    pub(crate) fn new(address: Address) -> Self {
        Self {
            address,
            permits: Vec::new(),
        }
    }

    /// Runs `poll`, and collects the permits that it registers. Scopes nest.
    pub(crate) fn enter<R>(&mut self, poll: impl FnOnce() -> R) -> R {
        let entered = Self {
            address: self.address.clone(),
            permits: std::mem::take(&mut self.permits),
        };
        let _exit = Exit {
            outer: CURRENT.replace(Some(entered)),
            scope: self,
        };
        poll()
    }

    /// The permit of the connection to `peer`. `None` if there is none, or if several disagree.
    pub(crate) fn permit_of(&self, peer: PeerId) -> Option<Arc<ConnectionPermit>> {
        let alive = self.permits.iter().filter_map(Weak::upgrade);
        let mut of_peer = alive.filter(|permit| permit.peer == peer);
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
            self.scope.permits = entered.permits;
        }
    }
}

/// Shows `permit` to the guard that is polling, if there is one.
pub(crate) fn register(permit: &Arc<ConnectionPermit>) {
    CURRENT.with_borrow_mut(|scope| {
        if let Some(scope) = scope {
            scope.permits.push(Arc::downgrade(permit));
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
    fn live_permits_of_one_peer_count_only_if_they_agree() {
        let config = Config::new(&Keypair::generate_ed25519()).unwrap();
        let admission = config.settings().admission();
        let mut scope = Scope::new(Arc::new("address"));
        let peer = PeerId::random();
        let handshake = |protocol| SecuredBy::Handshake(Security::new(protocol));
        let mut open = |peer, protocol| {
            let permit = admission.issue(peer, handshake(protocol), None);
            scope.enter(|| register(&permit));
            permit
        };
        let _agreeing = [(); 2].map(|()| open(peer, Protocol::Hybrid));
        let _of_a_relay = open(PeerId::random(), Protocol::Classical);
        let disagreeing = open(peer, Protocol::Classical);
        assert!(scope.permit_of(peer).is_none());
        drop(disagreeing);
        let secured_by = scope.permit_of(peer).unwrap().secured_by;
        assert_eq!(secured_by, handshake(Protocol::Hybrid));
    }
}
