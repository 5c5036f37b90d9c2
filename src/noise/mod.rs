//! Noise XX and XXhfs on byte slices. This module does no I/O, and imports only `crypto`.
//!
//! Section numbers are those of The Noise Protocol Framework, revision 34.

mod cipher;
mod handshake;
mod message;
mod protocol;
mod symmetric;

#[cfg(test)]
pub(crate) use self::cipher::CipherState;
pub(crate) use self::handshake::{
    AwaitingB, AwaitingC, Claim, SendingB, SendingC, Session, read_a, write_a,
};
pub use self::protocol::Protocol;
pub(crate) use self::protocol::{CLASSICAL_ID, HYBRID_ID};
