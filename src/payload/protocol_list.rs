//! The downgrade check. multistream-select is plaintext, so anyone on the path can steer it. Each
//! peer therefore sends the ids that it offers inside the handshake, and the other works out what an
//! honest negotiation would have picked.

use super::{Extensions, VerifiedPeer, negotiated_index};
use crate::{
    crypto::hash::Hash, error::Error, noise::Protocol, parse::named, security::Negotiated,
};

pub(crate) const MAX_PROTOCOL_IDS: usize = 32;

/// What to do on a downgrade: two peers both support the hybrid protocol, but someone has tampered
/// with their negotiation so that they run `/noise`.
///
/// Each peer sends the list of its protocols inside the handshake. A peer that sends no list, such
/// as one that runs libp2p-noise, is always accepted.
///
/// As text the variants are `enforce`, `warn` and `off`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DowngradeCheck {
    /// Fail the handshake with [`Error::Downgrade`].
    #[default]
    Enforce,
    /// Log a warning, report [`Outcome::Downgraded`](crate::Outcome::Downgraded) and keep the
    /// connection. A list that is malformed or badly signed is still refused.
    Warn,
    /// Neither send a list nor look at the peer's.
    Off,
}

named!(
    DowngradeCheck,
    Enforce = "enforce",
    Warn = "warn",
    Off = "off"
);

/// A negotiation that [`DowngradeCheck::apply`] has let through.
pub(crate) enum Passed {
    /// It was honest, or it was not checked.
    NoDowngradeFound,
    /// `Warn` tolerates this [`Error::Downgrade`].
    Downgraded(Error),
}

impl DowngradeCheck {
    /// Only `/noise` can be the result of a downgrade, so a hybrid handshake sends no list.
    pub(crate) fn sends_list(self, protocol: Protocol) -> bool {
        self != Self::Off && protocol == Protocol::Classical
    }

    /// Checks the peer's list against `offered`, as strictly as this setting says.
    pub(crate) fn apply(
        self,
        peer: &VerifiedPeer,
        extensions: &Extensions,
        offered: &[&'static str],
        negotiated: Negotiated,
    ) -> Result<Passed, Error> {
        if self == Self::Off {
            return Ok(Passed::NoDowngradeFound);
        }
        match check(peer, extensions, offered, negotiated) {
            Ok(()) => Ok(Passed::NoDowngradeFound),
            Err(downgrade @ Error::Downgrade { .. }) if self == Self::Warn => {
                Ok(Passed::Downgraded(downgrade))
            }
            Err(error) => Err(error),
        }
    }
}

/// What `transcript_sig` signs. The protocol's first implementations send it, and this crate only
/// verifies it.
pub(crate) fn signed_bytes(payload_hash: &Hash, ids: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
    let mut bytes = [b"noise-libp2p-transcript:".as_slice(), payload_hash].concat();
    for id in ids {
        let length = u16::try_from(id.len()).map_err(Error::local("list a protocol id"))?;
        bytes.extend_from_slice(&length.to_be_bytes());
        bytes.extend_from_slice(id);
    }
    Ok(bytes)
}

/// Fails with [`Error::Downgrade`] unless the two lists lead to `negotiated`.
fn check(
    peer: &VerifiedPeer,
    extensions: &Extensions,
    offered: &[&'static str],
    negotiated: Negotiated,
) -> Result<(), Error> {
    let Some(theirs) = verified_list(peer, extensions)? else {
        return Ok(());
    };
    // The error prints this id, so it comes from our list and not from the peer's.
    let expected = negotiated_index(offered, theirs, negotiated.role).map(|index| offered[index]);
    if expected == Some(negotiated.id) {
        return Ok(());
    }
    Err(Error::Downgrade {
        peer: peer.id(),
        negotiated: negotiated.id,
        expected,
    })
}

/// The ids that the peer offers, or `None` if it sent no list.
fn verified_list<'a>(
    peer: &VerifiedPeer,
    extensions: &'a Extensions,
) -> Result<Option<&'a [Vec<u8>]>, Error> {
    let signature = &extensions.transcript_sig;
    // Both field numbers are unregistered, so a peer that sends only one may mean something else.
    let is_signed = !extensions.security_protocols.is_empty() && !signature.is_empty();
    let ids = if is_signed {
        &extensions.security_protocols
    } else {
        // An unsigned list is authentic too: Noise authenticated the payload with the static key,
        // and the identity signed that key.
        &extensions.unsigned_protocols
    };
    if ids.is_empty() {
        return Ok(None);
    }
    if ids.len() > MAX_PROTOCOL_IDS {
        return Err(Error::InvalidProtocolList {
            reason: "it has more than 32 ids",
        });
    }
    if is_signed && !peer.has_signed(&signed_bytes(peer.payload_hash(), ids)?, signature) {
        return Err(Error::InvalidProtocolList {
            reason: "its signature does not verify",
        });
    }
    Ok(Some(ids))
}
