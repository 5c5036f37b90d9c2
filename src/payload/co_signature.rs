//! The co-signature: an ML-DSA-65 signature over this one handshake, beside the classical proof
//! of identity. It is this project's own, experimental extension.

use libp2p_core::Endpoint;

use super::{Extensions, LocalIdentity, VerifiedPeer};
use crate::{
    crypto::{Error, SelectedBackend, dsa::Dsa, hash::Hash},
    key::{MlDsaKey, fingerprint_of},
    noise::Protocol,
    security::{CoSignature, Negotiated},
};

/// The message that is co-signed. The hash ties the signature to this handshake, and the role ties
/// it to one end, so that it cannot be reflected.
pub(crate) fn signed_bytes(signer: Endpoint, payload_hash: &Hash, identity_key: &[u8]) -> Vec<u8> {
    let role = match signer {
        Endpoint::Dialer => 0,
        Endpoint::Listener => 1,
    };
    [
        &b"noise-libp2p-ml-dsa-65:"[..],
        &[role],
        payload_hash,
        identity_key,
    ]
    .concat()
}

/// The extension field: the public key, then the signature. It is empty in `/noise`, where a
/// co-signature would prove nothing.
pub(crate) fn sign(
    key: &MlDsaKey,
    identity: &LocalIdentity,
    negotiated: Negotiated,
    payload_hash: &Hash,
) -> Result<Vec<u8>, Error> {
    if negotiated.protocol != Protocol::Hybrid {
        return Ok(Vec::new());
    }
    let signed = signed_bytes(negotiated.role, payload_hash, &identity.encoded_key);
    Ok([&key.public()[..], &key.sign(&signed)?].concat())
}

/// Checks the peer's co-signature, if there is one. Whether that is enough is decided later.
///
/// A co-signature in `/noise` counts as absent, because whoever breaks X25519 can take that channel
/// over.
pub(crate) fn verify(
    peer: &VerifiedPeer,
    extensions: &Extensions,
    negotiated: Negotiated,
) -> CoSignature {
    let field = &extensions.co_signature;
    if field.is_empty() || negotiated.protocol != Protocol::Hybrid {
        return CoSignature::Absent;
    }
    let Some((key, signature)) = field.split_first_chunk() else {
        return CoSignature::Invalid;
    };
    let Ok(signature) = signature.try_into() else {
        return CoSignature::Invalid;
    };
    let their_role = !negotiated.role;
    let signed = signed_bytes(their_role, peer.payload_hash(), &peer.encoded_key);
    if SelectedBackend::verify(key, &signed, signature) {
        CoSignature::By(fingerprint_of(key))
    } else {
        CoSignature::Invalid
    }
}
