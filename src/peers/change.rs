//! Tells `admission` that the rules have changed.

use std::{
    any::Any,
    sync::{Arc, Mutex, MutexGuard, Weak},
};

use libp2p_identity::PeerId;

use super::{KnownPeers, rules::Rules};
use crate::lock::lock;

pub(crate) struct Change {
    /// The peers whose own rule has changed.
    pub(crate) peers: Vec<PeerId>,
    pub(crate) is_default_changed: bool,
    /// Whether all the rules were replaced at once.
    pub(crate) is_reload: bool,
}

impl Change {
    pub(super) fn of_peer(peer: PeerId) -> Self {
        Self {
            peers: vec![peer],
            is_default_changed: false,
            is_reload: false,
        }
    }

    pub(super) fn of_default() -> Self {
        Self {
            peers: Vec::new(),
            is_default_changed: true,
            is_reload: false,
        }
    }

    pub(super) fn between(old: &Rules, new: &Rules) -> Self {
        Self {
            peers: old.changed_peers(new),
            is_default_changed: old.default != new.default,
            is_reload: true,
        }
    }
}

pub(crate) trait Subscriber: Any + Send + Sync {
    /// Runs on the thread that made the change, once the new rules are in force.
    fn on_change(&self, rules: &KnownPeers, change: &Change);
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Weak<dyn Subscriber>>>);

impl Subscribers {
    /// Returns the subscriber that `is_wanted` picks. If there is none, subscribes a `new` one.
    pub(crate) fn find_or_add<S: Subscriber>(
        &self,
        is_wanted: impl Fn(&S) -> bool,
        new: impl FnOnce() -> S,
    ) -> Arc<S> {
        let mut subscribers = self.lock();
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        for subscriber in subscribers.iter().filter_map(Weak::upgrade) {
            let subscriber: Arc<dyn Any + Send + Sync> = subscriber;
            if let Ok(subscriber) = subscriber.downcast::<S>()
                && is_wanted(&subscriber)
            {
                return subscriber;
            }
        }
        let subscriber = Arc::new(new());
        subscribers.push(Arc::<S>::downgrade(&subscriber));
        subscriber
    }

    pub(super) fn announce(&self, rules: &KnownPeers, change: &Change) {
        let subscribers: Vec<_> = self.lock().iter().filter_map(Weak::upgrade).collect();
        for subscriber in subscribers {
            subscriber.on_change(rules, change);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Weak<dyn Subscriber>>> {
        lock(&self.0)
    }
}
