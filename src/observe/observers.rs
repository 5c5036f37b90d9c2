//! Passes what happens to a node's connections on to the log, the metrics and the user's callbacks.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

#[cfg(feature = "metrics")]
use super::Metrics;
use super::{HandshakeEvent, log::Log};

type Callback = Arc<dyn Fn(&HandshakeEvent<'_>) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Observers {
    pub(super) log: Arc<Log>,
    callbacks: Arc<[Callback]>,
    #[cfg(feature = "metrics")]
    pub(crate) metrics: Arc<[Metrics]>,
}

impl Observers {
    pub(crate) fn add_callback(&mut self, callback: Callback) {
        self.callbacks = self.callbacks.iter().cloned().chain([callback]).collect();
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn add_metrics(&mut self, metrics: Metrics) {
        self.metrics = self.metrics.iter().cloned().chain([metrics]).collect();
    }

    pub(super) fn handshake_ended(&self, event: &HandshakeEvent<'_>) {
        self.log.handshake_ended(event);
        #[cfg(feature = "metrics")]
        for metrics in self.metrics.iter() {
            metrics.record(event);
        }
        for callback in self.callbacks.iter() {
            // A panic would end the connection's task without libp2p noticing.
            if catch_unwind(AssertUnwindSafe(|| callback(event))).is_err() {
                self.log.observer_panicked();
            }
        }
    }
}
