//! The payload of messages B and C: its protobuf, and a module for each thing that it carries.

pub(crate) mod certhashes;
#[cfg(feature = "ml-dsa")]
pub(crate) mod co_signature;
/// A build without ML-DSA skips the field.
#[cfg(not(feature = "ml-dsa"))]
pub(crate) mod co_signature {
    use super::{Extensions, VerifiedPeer};
    use crate::security::{CoSignature, Negotiated};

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

/// The payload of message C. The dialer must not reveal its identity before it has verified the
/// listener's, and the unused `VerifiedPeer` makes the compiler check that.
pub(crate) fn of_dialer(
    identity: &LocalIdentity,
    _listener: &VerifiedPeer,
    extensions: Extensions,
) -> Vec<u8> {
    of_listener(identity, extensions)
}

pub(crate) fn encode_ids(ids: &[impl AsRef<str>]) -> Vec<Vec<u8>> {
    ids.iter().map(|id| id.as_ref().into()).collect()
}

/// The id that a negotiation ends on, as an index into `ours`: the first in the dialer's list that
/// the listener has too.
fn negotiated_index(
    ours: &[impl AsRef<str>],
    theirs: &[Vec<u8>],
    our_role: Endpoint,
) -> Option<usize> {
    let index_in_ours = |id: &Vec<u8>| ours.iter().position(|own| own.as_ref().as_bytes() == id);
    let mut shared = theirs.iter().filter_map(index_in_ours);
    match our_role {
        // Our order decides.
        Endpoint::Dialer => shared.min(),
        // Their order decides.
        Endpoint::Listener => shared.next(),
    }
}
