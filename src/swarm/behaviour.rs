//! Each connection's security, and the rules held over all of a swarm's transports.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    fmt,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{StreamExt, channel::mpsc};
use libp2p_core::{ConnectedPoint, Endpoint, Multiaddr, transport::PortUse};
use libp2p_identity::PeerId;
use libp2p_swarm::{
    CloseConnection, ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, ToSwarm,
    behaviour::{ConnectionClosed, ConnectionEstablished, DialFailure, ListenFailure},
    dummy,
};

use crate::{
    config::Config,
    error::{Error, Refusal},
    peers::labels::Labels,
    security::Security,
    settings::Settings,
};

/// Tells how each connection of a swarm is secured, and holds every connection to its peer's
/// [`Rule`](crate::Rule). Make it with [`Config::behaviour`]. Needs the feature `swarm`.
///
/// It knows the handshakes of [`Config::transport`] alone, and never overstates: any other
/// connection, such as one over QUIC, TLS or the plain upgrade, has no [`Security`]. If its peer
/// has a rule other than `Rule::Any`, it is denied, with an [`Error::Refused`] as the cause.
/// When the rules change, the connections that no longer meet them are closed.
///
/// Put it first in a derived behaviour, so that no other sets up a connection that it denies.
pub struct Behaviour {
    settings: Arc<Settings>,
    connections: HashMap<ConnectionId, Connection>,
    rule_changes: mpsc::UnboundedReceiver<Option<PeerId>>,
    actions: VecDeque<ToSwarm<Event, Infallible>>,
}

struct Connection {
    peer: PeerId,
    security: Option<Security>,
    is_closing: bool,
}

/// What a [`Behaviour`] reports. Needs the feature `swarm`.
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
        /// What [`Behaviour::security`] says of it.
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
}

impl Config {
    /// The [`Behaviour`] for a swarm that has this config's [transport](Config::transport). It
    /// follows the [`KnownPeers`](crate::KnownPeers) that the config has now. Needs the feature
    /// `swarm`.
    pub fn behaviour(&self) -> Behaviour {
        Behaviour {
            settings: self.settings.clone(),
            connections: HashMap::new(),
            rule_changes: self.settings.known_peers.changes(),
            actions: VecDeque::new(),
        }
    }
}

impl Behaviour {
    /// How an open connection is secured, from its `SwarmEvent::ConnectionEstablished` on. `None`
    /// if it cannot be tied to a handshake of the transport.
    pub fn security(&self, connection: ConnectionId) -> Option<Security> {
        self.connections.get(&connection)?.security
    }

    fn admit(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: &ConnectedPoint,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let security = self.settings.labels().settle(id, peer, point);
        let connection = Connection {
            peer,
            security,
            is_closing: false,
        };
        connection
            .check(&self.settings)
            .map_err(ConnectionDenied::new)?;
        if point.is_relayed() {
            self.settings.hints().learn_relayed(&peer);
        }
        self.connections.insert(id, connection);
        Ok(dummy::ConnectionHandler)
    }

    fn close_the_forbidden(&mut self) {
        for (&id, connection) in &mut self.connections {
            if let (false, Err(error)) = (connection.is_closing, connection.check(&self.settings)) {
                connection.is_closing = true;
                let peer = connection.peer;
                self.actions.extend([
                    ToSwarm::CloseConnection {
                        peer_id: peer,
                        connection: CloseConnection::One(id),
                    },
                    ToSwarm::GenerateEvent(Event::Closing {
                        peer,
                        connection: id,
                        error,
                    }),
                ]);
            }
        }
    }
}

impl Connection {
    fn check(&self, settings: &Settings) -> Result<(), Error> {
        match (settings.known_peers.rule(&self.peer), self.security) {
            (rule, Some(security)) => rule.admit(self.peer, security).map(drop),
            (rule, None) => rule.admit_without_security(self.peer, Refusal::UnknownSecurity),
        }
    }
}

impl NetworkBehaviour for Behaviour {
    type ConnectionHandler = dummy::ConnectionHandler;
    type ToSwarm = Event;

    fn handle_pending_inbound_connection(
        &mut self,
        id: ConnectionId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<(), ConnectionDenied> {
        self.settings
            .labels()
            .expect_inbound(id, inbound(local, remote));
        Ok(())
    }

    fn handle_pending_outbound_connection(
        &mut self,
        id: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
        _: Endpoint,
    ) -> Result<Vec<Multiaddr>, ConnectionDenied> {
        self.settings.labels().expect_dial(id, peer, addresses);
        Ok(Vec::new())
    }

    fn handle_established_inbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        self.admit(id, peer, &inbound(local, remote))
    }

    fn handle_established_outbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        address: &Multiaddr,
        role_override: Endpoint,
        port_use: PortUse,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let address = address.clone();
        self.admit(
            id,
            peer,
            &ConnectedPoint::Dialer {
                address,
                role_override,
                port_use,
            },
        )
    }

    fn on_swarm_event(&mut self, event: FromSwarm<'_>) {
        match event {
            FromSwarm::ConnectionEstablished(ConnectionEstablished {
                peer_id: peer,
                connection_id: connection,
                ..
            }) => {
                let security = self.security(connection);
                let event = Event::Established {
                    peer,
                    connection,
                    security,
                };
                self.actions.push_back(ToSwarm::GenerateEvent(event));
            }
            // Another behaviour may deny a connection that this one has admitted.
            FromSwarm::ConnectionClosed(ConnectionClosed { connection_id, .. })
            | FromSwarm::DialFailure(DialFailure { connection_id, .. })
            | FromSwarm::ListenFailure(ListenFailure { connection_id, .. }) => {
                self.settings.labels().forget(connection_id);
                self.connections.remove(&connection_id);
            }
            _ => {}
        }
    }

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, event: Infallible) {
        match event {}
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<ToSwarm<Event, Infallible>> {
        if let Poll::Ready(Some(_)) = self.rule_changes.poll_next_unpin(cx) {
            self.close_the_forbidden();
            // Once more, to wait for the next change.
            cx.waker().wake_by_ref();
        }
        self.actions.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

/// The config may outlive the swarm, whose pending connections then never end.
impl Drop for Behaviour {
    fn drop(&mut self) {
        *self.settings.labels() = Labels::default();
    }
}

impl fmt::Debug for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Behaviour")
            .field("connections", &self.connections.len())
            .finish_non_exhaustive()
    }
}

fn inbound(local: &Multiaddr, remote: &Multiaddr) -> ConnectedPoint {
    ConnectedPoint::Listener {
        local_addr: local.clone(),
        send_back_addr: remote.clone(),
    }
}
