//! The transport and the behaviour that a stack gives to a swarm.
//!
//! A dial goes from the swarm to `stack_transport`, through `guard`, into `secure_transport`, and by
//! way of `stack::negotiation` to the handshake. `builder` puts these together.

pub(super) mod address;
mod behaviour;
pub(super) mod builder;
mod dcutr;
mod event;
pub(super) mod guard;
mod guarded_muxer;
mod muxer_upgrade;
mod pending_connections;
mod secure_transport;
mod stack_transport;

pub use self::{behaviour::Behaviour, builder::StackBuilder, event::Event};
use super::{Config, version};

/// What a finished transport gives, and what a swarm takes.
pub(super) type Connection = (version::PeerId, version::core::muxing::StreamMuxerBox);
pub(super) type BoxedTransport = version::core::transport::Boxed<Connection>;
