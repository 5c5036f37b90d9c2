//! The operator's rules for peers, and their file.

mod file;
mod known;
mod line;
mod rule;

pub use self::{file::KnownPeersError, known::KnownPeers, rule::Rule};

/// What the tool needs to check a file, and to edit one in place.
pub mod known_peers {
    pub use super::{
        file::{MAX_FILE_LEN, lines},
        known::{decode, own_rule},
        line::parse as parse_line,
    };
}
