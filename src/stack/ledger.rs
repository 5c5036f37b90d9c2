//! Where a guard leaves each connection's ticket, for the behaviour of its own swarm.
//!
//! libp2p tells a transport no `ConnectionId`, so an entry is found by its peer and its addresses.

use std::{
    cell::RefCell,
    collections::HashMap,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use super::libp2p::{
    PeerId,
    core::{ConnectedPoint, Multiaddr, transport::ListenerId},
};
use crate::{admission::Ticket, lock::lock};

thread_local! {
    /// The behaviour on this thread that has last asked for its swarm's ledgers.
    static DISCOVERY: RefCell<Option<Discovery>> = const { RefCell::new(None) };
}

struct Discovery {
    token: ListenerId,
    ledgers: Weak<Mutex<Vec<Arc<Ledger>>>>,
}

/// A number above all that were drawn before.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A connection that has begun, as the guard sees it.
pub(super) struct Attempt {
    pub(super) serial: u64,
    pub(super) point: ConnectedPoint,
}

impl Attempt {
    pub(super) fn new(point: ConnectedPoint) -> Self {
        Self {
            serial: next_serial(),
            point,
        }
    }
}

/// The peer, and its address if it dialed in.
type Key = (PeerId, Option<Multiaddr>);

fn key(peer: PeerId, point: &ConnectedPoint) -> Key {
    let address = point.is_listener().then(|| point.get_remote_address());
    (peer, address.cloned())
}

struct Entry {
    attempt: Attempt,
    ticket: Arc<Ticket>,
}

/// The connections that one guard has let through, and that the swarm has not begun to use.
#[derive(Default)]
pub(super) struct Ledger(Mutex<HashMap<Key, Vec<Entry>>>);

impl Ledger {
    pub(super) fn insert(
        self: Arc<Self>,
        peer: PeerId,
        attempt: Attempt,
        ticket: Arc<Ticket>,
    ) -> EntryHandle {
        let key = key(peer, &attempt.point);
        let serial = attempt.serial;
        let entry = Entry { attempt, ticket };
        lock(&self.0).entry(key.clone()).or_default().push(entry);
        EntryHandle {
            ledger: self,
            key,
            serial,
        }
    }

    /// If `id` is the token of a discovery, adds this ledger to its `Ledgers` and returns `true`.
    pub(super) fn answer_discovery(self: &Arc<Self>, id: ListenerId) -> bool {
        let ledgers = DISCOVERY.with_borrow(|discovery| match discovery {
            Some(discovery) if discovery.token == id => discovery.ledgers.upgrade(),
            _ => None,
        });
        let Some(ledgers) = ledgers else {
            return false;
        };
        lock(&ledgers).push(self.clone());
        true
    }
}

/// Takes its entry out of the ledger when it is dropped.
pub(super) struct EntryHandle {
    ledger: Arc<Ledger>,
    key: Key,
    serial: u64,
}

impl Drop for EntryHandle {
    fn drop(&mut self) {
        let mut entries = lock(&self.ledger.0);
        let Some(mut of_key) = entries.remove(&self.key) else {
            return;
        };
        of_key.retain(|entry| entry.attempt.serial != self.serial);
        if !of_key.is_empty() {
            entries.insert(self.key.clone(), of_key);
        }
    }
}

/// The ledgers of one swarm's outermost guards.
#[derive(Default)]
pub(super) struct Ledgers(Arc<Mutex<Vec<Arc<Ledger>>>>);

impl Ledgers {
    /// Returns a token: the id of a listener that does not exist. When the swarm is asked to remove
    /// that listener, the call passes through its own guards and no other swarm's, and they answer.
    pub(super) fn start_discovery(&self) -> ListenerId {
        let token = ListenerId::next();
        let ledgers = Arc::downgrade(&self.0);
        DISCOVERY.set(Some(Discovery { token, ledgers }));
        token
    }

    /// The tickets of those entries for `peer` that `is_match` picks.
    pub(super) fn find(
        &self,
        peer: PeerId,
        point: &ConnectedPoint,
        is_match: impl Fn(&Attempt) -> bool,
    ) -> Vec<Arc<Ticket>> {
        let key = key(peer, point);
        let mut tickets = Vec::new();
        for ledger in lock(&self.0).iter() {
            for entry in lock(&ledger.0).get(&key).into_iter().flatten() {
                if is_match(&entry.attempt) {
                    tickets.push(entry.ticket.clone());
                }
            }
        }
        tickets
    }
}
