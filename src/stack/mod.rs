//! A stack: all the transports of a node, with the rules enforced on each of them.
//!
//! The modules that are declared here do not depend on the version of libp2p. `swarm/` and
//! `built_in/` do, so `crate::versions` compiles them once for each version.

#[cfg(feature = "_swarm")]
pub(crate) mod activity;
#[cfg(feature = "_swarm")]
pub(crate) mod handshake_limit;
#[cfg(feature = "_swarm")]
pub(crate) mod hints;
#[allow(missing_docs, reason = "it is public only for the tool")]
#[cfg_attr(not(feature = "_tool"), allow(dead_code, unreachable_pub))]
pub(crate) mod multistream;
#[cfg(feature = "_swarm")]
pub(crate) mod negotiation;
#[cfg(all(feature = "_websocket", not(target_arch = "wasm32")))]
#[allow(unnameable_types, reason = "it is public only for the tool")]
#[cfg_attr(not(feature = "_tool"), allow(unreachable_pub))]
pub(crate) mod websocket;
