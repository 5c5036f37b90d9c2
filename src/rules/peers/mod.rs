//! The operator's rules for peers, and their files.
//!
//! `watch` reads a file, `file` and `line` parse it, `sources` decides what of it is in force, and
//! `known` tells `admission`. `log` reports after that.

mod change;
mod digest;
mod error;
mod file;
mod header;
#[cfg(not(target_arch = "wasm32"))]
mod health;
mod known;
mod line;
mod local;
mod log;
#[cfg(feature = "metrics")]
pub(crate) mod metrics;
pub(crate) mod peer_id;
mod rule;
mod rule_set;
mod snapshot;
pub(crate) mod sources;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod watch;

pub(crate) use self::change::{Change, LogLine, Subscriber};
pub use self::{digest::RulesDigest, error::KnownPeersError, known::KnownPeers, rule::Rule};

/// What the tool needs to check a file, and to edit one in place.
#[cfg(feature = "_tool")]
pub mod known_peers {
    pub use super::{
        digest::canonical_text,
        file::{MAX_FILE_LEN, Reading, decode, missing_default},
        header::{END_MARKER, HEADER_MARKER, Header, Network, Time, has_marker, marked_words},
        line::{Entry, LINE_ENDS, lines, parse as parse_line, words},
        rule_set::{RuleCounts, RuleSet},
    };
}
