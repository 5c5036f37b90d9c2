//! Which ids a node offers, and in what order.

use std::iter::once;

use crate::{
    noise::{CLASSICAL_ID, HYBRID_ID},
    parse::named,
};

/// Which protocols a node offers. The dialer's order decides what runs.
///
/// From the last variant to the first, these are the steps of a roll-out. As text they are
/// `require-hybrid`, `prefer-hybrid`, `accept-hybrid` and `classical-only`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Policy {
    /// Hybrid only. Peers that lack it are cut off, and inside a stack so are QUIC and TLS.
    RequireHybrid,
    /// Hybrid, then `/noise`: hybrid with every peer that has it, and no peer lost.
    #[default]
    PreferHybrid,
    /// `/noise`, then hybrid: a dial runs `/noise` where it can, and a peer that asks for hybrid
    /// gets it.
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
