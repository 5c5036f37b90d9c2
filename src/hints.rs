//! What earlier handshakes suggest for the next dial. A hint never picks the protocol.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, Hash, RandomState},
};

use hashlink::LruCache;
use libp2p_identity::PeerId;

const CAPACITY: usize = 6144;

/// How many first contacts are remembered, and how many it takes to go by them.
const RECENT_STRANGERS: usize = 32;
const ENOUGH_STRANGERS: usize = 4;

pub(crate) struct Hints {
    peers: LruCache<Key, Hint>,
    hasher: RandomState,
    /// The id that each of the last strangers that this node dialed ran.
    strangers: VecDeque<&'static str>,
}

/// A keyed hash of a peer id, or of an address that has none. A collision is a wrong guess.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

/// The id that a dial will end on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Likely {
    #[default]
    Unknown,
    Id(&'static str),
    /// The last guess was wrong, and the peer may never take the second dial that one needs.
    MustAsk,
}

#[derive(Clone, Copy, Default)]
struct Hint {
    likely: Likely,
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
    pub(crate) fn key(&self, peer_or_address: impl Hash) -> Key {
        Key(self.hasher.hash_one(peer_or_address))
    }

    pub(crate) fn likely(&self, key: Key) -> Likely {
        match self.of(key).likely {
            Likely::Unknown => self.id_of_the_crowd().map_or(Likely::Unknown, Likely::Id),
            likely => likely,
        }
    }

    pub(crate) fn was_relayed(&self, key: Key) -> bool {
        self.of(key).was_relayed
    }

    pub(crate) fn is_stranger(&self, key: Key) -> bool {
        self.of(key).likely == Likely::Unknown
    }

    pub(crate) fn expect(&mut self, key: Key, likely: Likely) {
        let hint = self.of(key);
        self.peers.insert(key, Hint { likely, ..hint });
    }

    /// After an authenticated connection, whichever transport secured it.
    pub(crate) fn set_relayed(&mut self, peer: &PeerId, was_relayed: bool) {
        let key = self.key(peer);
        let likely = self.of(key).likely;
        let hint = Hint {
            likely,
            was_relayed,
        };
        self.peers.insert(key, hint);
    }

    /// After a first contact that this node chose. Those who dial in could steer the count.
    pub(crate) fn count_stranger(&mut self, id: &'static str) {
        self.strangers.truncate(RECENT_STRANGERS - 1);
        self.strangers.push_front(id);
    }

    /// The id that five in six of the recent strangers ran.
    fn id_of_the_crowd(&self) -> Option<&'static str> {
        let all = self.strangers.len();
        let count = |id: &str| self.strangers.iter().filter(|&&ran| ran == id).count();
        (self.strangers.iter().copied())
            .find(|id| all >= ENOUGH_STRANGERS && 6 * count(id) >= 5 * all)
    }

    fn of(&self, key: Key) -> Hint {
        self.peers.peek(&key).copied().unwrap_or_default()
    }
}
