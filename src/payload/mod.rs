//! What messages B and C carry: the protobuf, and a file for each thing that it proves.

pub(crate) mod certhashes;
mod identity;
mod protobuf;
pub(crate) mod protocol_list;

use prost::Message;

pub(crate) use self::{
    identity::{LocalIdentity, VerifiedPeer},
    protobuf::{Extensions, Payload},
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
