//! What the `noise-hfs` tool shares with the library. It is no part of the API, and may change.

pub use crate::parse::parse_peer_id;

pub mod multistream {
    pub use crate::multistream::*;
}
