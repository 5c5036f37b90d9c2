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
    /// This node has refused a connection, or has skipped all the addresses of a dial. While the
    /// swarm is over 256 events behind, further ones are only logged and counted.
    #[non_exhaustive]
    Refused {
        /// The peer.
        peer: PeerId,
        /// An [`Error::Refused`].
        error: Error,
    },
    /// The rules may have changed, so read them again. It comes once at the start too. Several
    /// changes may give one event, but none goes without.
    #[non_exhaustive]
    RulesChanged {},
}
