//! The source of the stand-ins for libp2p-noise, each of which exports one module of this crate.
//!
//! It is a package so that `cargo vendor` copies it, and so that a program with both versions of
//! libp2p has one `configure`.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
#![allow(clippy::duplicate_mod, reason = "one source for both versions")]

mod configure;
mod prologue;
#[cfg(feature = "libp2p-0_56")]
pub mod v0_56;
#[cfg(feature = "libp2p-0_57")]
pub mod v0_57;
