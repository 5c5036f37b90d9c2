//! SHA-256 outside the handshake, for fingerprints and digests.

use super::{Backend, SelectedBackend};

pub(crate) type Hash = [u8; 32];

pub(crate) fn sha256(parts: &[&[u8]]) -> Hash {
    SelectedBackend::sha256(parts)
}
