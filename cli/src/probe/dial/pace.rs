//! Who may connect when.

use std::{
    collections::HashMap,
    hash::Hash,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
};

use libp2p::PeerId;
use tokio::sync::{OnceCell, Semaphore};

use super::link::Endpoint;
use crate::probe::attempt::Attempt;

/// A visit holds two handles on its socket, and a lookup asks two servers two questions.
const FILES_PER_SLOT: u64 = 4;
const RESERVED_FILES: u64 = 32;
const MAX_SLOTS: usize = 1 << 16;

pub struct Pace {
    pub concurrency: usize,
    slots: Semaphore,
    peers: Table<PeerId, tokio::sync::Mutex<()>>,
    sockets: Table<SocketAddr, tokio::sync::Mutex<()>>,
    visits: Table<Endpoint, OnceCell<Vec<Attempt>>>,
}

impl Pace {
    /// Raises the soft limit on open files, and settles for less where the hard one is in the way.
    pub fn new(wanted: usize) -> Self {
        let needed = RESERVED_FILES + FILES_PER_SLOT * wanted.min(MAX_SLOTS) as u64;
        let allowed = rlimit::increase_nofile_limit(needed).unwrap_or(needed);
        let slots = allowed.min(needed).saturating_sub(RESERVED_FILES) / FILES_PER_SLOT;
        let concurrency = slots.max(1) as usize;
        Self {
            concurrency,
            slots: Semaphore::new(concurrency),
            peers: Table::new(),
            sockets: Table::new(),
            visits: Table::new(),
        }
    }

    pub async fn in_slot<T>(&self, work: impl Future<Output = T>) -> T {
        let _slot = self.slots.acquire().await;
        work.await
    }

    /// Runs `visit` when no other is at that socket or that peer, and once for each endpoint.
    pub async fn visit(
        &self,
        endpoint: &Endpoint,
        peer: Option<PeerId>,
        visit: impl Future<Output = Vec<Attempt>>,
    ) -> Vec<Attempt> {
        let in_turn = async || {
            let _peer = match peer {
                Some(peer) => Some(self.peers.get(peer).lock_owned().await),
                None => None,
            };
            let _socket = self.sockets.get(endpoint.socket).lock_owned().await;
            self.in_slot(visit).await
        };
        let attempts = self.visits.get(endpoint.clone());
        attempts.get_or_init(in_turn).await.clone()
    }
}

struct Table<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K: Eq + Hash, V: Default> Table<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K) -> Arc<V> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.entry(key).or_default().clone()
    }
}
