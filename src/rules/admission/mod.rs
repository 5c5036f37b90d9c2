//! Decides which connections are admitted, and which stay open.
//!
//! The handshake, the guard and the behaviour all ask [`Admission`], which also logs and counts its
//! decisions. An admitted connection holds a [`ConnectionPermit`]. When the rules change, the
//! permits in the [`Registry`] are reviewed, and a connection fails if its permit is revoked.

mod dial;
mod holder;
mod notices;
mod permit;
mod registry;
pub(crate) mod scope;

use std::sync::Arc;

use libp2p_identity::PeerId;

pub(crate) use self::{
    dial::{DialVerdict, HybridDemand},
    holder::PermitHolder,
    notices::{Notice, Notices},
    permit::ConnectionPermit,
};
use self::{registry::Registry, scope::Address};
use super::{
    Enforcement,
    log::{Action, Log},
    peers::{Change, KnownPeers, LogLine, Rule, Subscriber},
};
use crate::{
    error::{Error, Refusal},
    noise::Protocol,
    observe::Observers,
    security::{SecuredBy, Security},
};

pub(crate) struct Admission {
    rules: KnownPeers,
    enforcement: Enforcement,
    observers: Observers,
    log: Arc<Log>,
    stack: Option<InStack>,
    registry: Registry,
}

/// What only the admission of a stack has.
pub(crate) struct InStack {
    /// The policy is `RequireHybrid`, which a stack enforces on every transport.
    pub(crate) requires_hybrid: bool,
    pub(crate) notices: Arc<Notices>,
}

enum Verdict {
    Admit {
        is_pinned: bool,
    },
    /// The connection does not satisfy its rule, but is admitted anyway.
    Report(Violation),
    Refuse(Violation),
}

#[derive(Clone)]
pub(crate) struct Violation {
    pub(crate) peer: PeerId,
    rule: Rule,
    reason: Refusal,
}

impl Violation {
    pub(crate) fn error(&self) -> Error {
        self.rule.refuse(self.peer, self.reason)
    }
}

impl Admission {
    pub(super) fn new(
        rules: KnownPeers,
        enforcement: Enforcement,
        observers: Observers,
        log: Arc<Log>,
        stack: Option<InStack>,
    ) -> Arc<Self> {
        let admission = Arc::new(Self {
            rules,
            enforcement,
            observers,
            log,
            stack,
            registry: Registry::default(),
        });
        let subscriber = Arc::downgrade(&admission);
        admission.rules.subscribers().add(subscriber);
        admission.notify(Notice::RulesChanged);
        admission
    }

    /// The one place where a rule, the policy and the enforcement become a verdict.
    fn verdict(&self, peer: PeerId, secured_by: SecuredBy) -> Verdict {
        let rule = self.rules.rule(&peer);
        let is_pinned = rule.pins(secured_by);
        let requires_hybrid = self.stack.as_ref().is_some_and(|it| it.requires_hybrid);
        let is_hybrid = secured_by
            .security()
            .is_some_and(|it| it.protocol() == Protocol::Hybrid);
        let outcome = rule.check(secured_by);
        let violation = |reason| Violation { peer, rule, reason };
        match (outcome, self.enforcement) {
            (Err(reason @ (Refusal::Denied | Refusal::BadSignature)), _)
            | (Err(reason), Enforcement::Always) => Verdict::Refuse(violation(reason)),
            _ if requires_hybrid && !is_hybrid => {
                Verdict::Refuse(violation(Refusal::PolicyRequiresHybrid))
            }
            (Err(reason), Enforcement::Report) => Verdict::Report(violation(reason)),
            (Ok(()), _) => Verdict::Admit { is_pinned },
        }
    }

    /// Fails if a new connection is refused, and otherwise returns whether it is pinned. The
    /// connection then needs a permit.
    pub(crate) fn check(
        &self,
        peer: PeerId,
        secured_by: SecuredBy,
        address: Option<&Address>,
    ) -> Result<bool, Error> {
        match self.verdict(peer, secured_by) {
            Verdict::Admit { is_pinned } => Ok(is_pinned),
            Verdict::Report(_) => Ok(false),
            Verdict::Refuse(violation) => Err(self.refuse(&violation, address)),
        }
    }

    /// Refuses a connection that has bypassed the guard, whatever its rule, since it could not be
    /// revoked.
    pub(crate) fn refuse_unguarded(&self, peer: PeerId, address: Option<&Address>) -> Error {
        let violation = Violation {
            peer,
            rule: self.rules.rule(&peer),
            reason: Refusal::UnknownSecurity,
        };
        self.refuse(&violation, address)
    }

    /// Returns `security`, marked as pinned if the peer's rule names its key now.
    pub(crate) fn label(&self, peer: PeerId, mut security: Security) -> Security {
        let rule = self.rules.rule(&peer);
        security.is_pinned = rule.pins(SecuredBy::Handshake(security));
        security
    }

    fn refuse(&self, violation: &Violation, address: Option<&Address>) -> Error {
        self.record(Action::Refused, violation, address).write();
        self.notify(Notice::Refused(violation.clone()));
        violation.error()
    }

    fn notify(&self, notice: Notice) {
        if let Some(stack) = &self.stack {
            stack.notices.push(notice);
        }
    }

    /// Counts a violation at once, and returns its line for the log.
    fn record(&self, action: Action, violation: &Violation, address: Option<&Address>) -> LogLine {
        let peer = violation.peer;
        let listed_peer = self.rules.has_own_rule(&peer).then_some(peer);
        let address = address.map(ToString::to_string);
        #[cfg(feature = "metrics")]
        for metrics in self.observers.metrics.iter() {
            metrics.layers.rules.refusals(action).inc();
        }
        let (log, error) = (self.log.clone(), violation.error());
        let mut line = LogLine::new(move || log.violation(action, &error, address, listed_peer));
        line.closed_peer = matches!(action, Action::Closed).then_some(peer);
        line
    }
}

impl Subscriber for Admission {
    fn enforce(&self, change: Change) -> Vec<LogLine> {
        self.notify(Notice::RulesChanged);
        let permits = self.registry.touched_by(change);
        permits
            .iter()
            .filter_map(ConnectionPermit::review)
            .collect()
    }
}
