//! libp2p-noise's `Error`, for the version of libp2p that the parent module names.

use std::{collections::HashSet, io};

use libp2p_noise_hfs::Error as Cause;

use super::{
    identity::{DecodingError, SigningError},
    invalid_key,
    p2p::multihash::Multihash,
};

/// Why a handshake failed, in the variants of libp2p-noise.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The socket failed, or the peer hung up, declined the protocol or sent a bad message. Unless
    /// it was the socket, a [`libp2p_noise_hfs::Error`] is [inside](io::Error::get_ref).
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Whatever has no other variant, such as a downgrade or a refusal by rule. Upstream has an
    /// error of snow here.
    #[error(transparent)]
    Noise(Cause),
    /// The peer's identity key cannot be decoded. On libp2p 0.56 that is [`Error::Noise`].
    #[error("the peer's identity key cannot be used: {0}")]
    InvalidKey(#[from] DecodingError),
    /// Never returned.
    #[error("a key has the wrong length")]
    InvalidLength,
    /// Never returned.
    #[error("the peer has another key than was expected")]
    UnexpectedKey,
    /// The peer's identity key did not sign its Noise static key.
    #[error("{}", Cause::BadSignature)]
    BadSignature,
    /// Never returned.
    #[error("the peer did not prove its identity")]
    AuthenticationFailed,
    /// Never returned: a malformed payload is [`Error::Io`], as it is upstream.
    #[error(transparent)]
    InvalidPayload(#[from] DecodeError),
    /// Never returned: a failure to sign is [`Error::Noise`].
    #[error(transparent)]
    SigningError(#[from] SigningError),
    /// The listener did not report every certhash that the dialer expects. Holds the expected
    /// hashes, then the received ones.
    #[error("{}", Cause::UnknownWebTransportCerthashes(.0.clone(), .1.clone()))]
    UnknownWebTransportCerthashes(HashSet<Multihash<64>>, HashSet<Multihash<64>>),
}

/// What [`Error::InvalidPayload`] holds.
#[derive(Debug, thiserror::Error)]
#[error("the peer's handshake payload is invalid")]
pub struct DecodeError(());

impl Error {
    /// Picks the variant, and the kind of I/O error, that upstream has for the same fault.
    pub(super) fn translate(cause: Cause) -> Self {
        let kind = match cause {
            Cause::Io(error) => return Self::Io(error),
            Cause::InvalidKey(error) => return invalid_key(error),
            Cause::BadSignature => return Self::BadSignature,
            Cause::UnknownWebTransportCerthashes(expected, received) => {
                return Self::UnknownWebTransportCerthashes(expected, received);
            }
            Cause::Closed { .. } => io::ErrorKind::UnexpectedEof,
            Cause::Unsupported { .. } => io::ErrorKind::Other,
            Cause::BadHandshakeTag
            | Cause::MessageTooShort { .. }
            | Cause::InvalidPayload { .. } => io::ErrorKind::InvalidData,
            _ => return Self::Noise(cause),
        };
        Self::Io(io::Error::new(kind, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_identity_keeps_its_variant_or_its_cause() {
        let signature = Error::translate(Cause::BadSignature);
        assert!(matches!(signature, Error::BadSignature));

        let cause = libp2p_identity::PublicKey::try_decode_protobuf(&[0xff]).unwrap_err();
        let key = Error::translate(cause.into());
        match module_path!().contains("v0_56") {
            true => assert!(matches!(key, Error::Noise(Cause::InvalidKey(_)))),
            false => assert!(matches!(key, Error::InvalidKey(_))),
        }
    }
}
