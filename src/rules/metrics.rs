//! The Prometheus metrics of the rules.

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use super::{log::Action, peers::metrics::RulesInForce};

#[derive(Clone, Debug, Default)]
pub(crate) struct RuleMetrics {
    refusals: Family<[(&'static str, &'static str); 1], Counter>,
    pub(super) reported_connections: Gauge,
    pub(super) in_force: RulesInForce,
}

impl RuleMetrics {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        for action in [
            Action::Skipped,
            Action::Refused,
            Action::Closed,
            Action::Reported,
        ] {
            metrics.refusals(action);
        }
        registry.register(
            "refusals",
            "Connections that did not meet their rule, by what became of them",
            metrics.refusals.clone(),
        );
        registry.register(
            "reported_connections",
            "Open connections that do not meet their rule, and are only reported",
            metrics.reported_connections.clone(),
        );
        registry.register_collector(Box::new(metrics.in_force.clone()));
        metrics
    }

    pub(super) fn refusals(&self, action: Action) -> Counter {
        let action = match action {
            Action::Skipped => "skipped",
            Action::Refused => "refused",
            Action::Closed => "closed",
            Action::Reported => "reported",
        };
        self.refusals.get_or_create_owned(&[("action", action)])
    }
}
