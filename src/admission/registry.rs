//! A node's open tickets.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use libp2p_identity::PeerId;

use super::Ticket;
use crate::{lock::lock, peers::Change};

#[derive(Default)]
pub(super) struct Registry {
    /// By peer, and then by serial number.
    tickets: Mutex<BTreeMap<(PeerId, u64), Weak<Ticket>>>,
    next_serial: AtomicU64,
}

impl Registry {
    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn insert(&self, ticket: &Arc<Ticket>) {
        lock(&self.tickets).insert((ticket.peer, ticket.serial), Arc::downgrade(ticket));
    }

    pub(super) fn remove(&self, ticket: &Ticket) {
        lock(&self.tickets).remove(&(ticket.peer, ticket.serial));
    }

    /// Collects the tickets, so that none is dropped under the lock: its `Drop` takes that lock.
    pub(super) fn touched_by(&self, change: Change) -> Vec<Arc<Ticket>> {
        let tickets = lock(&self.tickets);
        let touched = match change {
            Change::Peer(peer) => tickets.range((peer, 0)..=(peer, u64::MAX)),
            Change::Everyone => tickets.range(..),
        };
        touched.filter_map(|(_, ticket)| ticket.upgrade()).collect()
    }
}
