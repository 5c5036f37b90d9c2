//! Passes what happens to a node's connections on to the log, the metrics and the user's callbacks.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use libp2p_identity::PeerId;
#[cfg(feature = "metrics")]
use prometheus_client::metrics::gauge::Gauge;

#[cfg(feature = "metrics")]
use super::Metrics;
use super::{Action, HandshakeEvent, OverLimit, log::Log};
use crate::{error::Error, rules::peers::LogLine, security::SecuredBy};

type Callback = Arc<dyn Fn(&HandshakeEvent<'_>) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Observers {
    pub(super) log: Arc<Log>,
    callbacks: Arc<[Callback]>,
    #[cfg(feature = "metrics")]
    metrics: Arc<[Metrics]>,
}

impl Observers {
    pub(crate) fn add_callback(&mut self, callback: Callback) {
        self.callbacks = self.callbacks.iter().cloned().chain([callback]).collect();
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn add_metrics(&mut self, metrics: Metrics) {
        self.metrics = self.metrics.iter().cloned().chain([metrics]).collect();
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn show_rules(&self, rules: &crate::rules::peers::KnownPeers, enforcement: &str) {
        for metrics in self.metrics.iter() {
            metrics.show_rules(rules, enforcement);
        }
    }

    /// Counts a connection as open, and if `is_reported` as one that would be refused.
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn count(
        &self,
        secured_by: SecuredBy,
        is_pinned: bool,
        is_reported: bool,
    ) -> Counted {
        #[cfg(feature = "metrics")]
        let increase = |metrics: &Metrics| metrics.increase(secured_by, is_pinned, is_reported);
        Counted {
            is_reported,
            #[cfg(feature = "metrics")]
            gauges: self.metrics.iter().flat_map(increase).collect(),
        }
    }

    /// Counts at once, and returns the line for the log. `listed_peer` is the peer, if it has a rule
    /// of its own.
    pub(crate) fn violation(
        &self,
        action: Action,
        error: Error,
        address: Option<String>,
        listed_peer: Option<PeerId>,
    ) -> LogLine {
        #[cfg(feature = "metrics")]
        for metrics in self.metrics.iter() {
            metrics.refusals(action).inc();
        }
        let log = self.log.clone();
        LogLine::new(move || log.violation(action, &error, address, listed_peer))
    }

    pub(crate) fn early_hang_up(&self, peer: PeerId, has_own_rule: bool) {
        #[cfg(feature = "metrics")]
        for metrics in self.metrics.iter() {
            metrics.early_hang_ups.inc();
        }
        self.log.early_hang_up(peer, has_own_rule);
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub(crate) fn over_pending_limit(&self, action: OverLimit) {
        #[cfg(feature = "metrics")]
        for metrics in self.metrics.iter() {
            metrics.over_pending_limit(action).inc();
        }
    }

    pub(crate) fn warn_of_a_lockout(&self) {
        self.log.lockout();
    }

    pub(crate) fn warn_of_report_mode(&self) {
        self.log.report_mode();
    }

    pub(super) fn handshake_ended(&self, event: &HandshakeEvent<'_>) {
        self.log.handshake_ended(event);
        #[cfg(feature = "metrics")]
        for metrics in self.metrics.iter() {
            metrics.record(event);
        }
        for callback in self.callbacks.iter() {
            // A panic would take the connection's task with it, which libp2p never notices.
            if catch_unwind(AssertUnwindSafe(|| callback(event))).is_err() {
                self.log.observer_panicked();
            }
        }
    }
}

/// A connection's place in the gauges, which it leaves when this is dropped.
#[derive(Default)]
pub(crate) struct Counted {
    pub(crate) is_reported: bool,
    #[cfg(feature = "metrics")]
    gauges: Box<[Gauge]>,
}

#[cfg(feature = "metrics")]
impl Drop for Counted {
    fn drop(&mut self) {
        for gauge in &self.gauges {
            gauge.dec();
        }
    }
}
