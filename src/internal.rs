//! What the `noise-hfs` tool shares with the library. It is no part of the API, and may change.

#[cfg(feature = "ml-dsa")]
pub use crate::key::has_wrong_expanded_key;
pub use crate::{parse::parse_peer_id, peers::known_peers};

pub mod multistream {
    pub use crate::multistream::*;
}
