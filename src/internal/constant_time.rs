//! Handshakes whose secrets are marked for Valgrind. Only `.ci/steps/constant-time` compiles this,
//! and it is no part of the API.
//!
//! All entropy is marked as secret, and Valgrind treats whatever comes from it as secret too.
//! `crypto::marked` has the places where the protocol makes a value public.

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::Endpoint;
use libp2p_identity::Keypair;

pub use crate::crypto::marked::{MARK, PUBLIC, SECRET};
use crate::{
    Config, Error, Output, Policy,
    crypto::{self, Entropy, SystemEntropy, marked::mark},
    upgrade::upgrade,
};

/// One side of a handshake, with a new static key.
pub async fn handshake<T: AsyncRead + AsyncWrite + Unpin>(
    socket: T,
    role: Endpoint,
    id: &'static str,
) -> Result<Output<T>, Error> {
    // libp2p's identity key is not this crate's to check.
    let identity = Keypair::ed25519_from_bytes([role as u8; 32]).expect("any seed is a key");
    let config = Config::from_entropy(&identity, &mut SecretEntropy)?;
    // With `/noise` first in both lists, running it is not a downgrade.
    let config = config.with_policy(Policy::AcceptHybrid);
    let (_peer, output) = upgrade(config, socket, role, id, SecretEntropy).await?;
    Ok(output)
}

/// Gives the X25519 keys, the ML-KEM seed and the ML-KEM message.
struct SecretEntropy;

impl Entropy for SecretEntropy {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), crypto::Error> {
        SystemEntropy.fill(bytes)?;
        mark(bytes, SECRET);
        Ok(())
    }
}
