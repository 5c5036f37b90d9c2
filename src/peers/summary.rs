//! What shows an operator which rules are in force.

use std::{fmt, sync::atomic::AtomicU64};

use data_encoding::HEXLOWER;

use super::{Rule, rules::Rules};
use crate::crypto::hash::sha256;

/// The SHA-256 of a set of rules in canonical form. It displays as 64 hex digits.
/// See [`KnownPeers::digest`](crate::KnownPeers::digest).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RulesDigest([u8; 32]);

impl RulesDigest {
    /// The canonical form is a stored format, which `docs/known-peers.md` specifies.
    pub(super) fn of(rules: &Rules) -> Self {
        let text = rules.to_string();
        let mut lines: Vec<&[u8]> = text.split_inclusive('\n').map(str::as_bytes).collect();
        lines.sort();
        lines.dedup();
        Self(sha256(&lines))
    }
}

/// The digest as the tool signs it.
pub fn digest_bytes(digest: &RulesDigest) -> [u8; 32] {
    digest.0
}

impl fmt::Display for RulesDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&HEXLOWER.encode(&self.0))
    }
}

impl fmt::Debug for RulesDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How many peers have each kind of rule. `*` is no peer, and is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "public for the tool alone")]
pub struct RuleCounts {
    pub pinned: usize,
    pub hybrid: usize,
    pub any: usize,
    pub denied: usize,
}

impl RuleCounts {
    pub(super) fn of(rules: &Rules) -> Self {
        let mut counts = Self::default();
        for rule in rules.peers.values() {
            match rule {
                Rule::MlDsa(_) => counts.pinned += 1,
                Rule::Hybrid => counts.hybrid += 1,
                Rule::Any => counts.any += 1,
                Rule::Deny => counts.denied += 1,
            }
        }
        counts
    }
}

impl fmt::Display for RuleCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} pinned, {} hybrid, {} any, {} denied",
            self.pinned, self.hybrid, self.any, self.denied
        )
    }
}

/// How `watch` is faring, for the metrics.
#[derive(Default)]
pub(crate) struct ReloadFailures {
    /// How many failures it has warned of.
    pub(crate) total: AtomicU64,
    /// How many of its files do not load now.
    pub(crate) stale_files: AtomicU64,
}
