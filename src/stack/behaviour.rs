//! Tells a swarm each connection's security, and which connections a change of the rules closes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    convert::Infallible,
    fmt,
    sync::{Arc, Mutex, atomic::Ordering},
    task::{Context, Poll},
};

use futures::{StreamExt, channel::mpsc};

use super::{
    address::{inbound, outbound},
    hints::Hints,
    ledger::Ledger,
    version::{
        PeerId, convert, convert_back,
        core::{
            ConnectedPoint, Endpoint, Multiaddr,
            transport::{DialOpts, PortUse},
        },
        swarm::{
            ConnectionDenied, ConnectionId, FromSwarm, NetworkBehaviour, ToSwarm,
            behaviour::{ConnectionClosed, ConnectionEstablished, DialFailure, ListenFailure},
            dummy,
        },
    },
};
use crate::{
    admission::{Admission, DialVerdict, Ticket, Violation, scope::Address},
    config::Settings,
    error::Error,
    lock::lock,
    security::Security,
};

/// Tells how each connection of a stack is secured, and which ones a change of the rules closes.
/// [`StackBuilder::build`](super::StackBuilder::build) returns it.
///
/// If the stack has rules or `RequireHybrid`, it also denies every connection that was made outside
/// the stack, with an [`Error::Refused`] as the cause. Put it first in a derived behaviour, so that
/// no other sets up a connection that it denies.
pub struct Behaviour {
    admission: Arc<Admission>,
    hints: Arc<Mutex<Hints>>,
    ledger: Arc<Ledger>,
    void_tickets: mpsc::UnboundedReceiver<(Arc<Ticket>, Violation)>,
    connections: HashMap<ConnectionId, Connection>,
    by_peer: HashMap<PeerId, HashSet<ConnectionId>>,
    events: VecDeque<Event>,
}

struct Connection {
    peer: PeerId,
    /// `None` for another protocol, and in any doubt.
    security: Option<Security>,
    /// Its own ticket is among these, until it is void. There are several if connections to one
    /// address were completed together.
    tickets: Vec<Arc<Ticket>>,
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

impl Behaviour {
    pub(super) fn new(
        settings: &Settings,
        ledger: Arc<Ledger>,
        void_tickets: mpsc::UnboundedReceiver<(Arc<Ticket>, Violation)>,
    ) -> Self {
        Self {
            admission: settings.admission().clone(),
            hints: Hints::of(settings),
            ledger,
            void_tickets,
            connections: HashMap::new(),
            by_peer: HashMap::new(),
            events: VecDeque::new(),
        }
    }

    /// How an open connection is secured, from its `SwarmEvent::ConnectionEstablished` on. `None`
    /// if it cannot be tied to a handshake of this crate, as over QUIC or TLS.
    ///
    /// Whether it [is pinned](Security::is_pinned) follows the rules that are in force now.
    pub fn security(&self, connection: ConnectionId) -> Option<Security> {
        let Connection { peer, security, .. } = self.connections.get(&connection)?;
        Some(self.admission.label(convert(*peer), (*security)?))
    }

    fn admit(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: ConnectedPoint,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let mut tickets = self.ledger.find(&(peer, point.clone()));
        if tickets.is_empty() && self.ledger.is_exclusive {
            let address: Address = Arc::new(point.get_remote_address().clone());
            let error = self
                .admission
                .refuse_unguarded(convert(peer), Some(&address));
            return Err(ConnectionDenied::new(error));
        }
        let security = agreed_security(&tickets);
        // The rules may have changed since the guard let it through.
        let refusal = tickets.iter().find_map(|ticket| ticket.check().err());
        tickets.retain(|ticket| ticket.check().is_ok());
        if let (Some(error), []) = (refusal, &tickets[..]) {
            return Err(ConnectionDenied::new(*error));
        }

        if point.is_relayed() {
            lock(&self.hints).set_relayed(&convert(peer), true);
        }
        let connection = Connection {
            peer,
            security,
            tickets,
        };
        self.connections.insert(id, connection);
        self.by_peer.entry(peer).or_default().insert(id);
        Ok(dummy::ConnectionHandler)
    }

    fn forget(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.remove(&id) else {
            return;
        };
        let ids = self.by_peer.entry(connection.peer).or_default();
        ids.remove(&id);
        if ids.is_empty() {
            self.by_peer.remove(&connection.peer);
        }
    }

    /// Reports the connections that have no ticket left. They fail by themselves.
    fn report_closing(&mut self, void: &Arc<Ticket>, violation: &Violation) {
        let peer = convert_back(void.peer);
        for &id in self.by_peer.get(&peer).into_iter().flatten() {
            if let Some(Connection { tickets, .. }) = self.connections.get_mut(&id)
                && tickets.extract_if(.., |it| Arc::ptr_eq(it, void)).count() > 0
                && tickets.is_empty()
            {
                self.events.push_back(Event::Closing {
                    peer,
                    connection: id,
                    error: violation.error(),
                });
            }
        }
    }
}

/// How a connection is secured, if its tickets leave no doubt.
fn agreed_security(tickets: &[Arc<Ticket>]) -> Option<Security> {
    let secured_by = tickets.first()?.secured_by;
    let all_agree = tickets.iter().all(|ticket| ticket.secured_by == secured_by);
    secured_by.security().filter(|_| all_agree)
}

impl NetworkBehaviour for Behaviour {
    type ConnectionHandler = dummy::ConnectionHandler;
    type ToSwarm = Event;

    fn handle_pending_outbound_connection(
        &mut self,
        _: ConnectionId,
        peer: Option<PeerId>,
        addresses: &[Multiaddr],
        _: Endpoint,
    ) -> Result<Vec<Multiaddr>, ConnectionDenied> {
        if let Some(peer) = peer {
            let address = addresses
                .first()
                .map(|first| Arc::new(first.clone()) as Address);
            let verdict = self
                .admission
                .check_dial(convert(peer), false, address.as_ref());
            if let DialVerdict::Skip(error) = verdict {
                return Err(ConnectionDenied::new(error));
            }
        }
        Ok(Vec::new())
    }

    fn handle_established_inbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        local: &Multiaddr,
        remote: &Multiaddr,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        self.admit(id, peer, inbound(local, remote))
    }

    fn handle_established_outbound_connection(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        address: &Multiaddr,
        role: Endpoint,
        port_use: PortUse,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let options = DialOpts { role, port_use };
        self.admit(id, peer, outbound(address.clone(), options))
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
                self.events.push_back(event);
            }
            FromSwarm::ConnectionClosed(ConnectionClosed { connection_id, .. }) => {
                // A void ticket can end its connection before this behaviour is polled again.
                while let Ok((ticket, violation)) = self.void_tickets.try_recv() {
                    self.report_closing(&ticket, &violation);
                }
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
        self.ledger
            .is_behaviour_polled
            .store(true, Ordering::Relaxed);
        while self.events.is_empty()
            && let Poll::Ready(Some((ticket, violation))) = self.void_tickets.poll_next_unpin(cx)
        {
            self.report_closing(&ticket, &violation);
        }
        match self.events.pop_front() {
            Some(event) => Poll::Ready(ToSwarm::GenerateEvent(event)),
            None => Poll::Pending,
        }
    }
}

impl fmt::Debug for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Behaviour")
            .field("connections", &self.connections.len())
            .finish_non_exhaustive()
    }
}
