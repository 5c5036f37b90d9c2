//! Ties a Noise static key to a libp2p identity: ours by signing, the peer's by verifying.

use std::{any::Any, sync::Arc};

use libp2p_identity::{KeyType, Keypair, PeerId, PublicKey};

use super::{Extensions, Payload, SignatureCache, rsa};
use crate::{
    crypto::{Backend, DhPublicKey, SelectedBackend, hash::Hash},
    error::Error,
    noise::Claim,
};

fn signed_bytes(static_key: &DhPublicKey) -> Vec<u8> {
    [b"noise-libp2p-static-key:".as_slice(), static_key].concat()
}

/// Ed25519 goes to the back end, which can be faster than libp2p. libp2p checks the other types.
fn is_valid_signature(key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
    match key.clone().try_into_ed25519() {
        Ok(key) => SelectedBackend::verify_ed25519(&key.to_bytes(), message, signature),
        Err(_) => key.verify(message, signature),
    }
}

type Sign = dyn FnOnce(&[u8]) -> Result<Vec<u8>, String>;

/// This node's identity key, from whichever version of libp2p.
pub(crate) struct Signer {
    pub(crate) public: PublicKey,
    /// The `Keypair` of either version, which the QUIC of a stack needs.
    pub(crate) keypair: Arc<dyn Any + Send + Sync>,
    pub(crate) sign: Box<Sign>,
}

impl From<&Keypair> for Signer {
    fn from(keypair: &Keypair) -> Self {
        let keypair = Arc::new(keypair.clone());
        Self {
            public: keypair.public(),
            keypair: keypair.clone(),
            sign: Box::new(move |message| keypair.sign(message).map_err(|e| e.to_string())),
        }
    }
}

/// This node's identity, with the only signature that it makes: the one over the static key.
pub(crate) struct LocalIdentity {
    pub(crate) id: PeerId,
    #[allow(dead_code, reason = "only the QUIC of a stack reads it")]
    pub(crate) keypair: Arc<dyn Any + Send + Sync>,
    pub(super) encoded_key: Vec<u8>,
    pub(super) static_key_signature: Vec<u8>,
}

impl LocalIdentity {
    pub(crate) fn new(signer: impl Into<Signer>, static_key: &DhPublicKey) -> Result<Self, Error> {
        let signer = signer.into();
        let signature = (signer.sign)(&signed_bytes(static_key));
        Ok(Self {
            id: signer.public.to_peer_id(),
            keypair: signer.keypair,
            encoded_key: signer.public.encode_protobuf(),
            static_key_signature: signature.map_err(Error::local("sign with its identity key"))?,
        })
    }
}

/// A peer whose identity key signed the static key that it used. Only `verify` makes one.
pub(crate) struct VerifiedPeer {
    key: PublicKey,
    /// The identity key in the bytes that the peer sent, which the co-signature covers.
    #[cfg(feature = "ml-dsa")]
    pub(super) encoded_key: Vec<u8>,
    id: PeerId,
    payload_hash: Hash,
}

impl VerifiedPeer {
    /// Decodes the payload and checks the identity signature. The extensions are returned
    /// separately so that the caller can drop them early: once decoded, they can take twelve times
    /// the bytes that were sent.
    pub(crate) fn verify(
        claim: &Claim<'_>,
        cache: &SignatureCache,
    ) -> Result<(Self, Extensions), Error> {
        let invalid = |reason: String| Error::InvalidPayload { reason };
        let payload = Payload::read(claim.payload).map_err(|cause| invalid(cause.to_string()))?;
        // libp2p would read an empty key as an RSA key, and blame that.
        if payload.identity_key.is_empty() {
            return Err(invalid("it has no identity key".into()));
        }
        let key = PublicKey::try_decode_protobuf(&payload.identity_key)?;
        let static_key = &claim.static_key;
        let signature = &payload.identity_sig;
        let is_valid = cache.verifies([&payload.identity_key, static_key, signature], || {
            is_valid_signature(&key, &signed_bytes(static_key), signature)
        });
        if !is_valid {
            if key.key_type() == KeyType::RSA {
                rsa::check_size(&payload.identity_key)?;
            }
            return Err(Error::BadSignature);
        }
        let peer = Self {
            id: key.to_peer_id(),
            key,
            #[cfg(feature = "ml-dsa")]
            encoded_key: payload.identity_key,
            payload_hash: claim.payload_hash,
        };
        Ok((peer, payload.extensions.unwrap_or_default()))
    }

    pub(crate) fn id(&self) -> PeerId {
        self.id
    }

    /// The handshake hash that the peer's payload was encrypted under.
    pub(crate) fn payload_hash(&self) -> &Hash {
        &self.payload_hash
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        is_valid_signature(&self.key, message, signature)
    }
}
