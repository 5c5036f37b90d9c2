//! Holds every connection of a finished transport to its peer's rule.

use std::{
    error::Error as StdError,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, poll_fn},
};
use futures_timer::Delay;

use super::{
    Config,
    address::{map_event, peer_in, secures_itself},
    guarded_muxer::GuardedMuxer,
    ledger::{Attempt, Ledger},
    libp2p::{
        PeerId, convert,
        core::{
            ConnectedPoint, Multiaddr, StreamMuxer, Transport,
            muxing::StreamMuxerBox,
            transport::{Boxed, DialOpts, ListenerId, TransportError, TransportEvent},
        },
    },
};
use crate::{
    admission::{
        Admission, DialVerdict, Issuer, Ticket,
        scope::{self, Address, Scope},
    },
    error::Error,
    security::SecuredBy,
};

/// The head start that hybrid gets under `Enforcement::Report`. It covers TCP's round trip and the
/// handshake between continents.
const HOLD_BACK: Duration = Duration::from_secs(1);

impl Config {
    /// Holds each connection of a finished transport to its peer's [`Rule`](crate::Rule), whichever
    /// protocol secures it. Put it last, round all that the node has: QUIC, TCP, WebSocket, relay
    /// and DNS.
    ///
    /// - A connection that does not meet the rule fails as that one address, with
    ///   [`Error::Refused`] [inside](std::io::Error::get_ref), and the dial goes on with the
    ///   others. QUIC and TLS meet only the rule `any`.
    /// - It does not dial a QUIC, WebRTC or WebTransport address of a peer with another rule.
    ///   Under [`Report`](crate::Enforcement::Report) it dials such an address a second late.
    /// - It ends a connection that a change of the rules forbids, as the
    ///   [`Enforcement`](crate::Enforcement) says.
    /// - `Config::behaviour` learns from it how each connection is secured.
    /// - The metrics count its connections over other protocols as `protocol="other"`.
    ///
    /// Guards nest. The resolver stops at the first record of a `/dnsaddr` that connects, so give
    /// QUIC a guard of its own inside the resolver too.
    ///
    #[cfg_attr(not(doctest), doc = super::example!(include_str!("../doc_examples/guard.rs")))]
    pub fn guard<T, M>(&self, transport: T) -> Boxed<(PeerId, StreamMuxerBox)>
    where
        T: Transport<Output = (PeerId, M), Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>
            + Send
            + Unpin
            + 'static,
        M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
    {
        Guard::new(self, transport, Inside::AnyProtocol).boxed()
    }
}

type Connection = (PeerId, StreamMuxerBox);

pub(super) struct Guard<T> {
    inner: T,
    inside: Inside,
    admission: Arc<Admission>,
    ledger: Arc<Ledger>,
}

/// What may secure the connections of the transport that a guard wraps.
#[derive(PartialEq)]
pub(super) enum Inside {
    AnyProtocol,
    /// The guard then passes QUIC addresses by, since they are meant for another transport.
    #[allow(dead_code, reason = "needs this version's swarm feature")]
    OnlyThisCrate,
}

impl<T> Guard<T> {
    pub(super) fn new(config: &Config, inner: T, inside: Inside) -> Self {
        Self {
            inner,
            inside,
            admission: config.settings().admission().clone(),
            ledger: Arc::default(),
        }
    }

    fn check_dial(&self, address: &Multiaddr) -> DialVerdict {
        let Some(peer) = peer_in(address) else {
            return DialVerdict::Dial;
        };
        let is_other_protocol = self.inside == Inside::AnyProtocol && secures_itself(address);
        let address: Address = Arc::new(address.clone());
        self.admission
            .check_dial(convert(peer), is_other_protocol, Some(&address))
    }

    /// Wraps a connection that is being made, to admit or refuse it when it is done.
    fn supervise<M, E>(
        &self,
        connecting: impl Future<Output = Result<(PeerId, M), E>> + Send + 'static,
        point: ConnectedPoint,
    ) -> BoxFuture<'static, Result<Connection, Error>>
    where
        M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
        E: StdError + Send + Sync + 'static,
    {
        let admission = self.admission.clone();
        let ledger = self.ledger.clone();
        let address: Address = Arc::new(point.get_remote_address().clone());
        let attempt = Attempt::new(point);
        // Boxed, since the block below would have room for this large future twice, and copy it.
        let mut connecting = Box::pin(connecting);
        async move {
            let mut scope = Scope::new(address.clone());
            let result = poll_fn(|cx| scope.enter(|| connecting.poll_unpin(cx))).await;
            // Dropping the future ends any other handshake that it ran, so that only this
            // connection's ticket stays alive.
            drop(connecting);
            let (peer, muxer) = result.map_err(Error::of_transport)?;

            let ticket = admit(&admission, convert(peer), &scope, address)?;
            scope::register(&ticket);
            let ledger_entry = ledger.insert(peer, attempt, ticket.clone());
            let muxer = GuardedMuxer::new(muxer, ticket, ledger_entry);
            Ok((peer, StreamMuxerBox::new(muxer)))
        }
        .boxed()
    }
}

fn admit(
    admission: &Arc<Admission>,
    peer: libp2p_identity::PeerId,
    scope: &Scope,
    address: Address,
) -> Result<Arc<Ticket>, Error> {
    let (secured_by, issuer) = match scope.ticket_of(peer) {
        Some(ticket) if admission.covers(&ticket) => return Ok(ticket),
        Some(ticket) => (ticket.secured_by, Issuer::SecondGuard),
        None => (SecuredBy::OtherProtocol, Issuer::Transport),
    };
    admission.check(peer, secured_by, Some(&address))?;
    Ok(admission.issue(peer, secured_by, issuer, Some(address)))
}

/// Lets the other futures of this task run first.
async fn yield_once() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

async fn hold_back() {
    let outer_guard_has_waited = scope::address().is_some();
    if !outer_guard_has_waited {
        Delay::new(HOLD_BACK).await;
    }
}

impl<T, M> Transport for Guard<T>
where
    T: Transport<Output = (PeerId, M), Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>
        + Unpin
        + 'static,
    M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
{
    type Output = Connection;
    type Error = Error;
    type ListenerUpgrade = BoxFuture<'static, Result<Connection, Error>>;
    type Dial = Self::ListenerUpgrade;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<Error>> {
        let result = self.inner.listen_on(id, address);
        result.map_err(|error| error.map(Error::of_transport))
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        // After `false`, libp2p asks the next transport, so the discovery reaches every guard.
        if self.ledger.answer_discovery(id) {
            return false;
        }
        self.inner.remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<Error>> {
        let wait = match self.check_dial(&address) {
            DialVerdict::Dial => None,
            DialVerdict::DialAfterSkipped => Some(yield_once().boxed()),
            DialVerdict::HoldBack => Some(hold_back().boxed()),
            DialVerdict::Skip(error) => return Err(TransportError::Other(error)),
        };
        let dial = self.inner.dial(address.clone(), options);
        let dial = dial.map_err(|error| error.map(Error::of_transport))?;
        let point = ConnectedPoint::Dialer {
            address,
            role_override: options.role,
            port_use: options.port_use,
        };
        let dial = self.supervise(dial, point);
        Ok(match wait {
            Some(wait) => wait.then(|()| dial).boxed(),
            None => dial,
        })
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, Error>> {
        let event = ready!(Pin::new(&mut self.inner).poll(cx));
        Poll::Ready(map_event(event, |upgrade, point| {
            self.supervise(upgrade, point)
        }))
    }
}
