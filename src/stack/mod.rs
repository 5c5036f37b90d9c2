//! The code that names libp2p's transport and swarm types.
//!
//! `v0_56` compiles the other files of this folder a second time. So they take every name of
//! libp2p from `super::libp2p`, and this file binds those to 0.57.

mod address;
#[cfg(feature = "swarm")]
mod behaviour;
mod beside;
#[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
mod built_in;
mod guard;
mod guarded_muxer;
#[cfg(feature = "_any-swarm")]
pub(crate) mod hints;
#[cfg_attr(not(feature = "swarm"), expect(dead_code))]
mod ledger;
#[cfg(feature = "swarm")]
mod muxing;
#[cfg(feature = "_any-swarm")]
pub(crate) mod negotiation;
#[cfg(all(test, feature = "swarm"))]
mod tests;
#[cfg(feature = "swarm")]
mod transport;
#[cfg(feature = "swarm")]
mod unguarded;

#[cfg(feature = "swarm")]
pub use self::behaviour::{Behaviour, Event};
pub use self::beside::Beside;
#[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
pub use self::built_in::StackBuilder;
use crate::config::Config;

mod libp2p {
    pub(super) use libp2p_core as core;
    pub(super) use libp2p_identity::PeerId;
    #[cfg(feature = "swarm")]
    pub(super) use {libp2p_swarm as swarm, multistream_select as select};

    /// Converts to the `PeerId` that rules and errors have, which in this version is the same type.
    pub(super) fn convert(peer: PeerId) -> PeerId {
        peer
    }

    #[cfg(feature = "swarm")]
    pub(super) use self::convert as convert_back;
}

/// A code block for the docs, with this version's `Config`. The examples need QUIC or libp2p 0.56,
/// so `tests/nodes/doc_tests.rs` runs them, and this crate's doc tests leave them out.
#[cfg(not(doctest))]
macro_rules! example {
    ($code:expr) => {
        concat!("```\nuse libp2p_noise_hfs::Config;\n", $code, "```")
    };
}
#[cfg(not(doctest))]
use example;
