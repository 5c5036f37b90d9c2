//! What a node knows of its peers. Rules are written by the operator and refuse connections.
//! Hints are learned, and only save time. Labels tell how each connection is secured.

mod file;
#[cfg(feature = "swarm")]
pub(crate) mod hints;
mod known;
#[cfg(feature = "swarm")]
pub(crate) mod labels;
mod line;
mod rule;

pub use self::{file::KnownPeersError, known::KnownPeers, rule::Rule};
