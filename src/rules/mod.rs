//! Per-peer rules: `peers` holds them, and `admission` enforces them.

pub(crate) mod admission;
mod enforcement;
#[cfg(feature = "_tool")]
pub(crate) mod list_signature;
#[allow(missing_docs, reason = "some items are public only for the tool")]
pub(crate) mod peers;

pub use self::{
    enforcement::Enforcement,
    peers::{KnownPeers, KnownPeersError, Rule, RulesDigest},
};
