//! For the drop-in replacements in `patch/`.
//!
//! They have no feature `rules` of their own, and ask here instead. So no build can have rules and
//! skip the checks for them.

use std::sync::Arc;

use crate::{Config, Policy};

/// Whether `config` has a prologue, which a later `with_prologue` would replace.
pub fn has_prologue(config: &Config) -> bool {
    !config.settings().prologue.is_empty()
}

/// Whether `config` was given rules.
#[cfg(feature = "rules")]
pub fn has_rules(config: &Config) -> bool {
    config.settings().access.has_rules
}

/// Whether `config` has rules that another security protocol might bypass.
#[cfg(feature = "rules")]
pub fn has_bypassable_rules(config: &Config) -> bool {
    has_rules(config) && !config.settings().access.is_noise_only
}

/// Without the feature `rules`, no `Config` has any.
#[cfg(not(feature = "rules"))]
pub fn has_rules(_: &Config) -> bool {
    false
}

#[cfg(not(feature = "rules"))]
pub use self::has_rules as has_bypassable_rules;

/// `config` as an upgrade, for a caller that checks the node's transports by itself.
pub fn as_upgrade<S>(config: Config<S>) -> Config {
    Config::from_settings(config.settings)
}

/// `config` for WebRTC or WebTransport, which can run only `/noise`. Unlike `with_policy`, this
/// gives no warning that the node is classical-only, since its other transports are not.
pub fn for_classical_transport(mut config: Config) -> Config {
    Arc::make_mut(&mut config.settings).policy = Policy::ClassicalOnly;
    config
}
