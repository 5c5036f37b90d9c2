//! A node's open permits.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use libp2p_identity::PeerId;

use super::ConnectionPermit;
use crate::{lock::lock, rules::peers::Change};

#[derive(Default)]
pub(super) struct Registry {
    /// By peer, and then by serial number.
    permits: Mutex<BTreeMap<(PeerId, u64), Weak<ConnectionPermit>>>,
    next_serial: AtomicU64,
}

impl Registry {
    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn insert(&self, permit: &Arc<ConnectionPermit>) {
        lock(&self.permits).insert((permit.peer, permit.serial), Arc::downgrade(permit));
    }

    pub(super) fn remove(&self, permit: &ConnectionPermit) {
        lock(&self.permits).remove(&(permit.peer, permit.serial));
    }

    /// Collects the permits, so that none is dropped under the lock: its `Drop` takes that lock.
    pub(super) fn touched_by(&self, change: Change) -> Vec<Arc<ConnectionPermit>> {
        let permits = lock(&self.permits);
        let touched = match change {
            Change::Peer(peer) => permits.range((peer, 0)..=(peer, u64::MAX)),
            Change::Everyone => permits.range(..),
        };
        touched.filter_map(|(_, permit)| permit.upgrade()).collect()
    }
}
