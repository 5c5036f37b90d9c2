//! The `NetworkBehaviour` of a stack.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    convert::Infallible,
    fmt,
    sync::{Arc, Mutex, Weak, atomic::Ordering},
    task::{Context, Poll},
};

use super::{
    Event,
    address::{inbound, outbound, secures_itself},
    dcutr::TcpCandidates,
    pending_connections::PendingConnections,
    version::{
        PeerId, convert, convert_back,
        core::{
            ConnectedPoint, Endpoint, Multiaddr,
            transport::{DialOpts, PortUse},
        },
        swarm::{
            ConnectionDenied, ConnectionId, DialError, FromSwarm, NetworkBehaviour, ToSwarm,
            behaviour::{ConnectionClosed, ConnectionEstablished, DialFailure, ListenFailure},
            dummy,
        },
    },
};
use crate::{
    config::Settings,
    lock::lock,
    rules::admission::{
        Admission, ConnectionPermit, DialVerdict, Notice, Notices, Violation, scope::Address,
    },
    security::Security,
    stack::hints::Hints,
};

/// Reports how each connection of a stack is secured, and which connections the rules refuse or
/// close. [`StackBuilder::build`](super::StackBuilder::build) returns it.
///
/// If the stack has rules or the policy `RequireHybrid`, the behaviour also denies every connection
/// that bypassed the stack, with an [`Error::Refused`](crate::Error::Refused) as the cause. Make it
/// the first field of a derived behaviour, so that no other behaviour sets up a connection that
/// this one denies.
pub struct Behaviour {
    admission: Arc<Admission>,
    hints: Arc<Mutex<Hints>>,
    pending: Arc<PendingConnections>,
    notices: Arc<Notices>,
    connections: HashMap<ConnectionId, Connection>,
    by_peer: HashMap<PeerId, HashSet<ConnectionId>>,
    tcp_candidates: TcpCandidates,
    events: VecDeque<ToSwarm<Event, Infallible>>,
}

struct Connection {
    peer: PeerId,
    /// `None` if another protocol secures it, or if its permits disagree.
    security: Option<Security>,
    /// Its own permit is among these, until it is revoked. There are several if connections to one
    /// address were completed together.
    permits: Vec<Arc<ConnectionPermit>>,
}

impl Behaviour {
    pub(super) fn new(
        settings: &Settings,
        pending: Arc<PendingConnections>,
        notices: Arc<Notices>,
    ) -> Self {
        Self {
            admission: settings.admission().clone(),
            hints: settings.hints.clone(),
            pending,
            notices,
            connections: HashMap::new(),
            by_peer: HashMap::new(),
            tcp_candidates: TcpCandidates::default(),
            events: VecDeque::new(),
        }
    }

    /// Returns how an open connection is secured. This is available from its
    /// `SwarmEvent::ConnectionEstablished` onwards. It is `None` unless the connection is known to
    /// use this crate's handshake, so it is `None` for QUIC and TLS.
    ///
    /// [`Security::is_pinned`] reflects the rules that are in force now.
    pub fn security(&self, connection: ConnectionId) -> Option<Security> {
        let Connection { peer, security, .. } = self.connections.get(&connection)?;
        Some(self.admission.label(convert(*peer), (*security)?))
    }

    /// Lists the open connections, each with its peer and its [`security`](Self::security).
    pub fn connections(&self) -> impl Iterator<Item = (ConnectionId, PeerId, Option<Security>)> {
        let connections = self.connections.iter();
        connections.map(|(&id, connection)| (id, connection.peer, self.security(id)))
    }

    fn admit(
        &mut self,
        id: ConnectionId,
        peer: PeerId,
        point: ConnectedPoint,
    ) -> Result<dummy::ConnectionHandler, ConnectionDenied> {
        let mut permits = self.pending.find(&(peer, point.clone()));
        if permits.is_empty() && self.pending.is_exclusive {
            let address: Address = Arc::new(point.get_remote_address().clone());
            let error = self
                .admission
                .refuse_unguarded(convert(peer), Some(&address));
            return Err(ConnectionDenied::new(error));
        }
        let security = agreed_security(&permits);
        // The rules may have changed since the guard let it through.
        let refusal = permits.iter().find_map(|permit| permit.check().err());
        permits.retain(|permit| permit.check().is_ok());
        if let (Some(error), []) = (refusal, &permits[..]) {
            return Err(ConnectionDenied::new(*error));
        }

        if point.is_relayed() {
            lock(&self.hints).set_relayed(&convert(peer), true);
        }
        let connection = Connection {
            peer,
            security,
            permits,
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

    fn read_notices(&mut self) {
        for notice in self.notices.take_all() {
            let event = match notice {
                Notice::Revoked(permit, violation) => {
                    self.report_closing(&permit, &violation);
                    continue;
                }
                Notice::Refused(violation) => Event::Refused {
                    peer: convert_back(violation.peer),
                    error: violation.error(),
                },
                Notice::RulesChanged => Event::RulesChanged {},
            };
            self.events.push_back(ToSwarm::GenerateEvent(event));
        }
    }

    /// Reports the connections that have no permit left. They fail by themselves.
    fn report_closing(&mut self, revoked: &Weak<ConnectionPermit>, violation: &Violation) {
        let peer = convert_back(violation.peer);
        let is_revoked =
            |permit: &mut Arc<ConnectionPermit>| Arc::as_ptr(permit) == revoked.as_ptr();
        for &id in self.by_peer.get(&peer).into_iter().flatten() {
            if let Some(Connection { permits, .. }) = self.connections.get_mut(&id)
                && permits.extract_if(.., is_revoked).count() > 0
                && permits.is_empty()
            {
                self.events
                    .push_back(ToSwarm::GenerateEvent(Event::Closing {
                        peer,
                        connection: id,
                        error: violation.error(),
                    }));
            }
        }
    }
}

/// How a connection is secured, if its permits leave no doubt.
fn agreed_security(permits: &[Arc<ConnectionPermit>]) -> Option<Security> {
    let secured_by = permits.first()?.secured_by;
    let all_agree = permits.iter().all(|permit| permit.secured_by == secured_by);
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
                self.admission.note_dial_without_noise(convert(peer));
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
        let candidates = self.tcp_candidates.on_swarm_event(&event).into_iter();
        self.events
            .extend(candidates.map(ToSwarm::NewExternalAddrCandidate));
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
                self.events.push_back(ToSwarm::GenerateEvent(event));
            }
            FromSwarm::ConnectionClosed(ConnectionClosed { connection_id, .. }) => {
                // A revoked permit can end its connection before this behaviour is polled again.
                self.read_notices();
                self.forget(connection_id);
            }
            FromSwarm::DialFailure(DialFailure {
                peer_id: Some(peer),
                error: DialError::Transport(failures),
                ..
            }) if failures.iter().all(|(address, _)| secures_itself(address)) => {
                self.admission.note_dial_without_noise(convert(peer));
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
        if !self
            .pending
            .is_behaviour_polled
            .swap(true, Ordering::Relaxed)
        {
            // Many programs assume that a swarm's first event is `NewListenAddr`, so let that come
            // first.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if self.events.is_empty() {
            self.notices.reader.register(cx.waker());
            self.read_notices();
        }
        self.events.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

impl fmt::Debug for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Behaviour")
            .field("connections", &self.connections.len())
            .finish_non_exhaustive()
    }
}
