//! What earlier connections suggest about the next dial. A dial that can predict the protocol sends
//! its first handshake message at once, and saves a round trip. A hint never changes which protocol
//! is negotiated.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, Hash, RandomState},
};

use hashlink::LruCache;
use libp2p_identity::PeerId;

/// How many peers and addresses are remembered.
const CAPACITY: usize = 6144;

/// How many first contacts are remembered. A first contact is a dial to a peer that has no hint.
const MAX_FIRST_CONTACTS: usize = 32;
/// How many first contacts are needed before they are used to predict a new peer's protocol.
const MIN_FIRST_CONTACTS: usize = 4;

pub(crate) struct Hints {
    peers: LruCache<Key, Hint>,
    hasher: RandomState,
    /// The id that each recent first contact ran, the newest first.
    first_contacts: VecDeque<&'static str>,
}

/// A keyed hash of a peer id, or of an address that has none. A collision only causes a wrong
/// prediction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

/// The id that the next dial to a peer will probably end on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Likely {
    #[default]
    Unknown,
    Id(&'static str),
    /// Negotiate normally. The last prediction was wrong, and this peer may refuse the second
    /// connection that a wrong prediction needs.
    MustAsk,
}

#[derive(Clone, Copy, Default)]
struct Hint {
    likely: Likely,
    /// The peer's last connection went through a relay, so the next direct dial may be a hole
    /// punch, which cannot be repeated after a wrong prediction.
    was_relayed: bool,
    /// The peer hung up on this node's last QUIC connection before it sent anything. It may have a
    /// rule for this node, which QUIC cannot meet.
    refuses_quic: bool,
}

impl Default for Hints {
    fn default() -> Self {
        Self {
            peers: LruCache::new(CAPACITY),
            hasher: RandomState::new(),
            first_contacts: VecDeque::new(),
        }
    }
}

impl Hints {
    pub(crate) fn key(&self, peer_or_address: impl Hash) -> Key {
        Key(self.hasher.hash_one(peer_or_address))
    }

    /// The peer's own hint or, for a new peer, what most other new peers ran.
    pub(crate) fn likely(&self, key: Key) -> Likely {
        let own = self.get(key).likely;
        if own != Likely::Unknown {
            return own;
        }
        match self.usual_first_contact_id() {
            Some(id) => Likely::Id(id),
            None => Likely::Unknown,
        }
    }

    pub(crate) fn was_relayed(&self, key: Key) -> bool {
        self.get(key).was_relayed
    }

    /// Whether nothing is known of this peer's protocol.
    pub(crate) fn is_new_peer(&self, key: Key) -> bool {
        self.get(key).likely == Likely::Unknown
    }

    /// Records what the next dial to this peer should expect.
    pub(crate) fn expect(&mut self, key: Key, likely: Likely) {
        let mut hint = self.get(key);
        hint.likely = likely;
        self.peers.insert(key, hint);
    }

    /// Records whether an authenticated connection was relayed, whichever transport secured it.
    pub(crate) fn set_relayed(&mut self, peer: &PeerId, was_relayed: bool) {
        let key = self.key(peer);
        let mut hint = self.get(key);
        hint.was_relayed = was_relayed;
        self.peers.insert(key, hint);
    }

    pub(crate) fn refuses_quic(&self, peer: &PeerId) -> bool {
        self.get(self.key(peer)).refuses_quic
    }

    pub(crate) fn set_refuses_quic(&mut self, peer: &PeerId, refuses_quic: bool) {
        let key = self.key(peer);
        let mut hint = self.get(key);
        // Peers that accept QUIC would only push useful hints out.
        if hint.refuses_quic != refuses_quic {
            hint.refuses_quic = refuses_quic;
            self.peers.insert(key, hint);
        }
    }

    /// Records the id that a first contact used. Call it only for this node's own dials, or else
    /// anyone could steer the predictions by connecting often.
    pub(crate) fn count_first_contact(&mut self, id: &'static str) {
        self.first_contacts.truncate(MAX_FIRST_CONTACTS - 1);
        self.first_contacts.push_front(id);
    }

    /// The id that at least five in six of the recent first contacts ran, if there is one.
    fn usual_first_contact_id(&self) -> Option<&'static str> {
        let total = self.first_contacts.len();
        if total < MIN_FIRST_CONTACTS {
            return None;
        }
        self.first_contacts.iter().copied().find(|&id| {
            let count = self.first_contacts.iter().filter(|&&ran| ran == id).count();
            6 * count >= 5 * total
        })
    }

    fn get(&self, key: Key) -> Hint {
        self.peers.peek(&key).copied().unwrap_or_default()
    }
}
