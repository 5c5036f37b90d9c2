//! Tells a swarm each connection's security, and which connections a change of the rules closes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    convert::Infallible,
    fmt,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{StreamExt, channel::mpsc};

use super::{
    Config,
    address::inbound,
    ledger::Ledgers,
    libp2p::{
        PeerId, convert, convert_back,
        core::{ConnectedPoint, Endpoint, Multiaddr, transport::PortUse},
        swarm::{
            CloseConnection, ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, ToSwarm,
            behaviour::{ConnectionClosed, ConnectionEstablished, DialFailure, ListenFailure},
            dummy,
        },
    },
    unguarded::PendingDials,
};
use crate::{
    admission::{DialVerdict, Issuer, Ticket, scope::Address},
    config::Settings,
    error::Error,
    security::{SecuredBy, Security},
};

/// Tells how each connection of a swarm is secured, and which ones a change of the rules closes.
/// Under [`Enforcement::OnConnect`](crate::Enforcement::OnConnect) they close only if the swarm has
/// this. `Config::stack` returns it, and [`Config::behaviour`] makes one.
///
/// It knows the connections that this crate secured inside a [`Config::guard`] or a
/// [`Config::transport`] of its own swarm. Any other has no [`Security`], and meets only the rule
/// `any`. If its peer has another rule, it is denied, with an [`Error::Refused`] as the cause. By
/// then the swarm has cancelled the dial's other addresses, so a node with QUIC needs the guard,
/// which refuses in time.
///
/// Put it first in a derived behaviour, so that no other sets up a connection that it denies.
pub struct Behaviour {
    settings: Arc<Settings>,
    ledgers: Ledgers,
    pending_dials: PendingDials,
    connections: HashMap<ConnectionId, Connection>,
    by_peer: HashMap<PeerId, HashSet<ConnectionId>>,
    /// The tickets that the rules forbid. `None` until a swarm first polls this behaviour, since
    /// one that is in no swarm closes nothing.
    forbidden_tickets: Option<mpsc::UnboundedReceiver<Arc<Ticket>>>,
    actions: VecDeque<ToSwarm<Event, Infallible>>,
}

struct Connection {
    peer: PeerId,
    secured_by: SecuredBy,
    /// Only if no guard holds a ticket for it under this behaviour's rules.
    _ticket: Option<Arc<Ticket>>,
    is_closing: bool,
}

/// What a [`Behaviour`] reports.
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
    /// The [`Behaviour`] for a swarm that has a [guard](Config::guard) or this crate's
    /// [transport](Config::transport). It follows the [`KnownPeers`](crate::KnownPeers) that the
    /// config has now. Needs the feature `swarm`, or on libp2p 0.56 `swarm-0_56`.
    pub fn behaviour(&self) -> Behaviour {
        Behaviour {
            settings: self.settings().clone(),
            ledgers: Ledgers::default(),
            pending_dials: PendingDials::default(),
            connections: HashMap::new(),
            by_peer: HashMap::new(),
            forbidden_tickets: None,
            actions: VecDeque::new(),
        }
    }
}

impl Behaviour {
    /// How an open connection is secured, from its `SwarmEvent::ConnectionEstablished` on. `None`
    /// if it cannot be tied to a handshake of this crate, as over QUIC or TLS.
    ///
    /// Whether it [is pinned](Security::is_pinned) follows the rules that are in force now.
    pub fn security(&self, connection: ConnectionId) -> Option<Security> {
        let connection = self.connections.get(&connection)?;
        let SecuredBy::Handshake(security) = connection.secured_by else {
            return None;
        };
        let admission = self.settings.admission();
        Some(admission.label(convert(connection.peer), security))
    }

    fn admit(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: &ConnectedPoint,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let candidates = self.candidate_tickets(id, peer, point);
        self.pending_dials.end(id);
        let secured_by = agreed_security(&candidates);

        let admission = self.settings.admission();
        let address: Address = Arc::new(point.get_remote_address().clone());
        admission
            .check(convert(peer), secured_by, Some(&address))
            .map_err(ConnectionDenied::new)?;
        let is_covered = secured_by != SecuredBy::Unknown
            && candidates.iter().all(|ticket| admission.covers(ticket));
        let ticket = (!is_covered)
            .then(|| admission.issue(convert(peer), secured_by, Issuer::Behaviour, Some(address)));

        if point.is_relayed() {
            self.settings.hints().set_relayed(&convert(peer), true);
        }
        let connection = Connection {
            peer,
            secured_by,
            _ticket: ticket,
            is_closing: false,
        };
        self.connections.insert(id, connection);
        self.by_peer.entry(peer).or_default().insert(id);
        Ok(dummy::ConnectionHandler)
    }

    /// The connection's own ticket is among these, if there are any. There are several if
    /// connections to one address were completed together.
    fn candidate_tickets(
        &self,
        id: ConnectionId,
        peer: PeerId,
        point: &ConnectedPoint,
    ) -> Vec<Arc<Ticket>> {
        let same_address = self
            .ledgers
            .find(peer, point, |attempt| attempt.point == *point);
        if !same_address.is_empty() {
            return same_address;
        }
        self.ledgers.find(peer, point, |attempt| {
            self.pending_dials.surely_made(id, point, attempt)
        })
    }

    fn forget(&mut self, id: ConnectionId) {
        self.pending_dials.end(id);
        let Some(connection) = self.connections.remove(&id) else {
            return;
        };
        let ids = self.by_peer.entry(connection.peer).or_default();
        ids.remove(&id);
        if ids.is_empty() {
            self.by_peer.remove(&connection.peer);
        }
    }

    /// Closes the connections that have the same peer and security as `ticket`, if that is void.
    fn enforce(&mut self, ticket: &Arc<Ticket>) {
        ticket.enforce();
        let peer = convert_back(ticket.peer);
        for &id in self.by_peer.get(&peer).into_iter().flatten() {
            if let Some(connection) = self.connections.get_mut(&id)
                && !connection.is_closing
                && connection.secured_by == ticket.secured_by
                && let Err(error) = ticket.check()
            {
                connection.is_closing = true;
                // A connection that no guard wraps may have nothing else that reads its ticket.
                self.actions.push_back(ToSwarm::CloseConnection {
                    peer_id: peer,
                    connection: CloseConnection::One(id),
                });
                self.actions
                    .push_back(ToSwarm::GenerateEvent(Event::Closing {
                        peer,
                        connection: id,
                        error: *error,
                    }));
            }
        }
    }

    fn enforce_waiting_tickets(&mut self) {
        while let Some(tickets) = &mut self.forbidden_tickets
            && let Ok(ticket) = tickets.try_recv()
        {
            self.enforce(&ticket);
        }
    }
}

/// How a connection is secured, if its candidate tickets leave no doubt.
fn agreed_security(candidates: &[Arc<Ticket>]) -> SecuredBy {
    let Some((first, rest)) = candidates.split_first() else {
        return SecuredBy::Unknown;
    };
    if rest
        .iter()
        .all(|other| other.secured_by == first.secured_by)
    {
        first.secured_by
    } else {
        SecuredBy::Unknown
    }
}

impl NetworkBehaviour for Behaviour {
    type ConnectionHandler = dummy::ConnectionHandler;
    type ToSwarm = Event;

    fn handle_pending_outbound_connection(
        &mut self,
        id: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
        _: Endpoint,
    ) -> Result<Vec<Multiaddr>, ConnectionDenied> {
        if let Some(peer) = peer {
            let admission = self.settings.admission();
            let address = addresses
                .first()
                .map(|first| Arc::new(first.clone()) as Address);
            let verdict = admission.check_dial(convert(peer), false, address.as_ref());
            if let DialVerdict::Skip(error) = verdict {
                return Err(ConnectionDenied::new(error));
            }
        }
        self.pending_dials.begin(id, peer, addresses);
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
        let point = ConnectedPoint::Dialer {
            address: address.clone(),
            role_override,
            port_use,
        };
        self.admit(id, peer, &point)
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
            FromSwarm::ConnectionClosed(ConnectionClosed { connection_id, .. }) => {
                // A void ticket can end its connection before this behaviour is polled again.
                self.enforce_waiting_tickets();
                self.forget(connection_id);
            }
            // Another behaviour may deny a connection that this one has admitted.
            FromSwarm::DialFailure(DialFailure { connection_id, .. })
            | FromSwarm::ListenFailure(ListenFailure { connection_id, .. }) => {
                self.forget(connection_id);
            }
            _ => {}
        }
    }

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, event: Infallible) {
        match event {}
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<ToSwarm<Event, Infallible>> {
        // A swarm polls its behaviour before it takes any connection, so this comes in time.
        if self.forbidden_tickets.is_none() {
            self.forbidden_tickets = Some(self.settings.admission().follow());
            let id = self.ledgers.start_discovery();
            return Poll::Ready(ToSwarm::RemoveListener { id });
        }
        while self.actions.is_empty()
            && let Some(tickets) = &mut self.forbidden_tickets
            && let Poll::Ready(Some(ticket)) = tickets.poll_next_unpin(cx)
        {
            self.enforce(&ticket);
        }
        self.actions.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Behaviour {
    /// Nothing else would void the tickets that wait for this behaviour.
    fn drop(&mut self) {
        self.enforce_waiting_tickets();
    }
}

impl fmt::Debug for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Behaviour")
            .field("connections", &self.connections.len())
            .finish_non_exhaustive()
    }
}
