//! The items for libp2p 0.57, which the crate exports at its root.

#[path = "../upgrade/beside.rs"]
mod beside;
#[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
#[path = "../stack/built_in/mod.rs"]
mod built_in;
#[cfg(feature = "swarm")]
#[path = "../stack/swarm/mod.rs"]
mod swarm;

pub use self::beside::Beside;
#[cfg(feature = "swarm")]
pub use self::swarm::{Behaviour, Event, StackBuilder};
use crate::Config;

mod version {
    pub(super) use libp2p_core as core;
    pub(super) use libp2p_identity::PeerId;
    #[cfg(feature = "swarm")]
    pub(super) use {
        self::convert as convert_back, libp2p_swarm as swarm, multistream_select as select,
    };
    #[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
    pub(super) use {
        super::built_in::BuiltIn, hickory_resolver as hickory, libp2p_dns as dns,
        libp2p_identity::Keypair, libp2p_quic as quic, libp2p_relay as relay, libp2p_tcp as tcp,
        libp2p_websocket as websocket, libp2p_yamux as yamux,
    };

    #[cfg(all(
        feature = "swarm",
        not(all(feature = "stack", not(target_arch = "wasm32")))
    ))]
    pub(super) type BuiltIn = ();

    /// Converts to the `PeerId` of rules and errors, which in this version is the same type.
    pub(super) fn convert(peer: PeerId) -> PeerId {
        peer
    }
}
