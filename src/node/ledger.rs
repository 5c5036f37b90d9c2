//! Where a guard leaves each connection's security, for the behaviour of its own swarm.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use super::libp2p::{
    PeerId,
    core::{ConnectedPoint, Multiaddr, transport::ListenerId},
};
use crate::security::Security;

thread_local! {
    static INTRODUCTION: RefCell<Option<(ListenerId, Weak<Found>)>> = const { RefCell::new(None) };
    static SWARM_IS_DIALING: Cell<bool> = const { Cell::new(false) };
}

/// A number above all that were drawn before.
pub(super) fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Set from the start of `Swarm::dial` until a behaviour is next polled on this thread.
pub(super) fn set_swarm_is_dialing(is_dialing: bool) {
    SWARM_IS_DIALING.try_with(|cell| cell.set(is_dialing)).ok();
}

/// A connection that has begun, as the guard sees it.
pub(super) struct Attempt {
    pub(super) serial: u64,
    pub(super) point: ConnectedPoint,
    /// Whether the swarm cannot have made the dial itself, so that a resolver stands before it.
    pub(super) is_indirect: bool,
}

impl Attempt {
    pub(super) fn new(point: ConnectedPoint) -> Self {
        Self {
            serial: next_serial(),
            point,
            is_indirect: !SWARM_IS_DIALING.get(),
        }
    }
}

/// The peer, and its address if it dialed in.
type Key = (PeerId, Option<Multiaddr>);

fn key(peer: PeerId, point: &ConnectedPoint) -> Key {
    let address = point.is_listener().then(|| point.get_remote_address());
    (peer, address.cloned())
}

type Entries = HashMap<Key, BTreeMap<u64, (Attempt, Option<Security>)>>;

/// The connections that one guard has let through, and that the swarm has not begun to use.
#[derive(Default)]
pub(super) struct Ledger(Mutex<Entries>);

impl Ledger {
    pub(super) fn post(
        self: Arc<Self>,
        peer: PeerId,
        attempt: Attempt,
        security: Option<Security>,
    ) -> Posting {
        let (key, serial) = (key(peer, &attempt.point), attempt.serial);
        (lock(&self.0).entry(key.clone()).or_default()).insert(serial, (attempt, security));
        Posting {
            ledger: self,
            key,
            serial,
        }
    }

    /// Joins the `Ledgers` that `id` stands for. `false` if it is the id of a real listener.
    pub(super) fn answer_introduction(self: &Arc<Self>, id: ListenerId) -> bool {
        let found = INTRODUCTION.with_borrow(|introduction| match introduction {
            Some((token, found)) if *token == id => found.upgrade(),
            _ => None,
        });
        found.map(|found| lock(&found).push(self.clone())).is_some()
    }
}

/// Takes its entry out of the ledger when it is dropped.
pub(super) struct Posting {
    ledger: Arc<Ledger>,
    key: Key,
    serial: u64,
}

impl Drop for Posting {
    fn drop(&mut self) {
        let mut entries = lock(&self.ledger.0);
        if let Some(of_key) = entries.get_mut(&self.key) {
            of_key.remove(&self.serial);
            if of_key.is_empty() {
                entries.remove(&self.key);
            }
        }
    }
}

type Found = Mutex<Vec<Arc<Ledger>>>;

/// The ledgers of one swarm's outermost guards.
#[derive(Default)]
pub(super) struct Ledgers(Arc<Found>);

impl Ledgers {
    /// Returns an id that no listener has, for the swarm to remove at once. That call goes through
    /// all the transports of this swarm and of no other, and does nothing else.
    pub(super) fn introduce(&self) -> ListenerId {
        let token = ListenerId::next();
        INTRODUCTION.set(Some((token, Arc::downgrade(&self.0))));
        token
    }

    /// Each security among the entries of `peer` that `may_be_own` picks, once.
    pub(super) fn find(
        &self,
        peer: PeerId,
        point: &ConnectedPoint,
        may_be_own: impl Fn(&Attempt) -> bool,
    ) -> Vec<Option<Security>> {
        let (key, mut found) = (key(peer, point), Vec::new());
        for ledger in lock(&self.0).iter() {
            let entries = lock(&ledger.0);
            for (attempt, security) in entries.get(&key).into_iter().flat_map(BTreeMap::values) {
                if !found.contains(security) && may_be_own(attempt) {
                    found.push(*security);
                }
            }
        }
        found
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
