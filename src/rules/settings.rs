//! The rules' part of a `Config`, which implements the channel's `AccessControl`.

use std::sync::{Arc, OnceLock};

use libp2p_identity::PeerId;

use super::{
    Enforcement, KnownPeers,
    admission::{Admission, InStack, PermitHolder, scope},
    log::Log,
};
use crate::{
    config::{AccessControl, Change, Policy, Settings},
    error::Error,
    security::SecuredBy,
};

#[derive(Clone, Default)]
pub(crate) struct RuleSettings {
    pub(super) known_peers: KnownPeers,
    /// Whether `known_peers` came from the user.
    pub(crate) has_rules: bool,
    /// Whether the user has confirmed that no other protocol can bypass the rules.
    pub(crate) is_noise_only: bool,
    pub(super) enforcement: Enforcement,
    /// Made when the `Config` is first used, or by its stack.
    pub(crate) admission: OnceLock<Arc<Admission>>,
    pub(super) log: Arc<Log>,
}

impl AccessControl for RuleSettings {
    type Handle = PermitHolder;

    fn check(settings: &Settings, peer: PeerId, secured_by: SecuredBy) -> Result<bool, Error> {
        let admission = settings.admission();
        let address = scope::address();
        // Outside a stack's guard, nothing could close a connection of another protocol later.
        if secured_by == SecuredBy::OtherProtocol && address.is_none() && settings.access.has_rules
        {
            return Err(admission.refuse_unguarded(peer, None));
        }
        admission.check(peer, secured_by, address.as_ref())
    }

    fn admit(settings: &Settings, peer: PeerId, secured_by: SecuredBy) -> PermitHolder {
        let permit = settings
            .admission()
            .issue(peer, secured_by, scope::address());
        scope::register(&permit);
        PermitHolder::new(permit)
    }

    #[track_caller]
    fn on_change(settings: &mut Settings, change: Change) {
        match change {
            Change::Policy => settings.warn_of_a_lockout(),
            #[cfg(feature = "metrics")]
            Change::Metrics => settings.reset_admission(),
            Change::OtherProtocol => assert!(
                !settings.access.is_noise_only,
                "assume_noise_only says that there is no other protocol: with rules, call beside \
                 inside bare_stack().with_other_transport(..)"
            ),
        }
    }
}

impl Settings {
    pub(crate) fn admission(&self) -> &Arc<Admission> {
        self.access
            .admission
            .get_or_init(|| self.new_admission(None))
    }

    pub(crate) fn new_admission(&self, stack: Option<InStack>) -> Arc<Admission> {
        #[cfg(feature = "ml-dsa")]
        let key = self.ml_dsa_key.as_ref().map(|key| key.fingerprint());
        #[cfg(not(feature = "ml-dsa"))]
        let key = None;
        let access = &self.access;
        if access.has_rules {
            access.known_peers.introduce(self.identity.id, key);
            if access.enforcement == Enforcement::Report {
                access.log.report_mode();
            }
        }
        let (rules, log) = (access.known_peers.clone(), access.log.clone());
        Admission::new(
            rules,
            access.enforcement,
            self.observers.clone(),
            log,
            stack,
        )
    }

    /// Call this after changing a setting that the `Admission` is made from.
    pub(super) fn reset_admission(&mut self) {
        self.access.admission.take();
        #[cfg(feature = "metrics")]
        if self.access.has_rules {
            let enforcement = self.access.enforcement.to_string();
            for metrics in self.observers.metrics.iter() {
                metrics
                    .layers
                    .rules
                    .in_force
                    .show(&self.access.known_peers, &enforcement);
            }
        }
    }

    pub(super) fn warn_of_a_lockout(&self) {
        if self.policy == Policy::ClassicalOnly && self.access.known_peers.demands_hybrid() {
            self.access.log.lockout();
        }
    }
}
