//! What one peer has to show.

use std::fmt;

use libp2p_identity::PeerId;

use crate::{
    error::{Error, Refusal},
    fingerprint::Fingerprint,
    protocol::Protocol,
    security::{CoSignature, Security},
};

/// What a peer has to show to get a connection. See [`KnownPeers`](crate::KnownPeers).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// Whatever the [`Policy`](crate::Policy) offers.
    Any,
    /// The hybrid protocol.
    Hybrid,
    /// The hybrid protocol, co-signed by one of these keys. With none, nobody gets in. Needs the
    /// feature `ml-dsa`.
    MlDsa(Vec<Fingerprint>),
    /// Nothing will do: the peer gets no connection.
    Deny,
}

impl Rule {
    /// Returns `security`, marked as pinned if this rule vouches for its key.
    pub(crate) fn admit(&self, peer: PeerId, mut security: Security) -> Result<Security, Error> {
        let is_pinned = match self {
            Self::Any => Ok(false),
            Self::Deny => Err(Refusal::Denied),
            _ if security.protocol() != Protocol::Hybrid => Err(Refusal::NotHybrid),
            Self::Hybrid => Ok(false),
            Self::MlDsa(pinned) => match security.co_signature {
                CoSignature::By(key) if pinned.contains(&key) => Ok(true),
                CoSignature::By(key) => Err(Refusal::OtherKey(key)),
                CoSignature::Invalid => Err(Refusal::BadSignature),
                CoSignature::Absent => Err(Refusal::NoKey),
            },
        };
        security.is_pinned = is_pinned.map_err(|reason| self.refuse(peer, reason))?;
        Ok(security)
    }

    /// `security` is `None` for a connection that QUIC, TLS or the like secures.
    pub(crate) fn admit_any_protocol(
        &self,
        peer: PeerId,
        security: Option<Security>,
    ) -> Result<(), Error> {
        match security {
            Some(security) => self.admit(peer, security).map(drop),
            None => self.admit_without_security(peer, Refusal::OtherProtocol),
        }
    }

    /// For a connection that has shown no `Security`, which lacks it for this `reason`.
    pub(crate) fn admit_without_security(
        &self,
        peer: PeerId,
        reason: Refusal,
    ) -> Result<(), Error> {
        match self {
            Self::Any => Ok(()),
            Self::Deny => Err(self.refuse(peer, Refusal::Denied)),
            Self::Hybrid | Self::MlDsa(_) => Err(self.refuse(peer, reason)),
        }
    }

    pub(crate) fn refuse(&self, peer: PeerId, reason: Refusal) -> Error {
        Error::Refused {
            peer: Box::new(peer),
            rule: self.to_string(),
            reason,
        }
    }

    /// In a file, each takes a line.
    pub(super) fn words(&self) -> Vec<String> {
        match self {
            Self::Any => vec!["any".into()],
            Self::Hybrid => vec!["hybrid".into()],
            Self::Deny => vec!["deny".into()],
            // A fingerprint that no key has, so that the rule is not lost on the way to a file.
            Self::MlDsa(pinned) if pinned.is_empty() => vec![Fingerprint([0; 32]).to_string()],
            Self::MlDsa(pinned) => pinned.iter().map(ToString::to_string).collect(),
        }
    }
}

/// `any`, `hybrid`, `deny`, or the fingerprints with `or` between them.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.words().join(" or "))
    }
}
