//! The security properties of a connection.

mod fingerprint;
mod negotiated;

pub use self::fingerprint::Fingerprint;
pub(crate) use self::negotiated::Negotiated;
use crate::noise::Protocol;

/// The security properties of one connection, as its handshake established them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Security {
    protocol: Protocol,
    pub(crate) co_signature: CoSignature,
    pub(crate) is_pinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    not(feature = "ml-dsa"),
    allow(dead_code, reason = "it is always absent")
)]
pub(crate) enum CoSignature {
    Absent,
    Invalid,
    By(Fingerprint),
}

/// What this node knows of how a connection is secured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SecuredBy {
    /// A handshake of this crate. `is_pinned` is always false here, since it depends on the rules.
    Handshake(Security),
    /// QUIC, TLS or the like.
    OtherProtocol,
}

#[cfg(any(feature = "rules", feature = "metrics"))]
impl SecuredBy {
    pub(crate) fn security(self) -> Option<Security> {
        match self {
            Self::Handshake(security) => Some(security),
            Self::OtherProtocol => None,
        }
    }
}

impl Security {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            co_signature: CoSignature::Absent,
            is_pinned: false,
        }
    }

    /// The handshake that ran. Under [`Protocol::Hybrid`], secrecy is post-quantum.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The fingerprint of the ML-DSA key with which the peer co-signed the handshake. Anyone can
    /// generate a key, so this does not identify the peer unless it [is pinned](Self::is_pinned).
    /// Needs the feature `ml-dsa`.
    #[cfg(feature = "ml-dsa")]
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        match self.co_signature {
            CoSignature::By(fingerprint) => Some(fingerprint),
            CoSignature::Absent | CoSignature::Invalid => None,
        }
    }

    /// Whether the peer co-signed with a key that its rule pins. Only then is authentication
    /// post-quantum.
    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }
}
