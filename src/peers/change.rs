//! Tells `admission` that the rules have changed.

use std::sync::{Arc, Mutex, Weak};

use libp2p_identity::PeerId;

use super::rules::Rules;
use crate::lock::lock;

pub(crate) struct Change {
    /// The peers whose own rule has changed.
    pub(crate) peers: Vec<PeerId>,
    pub(crate) is_default_changed: bool,
}

impl Change {
    pub(super) fn of_peer(peer: PeerId) -> Self {
        Self {
            peers: vec![peer],
            is_default_changed: false,
        }
    }

    pub(super) fn of_default() -> Self {
        Self {
            peers: Vec::new(),
            is_default_changed: true,
        }
    }

    pub(super) fn between(old: &Rules, new: &Rules) -> Self {
        Self {
            peers: old.changed_peers(new),
            is_default_changed: old.default != new.default,
        }
    }
}

/// A line that is not yet logged. The log may stall, so it waits until nothing else has to.
#[must_use]
pub(crate) struct LogLine(Box<dyn FnOnce() + Send>);

impl LogLine {
    pub(crate) fn new(write: impl FnOnce() + Send + 'static) -> Self {
        Self(Box::new(write))
    }

    pub(crate) fn write(self) {
        self.0();
    }
}

pub(crate) trait Subscriber: Send + Sync {
    /// Runs on the thread that made the change, once the new rules are in force. It must not block.
    fn enforce(&self, change: &Change) -> Vec<LogLine>;
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Weak<dyn Subscriber>>>);

impl Subscribers {
    pub(crate) fn add(&self, subscriber: Weak<dyn Subscriber>) {
        let mut subscribers = lock(&self.0);
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.push(subscriber);
    }

    pub(super) fn enforce(&self, change: &Change) -> Vec<LogLine> {
        let subscribers: Vec<Arc<_>> = lock(&self.0).iter().filter_map(Weak::upgrade).collect();
        let lines = subscribers
            .iter()
            .flat_map(|subscriber| subscriber.enforce(change));
        lines.collect()
    }
}
