//! What earlier handshakes suggest for the next dial. A hint only saves time.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
};

use hashlink::LruCache;
use libp2p_identity::PeerId;

use crate::protocol::CLASSICAL_ID;

const CAPACITY: usize = 6144;

/// How many first contacts are remembered, and how many it takes to go by them.
const RECENT_STRANGERS: usize = 32;
const ENOUGH_STRANGERS: usize = 8;

pub(crate) struct Hints {
    /// By a keyed hash of the peer id, which is a tenth of its size. A collision is a wrong guess.
    peers: LruCache<u64, Hint>,
    hasher: RandomState,
    /// Whether each of the last strangers that this node dialed ran hybrid.
    strangers: VecDeque<bool>,
}

#[derive(Clone, Copy, Default)]
struct Hint {
    last_id: Option<&'static str>,
    /// Its last connection went through a relay, so the next direct dial may be punching a hole.
    was_relayed: bool,
}

impl Default for Hints {
    fn default() -> Self {
        Self {
            peers: LruCache::new(CAPACITY),
            hasher: RandomState::new(),
            strangers: VecDeque::new(),
        }
    }
}

impl Hints {
    /// The id that a dial is likely to end on. For a stranger that is never a hybrid one.
    pub(crate) fn likely_id(&self, peer: Option<&PeerId>) -> Option<&'static str> {
        let hybrid = self
            .strangers
            .iter()
            .filter(|&&is_hybrid| is_hybrid)
            .count();
        let count = self.strangers.len();
        let nearly_all_classical = count >= ENOUGH_STRANGERS && 6 * hybrid <= count;
        (self.of(peer).last_id).or(nearly_all_classical.then_some(CLASSICAL_ID))
    }

    pub(crate) fn was_relayed(&self, peer: Option<&PeerId>) -> bool {
        self.of(peer).was_relayed
    }

    pub(crate) fn is_stranger(&self, peer: Option<&PeerId>) -> bool {
        self.of(peer).last_id.is_none()
    }

    /// After an authenticated handshake.
    pub(crate) fn learn(&mut self, peer: &PeerId, id: &'static str, was_relayed: bool) {
        let hint = Hint {
            last_id: Some(id),
            was_relayed,
        };
        self.peers.insert(self.hasher.hash_one(peer), hint);
    }

    /// After an authenticated connection through a relay, whichever transport secured it.
    pub(crate) fn learn_relayed(&mut self, peer: &PeerId) {
        let hint = Hint {
            was_relayed: true,
            ..self.of(Some(peer))
        };
        self.peers.insert(self.hasher.hash_one(peer), hint);
    }

    /// After a first contact that this node chose. Those who dial in could steer the count.
    pub(crate) fn count_stranger(&mut self, id: &str) {
        self.strangers.truncate(RECENT_STRANGERS - 1);
        self.strangers.push_front(id != CLASSICAL_ID);
    }

    fn of(&self, peer: Option<&PeerId>) -> Hint {
        let hint = peer.and_then(|peer| self.peers.peek(&self.hasher.hash_one(peer)));
        hint.copied().unwrap_or_default()
    }
}
