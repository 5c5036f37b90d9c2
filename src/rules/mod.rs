//! Per-peer rules. `peers` holds them and reads their files, `admission` enforces them, and
//! `settings` connects both to the channel.

#[cfg_attr(
    not(feature = "_swarm"),
    allow(
        dead_code,
        unused_imports,
        reason = "only a stack checks dials and reads notices"
    )
)]
pub(crate) mod admission;
mod config;
mod enforcement;
#[cfg(feature = "_tool")]
pub(crate) mod list_signature;
mod log;
#[cfg(feature = "metrics")]
mod metrics;
#[allow(missing_docs, reason = "some items are public only for the tool")]
#[cfg_attr(
    not(feature = "_tool"),
    allow(dead_code, unreachable_pub, reason = "the tool uses them")
)]
pub(crate) mod peers;
mod settings;

#[cfg(feature = "metrics")]
pub(crate) use self::metrics::RuleMetrics;
pub(crate) use self::settings::RuleSettings;
pub use self::{
    config::WithRules,
    enforcement::Enforcement,
    peers::{KnownPeers, KnownPeersError, Rule, RulesDigest},
};
