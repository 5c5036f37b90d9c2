//! What the tool and the stand-ins share with the library. It is no part of the API, and may change.

#[cfg(constant_time)]
pub mod constant_time;
#[cfg(fuzzing)]
pub mod fuzzing;

#[cfg(feature = "ml-dsa")]
pub use crate::key::{describe_key_path, has_wrong_expanded_key};
#[cfg(feature = "ml-dsa")]
pub use crate::rules::list_signature::ListSignature;
use crate::rules::peers::sources::{FileRules, Sources};
pub use crate::rules::peers::{known_peers, parse_peer_id};

#[cfg(feature = "_tool")]
pub mod multistream {
    pub use crate::stack::multistream::*;
}

#[cfg(all(feature = "_websocket", not(target_arch = "wasm32")))]
pub mod websocket {
    pub use crate::stack::websocket::{is_websocket, open};
}

/// Whether `config` has a prologue, which a later `with_prologue` would replace.
pub fn has_prologue(config: &crate::Config) -> bool {
    !config.settings().prologue.is_empty()
}

/// Whether `config` was given rules.
pub fn has_rules(config: &crate::Config) -> bool {
    config.settings().has_rules
}

/// Whether `config` has rules that another security protocol might get round.
pub fn has_unvouched_rules(config: &crate::Config) -> bool {
    has_rules(config) && !config.settings().is_noise_only
}

/// `config` as an upgrade, for a caller that checks the node's transports by itself.
pub fn as_upgrade<S>(config: crate::Config<S>) -> crate::Config {
    crate::Config::from_settings(config.settings)
}

/// `config` for WebRTC or WebTransport, which can run only `/noise`. Unlike `with_policy`, this
/// gives no warning that the node is classical-only, since its other transports are not.
pub fn for_classical_transport(mut config: crate::Config) -> crate::Config {
    std::sync::Arc::make_mut(&mut config.settings).policy = crate::Policy::ClassicalOnly;
    config
}

/// A handle on `rules`, which need not be those of a file that a node would load.
pub fn holding(rules: std::sync::Arc<known_peers::RuleSet>) -> crate::KnownPeers {
    crate::KnownPeers::holding(rules)
}

/// The rules that are in force.
pub fn rules_of(peers: &crate::KnownPeers) -> std::sync::Arc<known_peers::RuleSet> {
    peers.snapshot().sources.combine()
}

/// The rules of a node that watches these files.
pub fn combine(files: &[known_peers::Reading]) -> std::sync::Arc<known_peers::RuleSet> {
    let load = |reading| FileRules::default().replaced_by(reading);
    let sources = Sources {
        files: files.iter().map(load).collect(),
        ..Sources::default()
    };
    sources.combine()
}

/// The digest as it stands in the message that a list's signatures cover.
pub fn digest_bytes(digest: crate::RulesDigest) -> [u8; 32] {
    digest.0
}
