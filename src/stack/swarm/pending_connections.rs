//! What a stack's transport and its behaviour share.
//!
//! libp2p tells a transport no `ConnectionId`, so a connection's permit is found by its peer and
//! its addresses.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use super::version::{PeerId, core::ConnectedPoint};
use crate::{lock::lock, rules::admission::ConnectionPermit};

type Key = (PeerId, ConnectedPoint);

pub(super) struct PendingConnections {
    /// The stack has rules or `RequireHybrid`, so no connection may bypass it.
    pub(super) is_exclusive: bool,
    pub(super) is_behaviour_polled: AtomicBool,
    /// The connections that the guard has let through, and that the swarm has not begun to use.
    entries: Mutex<HashMap<Key, Vec<Arc<ConnectionPermit>>>>,
}

impl PendingConnections {
    pub(super) fn new(is_exclusive: bool) -> Arc<Self> {
        Arc::new(Self {
            is_exclusive,
            is_behaviour_polled: AtomicBool::new(false),
            entries: Mutex::default(),
        })
    }

    pub(super) fn enter(self: Arc<Self>, key: Key, permit: Arc<ConnectionPermit>) -> Entry {
        lock(&self.entries)
            .entry(key.clone())
            .or_default()
            .push(permit.clone());
        Entry {
            pending: self,
            key,
            permit,
        }
    }

    pub(super) fn find(&self, key: &Key) -> Vec<Arc<ConnectionPermit>> {
        lock(&self.entries).get(key).cloned().unwrap_or_default()
    }
}

/// Removes its permit from the pending connections when it is dropped.
pub(super) struct Entry {
    pending: Arc<PendingConnections>,
    key: Key,
    permit: Arc<ConnectionPermit>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut entries = lock(&self.pending.entries);
        let mut permits = entries.remove(&self.key).unwrap_or_default();
        permits.retain(|permit| !Arc::ptr_eq(permit, &self.permit));
        if !permits.is_empty() {
            entries.insert(self.key.clone(), permits);
        }
    }
}
