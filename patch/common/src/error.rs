//! libp2p-noise's `Error`, for the version of libp2p that the parent module selects.

use std::{collections::HashSet, io};

use libp2p_noise_hfs::Error as Cause;

use super::{
    identity::{DecodingError, SigningError},
    invalid_key,
    p2p::multihash::Multihash,
};

/// Why a handshake failed. The variants are those of libp2p-noise's `Error`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The socket failed, or the peer disconnected, declined the protocol or sent an invalid
    /// message. Unless the socket failed, [`io::Error::get_ref`] returns a
    /// [`libp2p_noise_hfs::Error`].
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Any failure that has no other variant, such as a downgrade or a refusal by a rule. In
    /// libp2p-noise, this variant holds a `snow::Error`.
    #[error(transparent)]
    Noise(Cause),
    /// The peer's identity key cannot be decoded. On libp2p 0.56, this is reported as
    /// [`Error::Noise`] instead.
    #[error("the peer's identity key cannot be used: {0}")]
    InvalidKey(#[from] DecodingError),
    /// Never returned.
    #[error("a key has the wrong length")]
    InvalidLength,
    /// Never returned.
    #[error("the peer's key is not the expected one")]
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

/// The error inside [`Error::InvalidPayload`].
#[derive(Debug, thiserror::Error)]
#[error("the peer's handshake payload is invalid")]
pub struct DecodeError(());

impl Error {
    /// Picks the variant, and the kind of I/O error, that libp2p-noise uses for the same failure.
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
