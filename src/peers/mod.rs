//! The operator's rules for peers, and their file.

mod change;
mod error;
mod file;
mod known;
mod line;
mod local;
mod rule;
mod rules;
mod summary;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) mod watch;

pub(crate) use self::change::{Change, LogLine, Subscriber};
#[cfg(feature = "metrics")]
pub(crate) use self::known::WeakKnownPeers;
pub use self::{error::KnownPeersError, known::KnownPeers, rule::Rule, summary::RulesDigest};

/// What the tool needs to check a file, and to edit one in place.
pub mod known_peers {
    pub use super::{
        file::{MAX_FILE_LEN, lines},
        known::{combine, counts, decode, own_rule},
        line::{Entry, parse as parse_line},
        summary::{RuleCounts, digest_bytes},
    };
}
