//! **This is not the libp2p project's libp2p-noise.** It is a drop-in replacement for version
//! 0.46, which you select with Cargo's `[patch]`. It runs libp2p-noise-hfs, a hybrid post-quantum
//! handshake that falls back to `/noise`. That crate is unaudited and its protocol is a draft. See
//! its `docs/frameworks.md` for instructions.
#![forbid(unsafe_code)]

pub use libp2p_noise_hfs_patch::v0_56::*;
