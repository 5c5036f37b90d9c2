//! The crate's errors. No message contains a secret, or text that a peer chose.

use std::{collections::HashSet, io};

use libp2p_core::{Endpoint, multiaddr, multihash::Multihash};
use libp2p_identity::{DecodingError, PeerId};

use crate::{crypto, noise::Protocol, security::Fingerprint};

/// Why a handshake or a connection failed, or why a key could not be created. A connection cannot
/// be used after an error.
///
/// An [`Output`](crate::Output) returns [`io::Error`]s. If the cause is the encryption and not the
/// socket, [`io::Error::get_ref`] returns this type.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The socket failed, or `MlDsaKey::load` could not read its file.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// The peer closed or reset the connection before the handshake ended.
    #[error("the peer closed the connection during the handshake: {}", why_closed(*.role, *.protocol))]
    #[non_exhaustive]
    Closed {
        /// The handshake that was running.
        protocol: Protocol,
        /// This node's part in it.
        role: Endpoint,
    },

    /// The peer does not support the protocol. A dialer gets this error if it started the handshake
    /// before the peer declined the protocol id, as `SwarmBuilder` does when only one id is
    /// offered. With `Config::transport`, either side gets it when they have no id in common.
    #[error("the peer does not speak the {protocol} protocol")]
    #[non_exhaustive]
    Unsupported {
        /// The handshake that the peer declined.
        protocol: Protocol,
    },

    /// The upgrade was called with an id that its [`Config`](crate::Config) does not offer.
    #[error("this Config does not offer the protocol id {id:?}")]
    #[non_exhaustive]
    NotOffered {
        /// The id that was asked for.
        id: &'static str,
    },

    /// A message is shorter than its keys and tags.
    #[error(
        "the peer's message is too short, {received} bytes where at least {minimum} are needed: \
         the peer runs another protocol, or both sides are dialing"
    )]
    #[non_exhaustive]
    MessageTooShort {
        /// The length of the message.
        received: usize,
        /// The minimum length of this message.
        minimum: usize,
    },

    /// This node's own handshake message does not fit a frame.
    #[error(
        "this node's handshake message would have {length} bytes, over the limit of 65535: \
         it has too many WebTransport certhashes"
    )]
    #[non_exhaustive]
    MessageTooLong {
        /// The length that the message would have.
        length: usize,
    },

    /// The peer's ML-KEM-768 encapsulation key fails the modulus check of FIPS 203.
    #[error("the peer's ML-KEM-768 key is invalid: it fails the modulus check of FIPS 203")]
    InvalidKemKey,

    /// The peer's X25519 key has low order, so the shared secret would be all zero.
    #[error("the peer's X25519 key has low order")]
    LowOrderKey,

    /// The tag of a handshake message is wrong.
    #[error(
        "a handshake message failed authentication: the peer has another prologue or another \
         Noise suite name, both sides are dialing, or the message was altered"
    )]
    BadHandshakeTag,

    /// A frame after the handshake has a wrong tag, or is too short to have one.
    #[error("a frame failed authentication: it was altered, replayed or reordered")]
    BadFrameTag,

    /// The peer's handshake payload is malformed.
    #[error("the peer's handshake payload is invalid: {reason}")]
    #[non_exhaustive]
    InvalidPayload {
        /// What is wrong with it.
        reason: String,
    },

    /// The peer's identity key is malformed or of an unknown type, or this build lacks the libp2p
    /// feature for its type (`rsa`, `secp256k1`, `ecdsa`), which the message then names.
    #[error("the peer's identity key cannot be used: {0}")]
    InvalidKey(#[from] DecodingError),

    /// The peer's identity is an RSA key of a size that libp2p does not verify.
    #[error("the peer's RSA identity key has {bits} bits, outside the range 2048 to 8192")]
    #[non_exhaustive]
    RsaKeySize {
        /// The size of its modulus.
        bits: usize,
    },

    /// The peer's identity key did not sign its Noise static key.
    #[error("the peer's identity signature does not verify")]
    BadSignature,

    /// The listener did not report every WebTransport certhash that the dialer expects. Holds
    /// the expected hashes, then the received ones.
    #[error("the peer does not report the WebTransport certhashes {}", missing_certhashes(.0, .1))]
    UnknownWebTransportCerthashes(HashSet<Multihash<64>>, HashSet<Multihash<64>>),

    /// The protocol list that the peer sent for the downgrade check cannot be trusted.
    #[error("the peer's protocol list is invalid: {reason}")]
    #[non_exhaustive]
    InvalidProtocolList {
        /// What is wrong with it.
        reason: &'static str,
    },

    /// The two peers' protocol lists show that a different protocol should have been negotiated.
    #[error(
        "protocol downgrade with {peer}: {negotiated} was negotiated, but the two peers' lists \
         agree on {}, so the negotiation was tampered with, or the peer sent a false list",
        .expected.unwrap_or("none")
    )]
    #[non_exhaustive]
    Downgrade {
        /// The authenticated peer.
        peer: PeerId,
        /// The id that ran.
        negotiated: &'static str,
        /// The id that should have run, if the lists share one.
        expected: Option<&'static str>,
    },

    /// The peer does not satisfy its rule, or the stack's policy.
    #[error("{peer} is refused{}: {reason}", refused_by(.rule, .reason))]
    #[non_exhaustive]
    Refused {
        /// The peer. If it declined the hybrid protocol, its identity has not been verified.
        peer: Box<PeerId>,
        /// Its rule, as text.
        rule: String,
        /// What it lacks.
        reason: Refusal,
        #[doc(hidden)]
        source: Option<Box<dyn std::error::Error + Send + Sync>>,
    },

    /// A dial reached a different peer from the one in its address. Only a stack and
    /// `Config::transport` return this.
    #[error("the dial reached {obtained} instead of {expected}")]
    #[non_exhaustive]
    WrongPeer {
        /// The peer in the address.
        expected: Box<PeerId>,
        /// The authenticated peer.
        obtained: Box<PeerId>,
        #[doc(hidden)]
        source: Option<Box<dyn std::error::Error + Send + Sync>>,
    },

    /// Optimistic negotiation predicted the wrong protocol, and the second connection that this needs
    /// has failed. The next dial to this peer negotiates normally.
    #[error(
        "the peer declined {guessed}, which this node had predicted, and a second connection \
         failed. The peer may limit how often it is dialed: dial it again"
    )]
    #[non_exhaustive]
    SecondDial {
        /// The id that was predicted.
        guessed: &'static str,
        /// How the last connection failed.
        #[source]
        cause: Box<Error>,
    },

    /// Under `Config::transport`, the peer has none of this node's muxers.
    #[error("the peer has none of this node's stream muxers")]
    NoCommonMuxer,

    /// The text is not an ML-DSA-65 private key that this crate can use.
    #[cfg(feature = "ml-dsa")]
    #[error("the ML-DSA key cannot be read: {reason}")]
    #[non_exhaustive]
    InvalidKeyFile {
        /// What is wrong with it.
        reason: String,
    },

    /// One direction of the stream has carried 2^64 - 1 frames.
    #[error("the connection has used all its nonces")]
    NonceExhausted,

    /// This node's own random number generator, identity key or crypto library failed.
    #[error("this node could not {action}: {reason}")]
    #[non_exhaustive]
    Local {
        /// What the node tried to do.
        action: &'static str,
        /// What the library reported.
        reason: String,
    },
}

/// Why a peer was refused. See [`Error::Refused`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The handshake was `/noise`.
    #[error("the connection is classical, not hybrid")]
    NotHybrid,
    /// The dialed address declined every hybrid id.
    #[error("the peer does not speak the hybrid protocol")]
    DeclinedHybrid,
    /// The connection bypassed the stack, so a change to the rules could not close it.
    #[error(
        "the connection was made outside the stack: add every transport through \
         `with_other_transport`, and do not wrap the stack in a resolver"
    )]
    UnknownSecurity,
    /// The peer sent no co-signature.
    #[error("it showed no ML-DSA key")]
    NoKey,
    /// The peer's co-signature has the wrong length, or does not verify.
    #[error("its ML-DSA signature does not verify")]
    BadSignature,
    /// The peer co-signed with this key, which its rule does not name.
    #[error("it signed with another key, {0}")]
    OtherKey(Fingerprint),
    /// The rule is `deny`.
    #[error("it may not connect at all")]
    Denied,
    /// The connection uses QUIC, TLS or another security protocol, or would have if it had been
    /// dialed.
    #[error(
        "the connection is secured by another protocol, such as QUIC or TLS, and not by hybrid"
    )]
    OtherProtocol,
    /// The stack has [`Policy::RequireHybrid`](crate::Policy::RequireHybrid).
    #[error("the policy is require-hybrid, and the connection is secured by another protocol")]
    PolicyRequiresHybrid,
}

impl Error {
    /// Converts the error of a transport or an upgrade that this crate wraps. If that is one of
    /// this crate's errors, bare or inside an `io::Error`, it is returned as it is. Anything else
    /// becomes `Io`.
    pub(crate) fn of_transport(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        let boxed: Box<dyn std::error::Error + Send + Sync> = Box::new(cause);
        let io_error = match boxed.downcast::<io::Error>() {
            Ok(io_error) => *io_error,
            Err(other) => io::Error::other(other),
        };
        match io_error.downcast::<Self>() {
            Ok(ours) => ours.repeated_as_its_source(),
            Err(io_error) => Self::Io(io_error),
        }
    }

    /// libp2p wraps a transport's error in an `Either`, whose `source` skips that error. So the two
    /// errors that programs look for repeat themselves as their own source.
    fn repeated_as_its_source(mut self) -> Self {
        match &mut self {
            Self::Refused {
                peer,
                rule,
                reason,
                source,
            } => {
                *source = Some(Box::new(Self::Refused {
                    peer: peer.clone(),
                    rule: rule.clone(),
                    reason: *reason,
                    source: None,
                }));
            }
            Self::WrongPeer {
                expected,
                obtained,
                source,
            } => {
                *source = Some(Box::new(Self::WrongPeer {
                    expected: expected.clone(),
                    obtained: obtained.clone(),
                    source: None,
                }));
            }
            _ => {}
        }
        self
    }

    /// For `map_err`: makes an [`Error::Local`], which says that this node could not do `action`.
    pub(crate) fn local<E: ToString>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::Local {
            action,
            reason: cause.to_string(),
        }
    }
}

impl From<crypto::Error> for Error {
    fn from(error: crypto::Error) -> Self {
        match error {
            crypto::Error::InvalidKemKey => Self::InvalidKemKey,
            crypto::Error::LowOrderKey => Self::LowOrderKey,
            crypto::Error::BadHandshakeTag => Self::BadHandshakeTag,
            crypto::Error::BadFrameTag => Self::BadFrameTag,
            crypto::Error::MessageTooShort { received, minimum } => {
                Self::MessageTooShort { received, minimum }
            }
            crypto::Error::NonceExhausted => Self::NonceExhausted,
            crypto::Error::Local { action, reason } => Self::Local { action, reason },
        }
    }
}

fn refused_by(rule: &str, reason: &Refusal) -> String {
    match reason {
        Refusal::UnknownSecurity | Refusal::PolicyRequiresHybrid => String::new(),
        _ => format!(" by its rule `{rule}`"),
    }
}

fn why_closed(role: Endpoint, protocol: Protocol) -> String {
    match role {
        Endpoint::Dialer => {
            format!("it refused this node, or does not speak the {protocol} protocol")
        }
        Endpoint::Listener => {
            format!("it proposed the {protocol} protocol, then refused this node or gave up")
        }
    }
}

fn missing_certhashes(
    expected: &HashSet<Multihash<64>>,
    received: &HashSet<Multihash<64>>,
) -> String {
    expected
        .difference(received)
        .map(|hash| multiaddr::Protocol::Certhash(*hash).to_string())
        .collect()
}
