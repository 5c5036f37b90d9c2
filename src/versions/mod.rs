//! The code that names libp2p's own types, compiled once for each version of libp2p.
//!
//! That code is `upgrade/beside.rs`, `stack/swarm/` and `stack/built_in/`. It takes libp2p's crates
//! from the `version` module of its parent.

#![allow(clippy::duplicate_mod, reason = "one source serves both versions")]

#[cfg(feature = "libp2p-0_56")]
// cargo-mutants would change the shared code a second time.
#[cfg_attr(false, mutants::skip)]
pub mod v0_56;
pub(crate) mod v0_57;
