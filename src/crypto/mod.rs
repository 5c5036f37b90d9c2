//! The cryptographic primitives. No other module names a crypto crate, and this one imports nothing
//! from libp2p or from the rest of this crate.

// Test builds hold both back ends, so that one can be run against the other.
#[cfg(any(
    all(test, not(portable_tests)),
    all(feature = "aws-lc-rs", not(target_arch = "wasm32"))
))]
pub(crate) mod aws_lc;
#[cfg(feature = "ml-dsa")]
#[cfg_attr(
    not(feature = "_tool"),
    allow(dead_code, reason = "some of it serves only the tool")
)]
pub(crate) mod dsa;
mod entropy;
mod error;
pub(crate) mod hash;
pub(crate) mod kem;
#[cfg(constant_time)]
pub(crate) mod marked;
#[cfg(any(test, not(feature = "aws-lc-rs"), target_arch = "wasm32"))]
pub(crate) mod pure_rust;
mod rng;

use zeroize::Zeroizing;

#[cfg(all(feature = "aws-lc-rs", not(target_arch = "wasm32")))]
use self::aws_lc::AwsLc as Library;
#[cfg(any(test, fuzzing))]
pub(crate) use self::entropy::FixedEntropy;
#[cfg(any(not(feature = "aws-lc-rs"), target_arch = "wasm32"))]
use self::pure_rust::PureRust as Library;
pub(crate) use self::{
    entropy::{Entropy, SystemEntropy},
    error::Error,
};

#[cfg(not(constant_time))]
pub(crate) type SelectedBackend = Library;
#[cfg(constant_time)]
pub(crate) type SelectedBackend = marked::Marked<Library>;

pub(crate) const DH_LEN: usize = 32;
pub(crate) const TAG_LEN: usize = 16;

/// A key or a shared secret, wiped on drop.
pub(crate) type Secret = Zeroizing<[u8; 32]>;
pub(crate) type DhPublicKey = [u8; DH_LEN];
pub(crate) type Nonce = [u8; 12];
pub(crate) type Tag = [u8; TAG_LEN];

/// One library's X25519, ChaCha20-Poly1305, SHA-256, HKDF and Ed25519 verification.
///
/// Each key type must keep its secret behind a pointer. Keys move from state to state inside a
/// future on the heap, and moving a secret itself would leave a copy that no `Drop` wipes.
pub(crate) trait Backend {
    type DhKeypair: DhKeypair;
    type AeadKey: AeadKey;

    /// The SHA-256 of the parts, joined.
    fn sha256(parts: &[&[u8]]) -> hash::Hash;

    /// Noise §4.3 `HKDF` with two outputs: RFC 5869, with the chaining key as salt and no info.
    fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error>;

    /// libp2p could do this too, but the back end can be faster. Most identities are Ed25519, and
    /// the two peers' verifications are a quarter of a handshake's time.
    fn verify_ed25519(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool;
}

/// An X25519 key pair, wiped on drop.
pub(crate) trait DhKeypair: Sized {
    fn from_secret(secret: &Secret) -> Result<Self, Error>;

    fn public(&self) -> &DhPublicKey;

    /// Fails when the result is all zero (RFC 7748 §6.1).
    fn agree(&self, remote: &DhPublicKey) -> Result<Secret, Error>;

    fn generate(entropy: &mut impl Entropy) -> Result<Self, Error> {
        Self::from_secret(&entropy.draw()?)
    }
}

/// A ChaCha20-Poly1305 key, wiped on drop. Both directions work in place.
pub(crate) trait AeadKey: Sized {
    fn new(key: &Secret) -> Result<Self, Error>;

    fn seal(&self, nonce: Nonce, ad: &[u8], text: &mut [u8]) -> Result<Tag, Error>;

    /// After an error, `text` holds nothing of use.
    fn open(&self, nonce: Nonce, ad: &[u8], text: &mut [u8], tag: &Tag) -> Result<(), BadTag>;
}

#[derive(Debug)]
pub(crate) struct BadTag;
