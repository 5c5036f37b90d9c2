//! Which ids a node offers, and in what order.

use std::iter::once;

use crate::{
    noise::{CLASSICAL_ID, HYBRID_ID},
    parse::named,
};

/// Which protocols a node offers. The dialer's order of preference decides which one is used.
///
/// To migrate a network gradually, go from the last variant to the first. As text, the variants are
/// `require-hybrid`, `prefer-hybrid`, `accept-hybrid` and `classical-only`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// Offers only the hybrid protocol, so peers without it cannot connect. A stack also refuses
    /// QUIC and TLS.
    RequireHybrid,
    /// Offers the hybrid protocol, then `/noise`. Every peer can connect, and gets hybrid if it
    /// supports it.
    #[default]
    PreferHybrid,
    /// Offers `/noise`, then the hybrid protocol. This node's dials use `/noise` where they can,
    /// but a peer that asks for hybrid gets it.
    AcceptHybrid,
    /// `/noise` only.
    ClassicalOnly,
}

named!(
    Policy,
    RequireHybrid = "require-hybrid",
    PreferHybrid = "prefer-hybrid",
    AcceptHybrid = "accept-hybrid",
    ClassicalOnly = "classical-only"
);

impl Policy {
    /// The ids to offer, most preferred first.
    pub(crate) fn ids(self, hybrid_aliases: &[&'static str]) -> Vec<&'static str> {
        let hybrid = once(HYBRID_ID).chain(hybrid_aliases.iter().copied());
        let classical = once(CLASSICAL_ID);
        match self {
            Self::RequireHybrid => hybrid.collect(),
            Self::PreferHybrid => hybrid.chain(classical).collect(),
            Self::AcceptHybrid => classical.chain(hybrid).collect(),
            Self::ClassicalOnly => classical.collect(),
        }
    }
}
