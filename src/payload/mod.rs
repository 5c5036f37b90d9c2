//! What messages B and C carry: the protobuf, and a file for each thing that it proves.

pub(crate) mod certhashes;
#[cfg(feature = "ml-dsa")]
pub(crate) mod co_signature;
/// A build without ML-DSA skips the field.
#[cfg(not(feature = "ml-dsa"))]
pub(crate) mod co_signature {
    use super::{Extensions, VerifiedPeer};
    use crate::{protocol::Negotiated, security::CoSignature};

    pub(crate) fn verify(_: &VerifiedPeer, _: &Extensions, _: Negotiated) -> CoSignature {
        CoSignature::Absent
    }
}
mod identity;
pub(crate) mod muxers;
mod protobuf;
pub(crate) mod protocol_list;
mod rsa;
mod signature_cache;

use libp2p_core::Endpoint;
use prost::Message;

pub(crate) use self::{
    identity::{LocalIdentity, Signer, VerifiedPeer},
    protobuf::{Extensions, Payload},
    rsa::SigningBudget,
    signature_cache::SignatureCache,
};

/// The payload of message B, which goes to anyone who asks.
pub(crate) fn of_listener(identity: &LocalIdentity, extensions: Extensions) -> Vec<u8> {
    Payload {
        identity_key: identity.encoded_key.clone(),
        identity_sig: identity.static_key_signature.clone(),
        extensions: (extensions != Extensions::default()).then_some(extensions),
    }
    .encode_to_vec()
}

/// The payload of message C. The dialer shows its identity only to a listener it has verified.
pub(crate) fn of_dialer(
    identity: &LocalIdentity,
    _to: &VerifiedPeer,
    extensions: Extensions,
) -> Vec<u8> {
    of_listener(identity, extensions)
}

pub(crate) fn encode_ids(ids: &[impl AsRef<str>]) -> Vec<Vec<u8>> {
    ids.iter().map(|id| id.as_ref().into()).collect()
}

/// The place in `ours` of the first of the dialer's ids that the listener has too.
fn first_in_common(ours: &[impl AsRef<str>], theirs: &[Vec<u8>], role: Endpoint) -> Option<usize> {
    let ours = || ours.iter().map(|id| id.as_ref().as_bytes());
    match role {
        Endpoint::Dialer => ours().position(|id| theirs.iter().any(|their| their == id)),
        Endpoint::Listener => theirs
            .iter()
            .find_map(|their| ours().position(|id| id == their)),
    }
}
