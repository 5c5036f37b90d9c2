//! Decides who gets in, and who stays.
//!
//! The handshake, the guard and the behaviour all ask [`Admission`], which also logs and counts
//! what it decides. A connection that is let in holds a [`Ticket`]. When the rules change, the
//! [`Registry`] reviews the tickets, and a connection whose ticket is void fails at its next poll.

mod dial;
mod enforcement;
mod registry;
pub(crate) mod scope;
mod ticket;

use std::sync::Arc;

use libp2p_identity::PeerId;

#[cfg(feature = "_any-swarm")]
pub(crate) use self::dial::HybridDemand;
pub use self::enforcement::Enforcement;
pub(crate) use self::{
    dial::DialVerdict,
    ticket::{Issuer, Task, Ticket, Waiter},
};
use self::{registry::Registry, scope::Address};
use crate::{
    error::{Error, Refusal},
    key::Fingerprint,
    observe::{Action, Observers},
    peers::{KnownPeers, Rule},
    security::{SecuredBy, Security},
};

pub(crate) struct Admission {
    rules: KnownPeers,
    enforcement: Enforcement,
    observers: Observers,
    registry: Arc<Registry>,
}

enum Verdict {
    Admit {
        is_pinned: bool,
    },
    /// The connection does not meet its rule, and is let in all the same.
    Report(Violation),
    Refuse(Violation),
}

struct Violation {
    peer: PeerId,
    rule: Rule,
    reason: Refusal,
}

impl Violation {
    fn error(&self) -> Error {
        self.rule.refuse(self.peer, self.reason)
    }
}

impl Admission {
    pub(crate) fn new(
        rules: KnownPeers,
        enforcement: Enforcement,
        observers: Observers,
        local_peer: PeerId,
        local_key: Option<Fingerprint>,
    ) -> Self {
        let registry = Registry::of_node(&rules, local_peer, enforcement);
        registry.set_local_key(&rules, local_key);
        Self {
            rules,
            enforcement,
            observers,
            registry,
        }
    }

    /// The one place where a rule and the enforcement become a verdict.
    fn verdict(&self, peer: PeerId, secured_by: SecuredBy) -> Verdict {
        let rule = self.rules.rule(&peer);
        let Err(reason) = rule.check(secured_by) else {
            let is_pinned = rule.pins(secured_by);
            return Verdict::Admit { is_pinned };
        };
        let violation = Violation { peer, rule, reason };
        match (self.enforcement, reason) {
            (_, Refusal::Denied | Refusal::BadSignature) => Verdict::Refuse(violation),
            (Enforcement::Report, _) => Verdict::Report(violation),
            (Enforcement::OnConnect | Enforcement::Always, _) => Verdict::Refuse(violation),
        }
    }

    /// Fails if a new connection may not get in. One that may then needs a ticket.
    pub(crate) fn check(
        &self,
        peer: PeerId,
        secured_by: SecuredBy,
        address: Option<&Address>,
    ) -> Result<(), Error> {
        match self.verdict(peer, secured_by) {
            Verdict::Admit { .. } | Verdict::Report(_) => Ok(()),
            Verdict::Refuse(violation) => {
                self.record(Action::Refused, &violation, address);
                Err(violation.error())
            }
        }
    }

    /// As `check`, for the TLS of `beside`, whose stream has no place for a ticket.
    pub(crate) fn check_beside(&self, peer: PeerId) -> Result<(), Error> {
        let address = scope::address();
        self.check(peer, SecuredBy::OtherProtocol, address.as_ref())?;
        let is_inside_a_guard = address.is_some();
        if is_inside_a_guard {
            return Ok(());
        }
        if self.enforcement != Enforcement::OnConnect {
            self.registry.warn_of_a_missing_guard();
        }
        if let Verdict::Report(violation) = self.verdict(peer, SecuredBy::OtherProtocol) {
            self.record(Action::Reported, &violation, None);
        }
        Ok(())
    }

    /// Returns `security`, marked as pinned if the peer's rule names its key now.
    pub(crate) fn label(&self, peer: PeerId, mut security: Security) -> Security {
        let rule = self.rules.rule(&peer);
        security.is_pinned = rule.pins(SecuredBy::Handshake(security));
        security
    }

    /// Whether `ticket` follows these rules already. If not, its connection needs a second one.
    pub(crate) fn covers(&self, ticket: &Ticket) -> bool {
        Arc::ptr_eq(&self.registry, &ticket.admission().registry)
    }

    /// For a behaviour: yields each ticket that is void, or that waits to be enforced.
    #[cfg(feature = "_any-swarm")]
    pub(crate) fn follow(&self) -> futures::channel::mpsc::UnboundedReceiver<Arc<Ticket>> {
        self.registry.add_behaviour()
    }

    fn record(&self, action: Action, violation: &Violation, address: Option<&Address>) {
        let peer = violation.peer;
        let listed_peer = self.rules.has_own_rule(&peer).then_some(peer);
        let address = address.map(ToString::to_string);
        self.observers
            .violation(action, &violation.error(), address, listed_peer);
    }
}
