//! Binds `beside` and `stack/` to libp2p 0.57. `v0_56` compiles them a second time with its own
//! `version`, so they take every name of libp2p from here.

pub(super) use libp2p_core as core;
pub(super) use libp2p_identity::{Keypair, PeerId};
#[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
pub(super) use {
    super::built_in::BuiltIn, hickory_resolver as hickory, libp2p_dns as dns, libp2p_quic as quic,
    libp2p_relay as relay, libp2p_tcp as tcp, libp2p_websocket as websocket, libp2p_yamux as yamux,
};
#[cfg(feature = "swarm")]
pub(super) use {libp2p_swarm as swarm, multistream_select as select};

#[cfg(not(all(feature = "stack", not(target_arch = "wasm32"))))]
pub(super) type BuiltIn = ();

/// Converts to the `PeerId` that rules and errors have, which in this version is the same type.
pub(super) fn convert(peer: PeerId) -> PeerId {
    peer
}

pub(super) use self::convert as convert_back;
