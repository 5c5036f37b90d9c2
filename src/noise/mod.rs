//! Noise XX and XXhfs on byte slices: no I/O, no libp2p, no clock.
//!
//! Section numbers are those of The Noise Protocol Framework, revision 34.

mod cipher;
mod handshake;
mod message;
mod symmetric;

#[cfg(test)]
pub(crate) use self::cipher::CipherState;
pub(crate) use self::handshake::{
    AwaitingB, AwaitingC, Claim, SendingB, SendingC, Session, read_a, write_a,
};
