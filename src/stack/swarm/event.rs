//! What a stack's behaviour reports.

use super::version::{PeerId, swarm::ConnectionId};
use crate::{error::Error, security::Security};

/// What a [`Behaviour`](super::Behaviour) reports.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// Follows each `SwarmEvent::ConnectionEstablished`.
    #[non_exhaustive]
    Established {
        /// The peer.
        peer: PeerId,
        /// The connection.
        connection: ConnectionId,
        /// What [`security`](super::Behaviour::security) says of it.
        security: Option<Security>,
    },
    /// A connection is being closed, because the rules have changed.
    #[non_exhaustive]
    Closing {
        /// The peer.
        peer: PeerId,
        /// The connection.
        connection: ConnectionId,
        /// An [`Error::Refused`].
        error: Error,
    },
    /// This node has refused a connection, or has skipped all the addresses of a dial. If the swarm
    /// is more than 256 events behind, further refusals are only logged and counted.
    #[non_exhaustive]
    Refused {
        /// The peer.
        peer: PeerId,
        /// An [`Error::Refused`].
        error: Error,
    },
    /// The rules may have changed, so read them again. This event also occurs once at startup.
    /// Several changes may be combined into one event, but no change is missed.
    #[non_exhaustive]
    RulesChanged {},
}
