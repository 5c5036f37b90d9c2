//! A node's transports, with the rules held on all of them.
//!
//! A dial goes from the swarm to `front`, through `guard`, into `transport`, and by `negotiation`
//! to the handshake. `builder` puts them together. `built_in/` has the transports that need tokio,
//! and is declared beside this module, since each version of libp2p has its own feature for it.

pub(super) mod activity;
pub(super) mod address;
mod behaviour;
pub(super) mod builder;
mod candidates;
mod event;
mod front;
pub(super) mod guard;
pub(crate) mod hints;
mod ledger;
mod muxer;
mod muxing;
pub(crate) mod negotiation;
mod pending;
mod transport;

pub use self::{behaviour::Behaviour, builder::StackBuilder, event::Event};
use super::{Config, version};

/// What a finished transport gives, and what a swarm takes.
pub(super) type Connection = (version::PeerId, version::core::muxing::StreamMuxerBox);
pub(super) type BoxedTransport = version::core::transport::Boxed<Connection>;
