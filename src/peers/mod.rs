//! The operator's rules for peers, and their file.

mod file;
mod known;
mod line;
mod rule;

pub use self::{file::KnownPeersError, known::KnownPeers, rule::Rule};
