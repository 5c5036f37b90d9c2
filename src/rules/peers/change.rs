//! Tells `admission` that the rules have changed.

use std::sync::{Arc, Mutex, Weak};

use libp2p_identity::PeerId;

use crate::lock::lock;

/// Whose rule may have changed.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    Peer(PeerId),
    Everyone,
}

/// A log line that has not been written yet. Logging may block, so it is done after enforcement.
#[must_use]
pub(crate) struct LogLine {
    write: Box<dyn FnOnce() + Send>,
    /// The peer, if the line says that one of its connections was closed.
    pub(crate) closed_peer: Option<PeerId>,
}

impl LogLine {
    pub(crate) fn new(write: impl FnOnce() + Send + 'static) -> Self {
        Self {
            write: Box::new(write),
            closed_peer: None,
        }
    }

    pub(crate) fn write(self) {
        (self.write)();
    }
}

pub(crate) trait Subscriber: Send + Sync {
    /// Runs on the thread that made the change, once the new rules are in force. It must not block.
    fn enforce(&self, change: Change) -> Vec<LogLine>;
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Weak<dyn Subscriber>>>);

impl Subscribers {
    pub(crate) fn add(&self, subscriber: Weak<dyn Subscriber>) {
        let mut subscribers = lock(&self.0);
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.push(subscriber);
    }

    pub(super) fn enforce(&self, change: Change) -> Vec<LogLine> {
        let subscribers: Vec<Arc<_>> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        let lines = subscribers
            .iter()
            .flat_map(|subscriber| subscriber.enforce(change));
        lines.collect()
    }
}
