//! What one peer has to show.

use std::{collections::HashSet, fmt};

use libp2p_identity::PeerId;

use crate::{
    error::{Error, Refusal},
    noise::Protocol,
    security::{CoSignature, Fingerprint, SecuredBy},
};

/// What a peer must prove in order to connect. See [`KnownPeers`](crate::KnownPeers).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// The peer may use any protocol that the node offers.
    Any,
    /// The peer must use the hybrid protocol.
    Hybrid,
    /// The peer must use the hybrid protocol, and co-sign the handshake with one of these keys. An
    /// empty list refuses the peer. Needs the feature `ml-dsa`.
    MlDsa(Vec<Fingerprint>),
    /// The peer may not connect.
    Deny,
}

impl Rule {
    /// Whether a connection that is secured in this way meets the rule.
    pub(crate) fn check(&self, secured_by: SecuredBy) -> Result<(), Refusal> {
        match (self, secured_by) {
            (Self::Any, _) => Ok(()),
            (Self::Deny, _) => Err(Refusal::Denied),
            (_, SecuredBy::OtherProtocol) => Err(Refusal::OtherProtocol),
            (_, SecuredBy::Handshake(security)) if security.protocol() != Protocol::Hybrid => {
                Err(Refusal::NotHybrid)
            }
            (Self::Hybrid, SecuredBy::Handshake(_)) => Ok(()),
            (Self::MlDsa(pinned), SecuredBy::Handshake(security)) => match security.co_signature {
                CoSignature::By(key) if pinned.contains(&key) => Ok(()),
                CoSignature::By(key) => Err(Refusal::OtherKey(key)),
                CoSignature::Invalid => Err(Refusal::BadSignature),
                CoSignature::Absent => Err(Refusal::NoKey),
            },
        }
    }

    /// Whether the rule names the key that co-signed the connection's handshake.
    pub(crate) fn pins(&self, secured_by: SecuredBy) -> bool {
        matches!(self, Self::MlDsa(_)) && self.check(secured_by).is_ok()
    }

    pub(crate) fn demands_hybrid(&self) -> bool {
        matches!(self, Self::Hybrid | Self::MlDsa(_))
    }

    /// The rule that a peer meets only if it meets both.
    pub(super) fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Deny, _) | (_, Self::Deny) => Self::Deny,
            (Self::MlDsa(own), Self::MlDsa(others)) => {
                let others: HashSet<_> = others.iter().collect();
                Self::MlDsa(
                    own.iter()
                        .copied()
                        .filter(|key| others.contains(key))
                        .collect(),
                )
            }
            (Self::MlDsa(_), _) | (_, Self::Any) => self.clone(),
            _ => other.clone(),
        }
    }

    /// Whether this rule admits anything that `other` refuses.
    pub(super) fn admits_more_than(&self, other: &Self) -> bool {
        self.and(other) != *self
    }

    pub(crate) fn refuse(&self, peer: PeerId, reason: Refusal) -> Error {
        Error::Refused {
            peer: Box::new(peer),
            rule: self.to_string(),
            reason,
            source: None,
        }
    }

    /// The rule as a file has it: one word for each line.
    pub(super) fn words(&self) -> Vec<String> {
        match self {
            Self::Any => vec!["any".into()],
            Self::Hybrid => vec!["hybrid".into()],
            Self::Deny => vec!["deny".into()],
            // No key has this fingerprint, so the peer is still refused after the text is parsed
            // again.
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
