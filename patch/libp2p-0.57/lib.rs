//! **This is not the libp2p project's libp2p-noise.** It stands in for version 0.47 through
//! `[patch]`, and runs libp2p-noise-hfs: a hybrid post-quantum handshake with a fallback to
//! `/noise`. That crate is unaudited and its protocol is a draft. Its `docs/frameworks.md` is the
//! manual.
#![forbid(unsafe_code)]

pub use libp2p_noise_hfs_patch::v0_57::*;
