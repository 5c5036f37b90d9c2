//! The code that names libp2p's transport and swarm types.
//!
//! `v0_56` compiles the other files of this folder a second time. So they take every name of
//! libp2p from `super::libp2p`, and this file binds those to 0.57.

#[cfg(feature = "swarm")]
mod behaviour;
mod beside;
mod guard;
#[cfg(feature = "swarm")]
mod labels;
#[cfg_attr(not(feature = "swarm"), expect(dead_code))]
mod ledger;
#[cfg(feature = "swarm")]
mod muxing;
#[cfg(all(test, feature = "swarm"))]
mod tests;
#[cfg(feature = "swarm")]
mod transport;

#[cfg(feature = "swarm")]
pub use self::behaviour::{Behaviour, Event};
pub use self::beside::Beside;
use crate::config::Config;

mod libp2p {
    pub(super) use libp2p_core as core;
    pub(super) use libp2p_identity::PeerId;
    #[cfg(feature = "swarm")]
    pub(super) use {libp2p_swarm as swarm, multistream_select as select};

    /// To the peer id that rules and errors have.
    pub(super) fn carry(peer: PeerId) -> PeerId {
        peer
    }

    #[cfg(feature = "swarm")]
    pub(super) use self::carry as carry_back;
}

/// The lines that make an example in the docs use this version.
macro_rules! imports {
    () => {
        "use libp2p_noise_hfs::Config;"
    };
}
use imports;
