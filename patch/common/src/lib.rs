//! Shared code of the drop-in replacements for libp2p-noise. Each re-exports one module from here.
//!
//! This is a separate package so that `cargo vendor` copies it. It also lets one call of
//! `configure` cover a program that uses both versions of libp2p, or litep2p as well.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
#![allow(clippy::duplicate_mod, reason = "one source for both versions")]

mod configure;
#[cfg(feature = "libp2p-0_56")]
pub mod v0_56;
#[cfg(feature = "libp2p-0_57")]
pub mod v0_57;

/// Items that the litep2p adapter shares with the replacements. They are not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::configure::{ConfigureError, apply_settings, configure};
}
