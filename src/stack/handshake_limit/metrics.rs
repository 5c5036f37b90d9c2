//! The Prometheus metric of the limit.

use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

use super::OverLimit;

#[derive(Clone, Debug, Default)]
pub(crate) struct LimitMetrics(Family<[(&'static str, &'static str); 1], Counter>);

impl LimitMetrics {
    pub(crate) fn new(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        metrics.counter(OverLimit::Refused);
        metrics.counter(OverLimit::Dropped);
        registry.register(
            "over_pending_limit",
            "Inbound connections that were refused or dropped at the limit on pending handshakes",
            metrics.0.clone(),
        );
        metrics
    }

    pub(super) fn counter(&self, action: OverLimit) -> Counter {
        self.0.get_or_create_owned(&[("action", action.label())])
    }
}
