//! What the targets in `fuzz/` run, and the inputs that they start from. Only `cargo fuzz`
//! compiles this, and it is no part of the API.
//!
//! Each function panics when the crate does something wrong. The first byte of an input picks
//! the protocol or the role.

mod fixture;
mod handshake;
mod multistream;
mod payload;
mod stream;

pub use self::{
    handshake::{message, message_seeds},
    multistream::{multistream, multistream_seeds},
    payload::{payload, payload_seeds},
    stream::{stream, stream_seeds},
};
