//! Remembers identity signatures that verified. A peer that keeps its static key sends the same
//! one in every handshake.

use std::sync::{Mutex, MutexGuard};

use hashlink::LruCache;

use crate::{
    crypto::hash::{Hash, sha256},
    lock::lock,
};

/// The triples of identity key, static key and signature that verified most recently.
pub(crate) struct SignatureCache(Mutex<LruCache<Hash, ()>>);

impl Default for SignatureCache {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(Self::CAPACITY)))
    }
}

impl SignatureCache {
    pub(crate) const CAPACITY: usize = 3072;

    /// Whether the signature is valid. `verify` runs unless it has succeeded for this triple before.
    pub(crate) fn verifies(&self, triple: [&[u8]; 3], verify: impl FnOnce() -> bool) -> bool {
        // With their lengths, so that two ways to split the same bytes differ.
        let lengths = triple.map(|part| (part.len() as u64).to_be_bytes());
        let [key, static_key, signature] = triple;
        let digest = sha256(&[lengths.as_flattened(), key, static_key, signature]);
        if self.lock().get(&digest).is_some() {
            return true;
        }
        let is_valid = verify();
        if is_valid {
            self.lock().insert(digest, ());
        }
        is_valid
    }

    fn lock(&self) -> MutexGuard<'_, LruCache<Hash, ()>> {
        lock(&self.0)
    }
}
