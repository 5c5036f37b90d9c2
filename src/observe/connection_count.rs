//! Counts open connections.

#[cfg(feature = "metrics")]
use prometheus_client::metrics::gauge::Gauge;

use super::Observers;
use crate::security::SecuredBy;

/// Counts one connection in the metrics, until it is dropped.
pub(crate) struct ConnectionCount {
    #[cfg(feature = "metrics")]
    gauges: Box<[Gauge]>,
}

impl ConnectionCount {
    #[cfg(not(feature = "metrics"))]
    pub(crate) fn new(_: &Observers, _: SecuredBy, _is_pinned: bool) -> Self {
        Self {}
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn new(observers: &Observers, secured_by: SecuredBy, is_pinned: bool) -> Self {
        let protocol = secured_by.security().map(|security| security.protocol());
        let metrics = observers.metrics.iter();
        Self::in_gauges(
            metrics
                .map(|it| it.connections(protocol, is_pinned))
                .collect(),
        )
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn in_gauges(gauges: Box<[Gauge]>) -> Self {
        for gauge in &gauges {
            gauge.inc();
        }
        Self { gauges }
    }
}

#[cfg(feature = "metrics")]
impl Drop for ConnectionCount {
    fn drop(&mut self) {
        for gauge in &self.gauges {
            gauge.dec();
        }
    }
}
