//! The operator's rules for peers, and their files.
//!
//! `watch` reads a file, `file` and `line` parse it, `sources` decides what of it is in force, and
//! `known` tells `admission`. `log` reports after that.

mod change;
mod error;
mod file;
mod header;
mod known;
mod line;
mod local;
mod log;
mod rule;
mod rules;
pub(crate) mod sources;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod watch;

pub(crate) use self::{
    change::{Change, LogLine, Subscriber},
    known::WeakKnownPeers,
};
pub use self::{error::KnownPeersError, known::KnownPeers, rule::Rule, rules::RulesDigest};

/// What the tool needs to check a file, and to edit one in place.
pub mod known_peers {
    pub use super::{
        file::{LINE_ENDS, MAX_FILE_LEN, Reading, decode, lines, missing_default},
        header::{END_MARKER, HEADER_MARKER, Header, Network, Time, has_marker, marked_words},
        line::{Entry, parse as parse_line, words},
        rules::{RuleCounts, Rules, canonical_text},
    };
}
