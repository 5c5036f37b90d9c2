//! For the tool `noise-hfs`.

use std::sync::Arc;

use self::known_peers::{Reading, RuleSet};
use crate::{
    KnownPeers, RulesDigest,
    rules::peers::sources::{FileRules, Sources},
};
pub use crate::{
    key::{describe_key_path, has_wrong_expanded_key},
    rules::{
        list_signature::ListSignature,
        peers::{known_peers, peer_id::parse_peer_id},
    },
};

pub mod multistream {
    pub use crate::stack::multistream::*;
}

#[cfg(all(feature = "_websocket", not(target_arch = "wasm32")))]
pub mod websocket {
    pub use crate::stack::websocket::{is_websocket, open};
}

/// A handle on `rules`, which need not be those of a file that a node would load.
pub fn holding(rules: Arc<RuleSet>) -> KnownPeers {
    KnownPeers::holding(rules)
}

/// The rules that are in force.
pub fn rules_of(peers: &KnownPeers) -> Arc<RuleSet> {
    peers.snapshot().sources.combine()
}

/// The rules of a node that watches these files.
pub fn combine(files: &[Reading]) -> Arc<RuleSet> {
    let load = |reading| FileRules::default().replaced_by(reading);
    let sources = Sources {
        files: files.iter().map(load).collect(),
        ..Sources::default()
    };
    sources.combine()
}

/// The digest as it stands in the message that a list's signatures cover.
pub fn digest_bytes(digest: RulesDigest) -> [u8; 32] {
    digest.0
}
