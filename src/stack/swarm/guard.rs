//! Enforces the rules on every connection of a stack's transports.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, poll_fn},
};
use futures_timer::Delay;

use super::{
    BoxedTransport, Connection,
    address::{map_event, peer_in, secures_itself},
    guarded_muxer::GuardedMuxer,
    version::{
        PeerId, convert,
        core::{
            Multiaddr, Transport,
            transport::{DialOpts, ListenerId, TransportError, TransportEvent},
        },
    },
};
use crate::{
    error::Error,
    lock::lock,
    rules::admission::{
        Admission, ConnectionPermit, DialVerdict,
        scope::{Address, Scope},
    },
    security::SecuredBy,
    stack::hints::Hints,
};

/// The head start that hybrid gets over QUIC, under `Enforcement::Report` or after the peer has hung
/// up on QUIC. It covers TCP's round trip and the handshake between continents.
const HOLD_BACK: Duration = Duration::from_secs(1);

pub(crate) type Admitting = BoxFuture<'static, Result<(PeerId, GuardedMuxer), Error>>;

/// Dials an address that has a name in it, through the guard.
pub(crate) type Resolver = Box<dyn FnMut(Multiaddr, DialOpts) -> Admitting + Send>;

/// An address goes to the first transport that takes it. Clones share the transports.
#[derive(Clone)]
pub(crate) struct Guard {
    transports: Arc<Mutex<Vec<BoxedTransport>>>,
    admission: Arc<Admission>,
    hints: Arc<Mutex<Hints>>,
    /// Which addresses this clone dials.
    pub(crate) takes: fn(&Multiaddr) -> bool,
    /// Counts the polls, so that each transport is first in turn and a flood starves none.
    turn: usize,
}

impl Guard {
    pub(super) fn new(
        transports: Vec<BoxedTransport>,
        admission: Arc<Admission>,
        hints: Arc<Mutex<Hints>>,
    ) -> Self {
        Self {
            transports: Arc::new(Mutex::new(transports)),
            admission,
            hints,
            takes: |_| true,
            turn: 0,
        }
    }

    pub(crate) fn transports(&self) -> MutexGuard<'_, Vec<BoxedTransport>> {
        lock(&self.transports)
    }

    fn route<R>(
        &self,
        mut address: Multiaddr,
        mut offer: impl FnMut(&mut BoxedTransport, Multiaddr) -> Result<R, TransportError<io::Error>>,
    ) -> Result<R, TransportError<Error>> {
        for transport in self.transports().iter_mut() {
            match offer(transport, address) {
                Err(TransportError::MultiaddrNotSupported(declined)) => address = declined,
                taken => return taken.map_err(|error| error.map(Error::of_transport)),
            }
        }
        Err(TransportError::MultiaddrNotSupported(address))
    }

    /// Wraps a connection that is being made, to admit or refuse it when it is done.
    fn supervise(
        &self,
        mut connecting: BoxFuture<'static, io::Result<Connection>>,
        address: Multiaddr,
        is_dial: bool,
    ) -> Admitting {
        let admission = self.admission.clone();
        let hints = (is_dial && secures_itself(&address)).then(|| self.hints.clone());
        let address: Address = Arc::new(address);
        async move {
            let mut scope = Scope::new(address.clone());
            let result = poll_fn(|cx| scope.enter(|| connecting.poll_unpin(cx))).await;
            // Dropping the future ends any other handshake that it ran, so that only this
            // connection's permit stays alive.
            drop(connecting);
            let (peer, muxer) = result.map_err(Error::of_transport)?;
            let permit =
                admit(&admission, convert(peer), &scope, address).map_err(Error::of_transport)?;
            if is_dial && permit.secured_by == SecuredBy::OtherProtocol {
                permit.hang_up_watch.expect_answer();
            }
            let mut muxer = GuardedMuxer::new(muxer, permit);
            if let Some(hints) = hints {
                muxer.remember_hang_up_in(hints);
            }
            Ok((peer, muxer))
        }
        .boxed()
    }
}

fn admit(
    admission: &Arc<Admission>,
    peer: libp2p_identity::PeerId,
    scope: &Scope,
    address: Address,
) -> Result<Arc<ConnectionPermit>, Error> {
    let secured_by = match scope.permit_of(peer) {
        Some(permit) if Arc::ptr_eq(admission, &permit.admission) => return Ok(permit),
        // The transport has a `Config` of its own, which knows nothing of these rules.
        Some(permit) => permit.secured_by,
        None => SecuredBy::OtherProtocol,
    };
    admission.check(peer, secured_by, Some(&address))?;
    Ok(admission.issue(peer, secured_by, Some(address)))
}

impl Transport for Guard {
    type Output = (PeerId, GuardedMuxer);
    type Error = Error;
    type ListenerUpgrade = Admitting;
    type Dial = Admitting;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<Error>> {
        self.route(address, |transport, address| {
            transport.listen_on(id, address)
        })
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        let mut transports = self.transports();
        transports.iter_mut().any(|it| it.remove_listener(id))
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Admitting, TransportError<Error>> {
        if !(self.takes)(&address) {
            return Err(TransportError::MultiaddrNotSupported(address));
        }
        let shown: Address = Arc::new(address.clone());
        let peer = peer_in(&address).map(convert);
        let is_other_protocol = secures_itself(&address);
        let verdict = peer.map_or(DialVerdict::Dial, |peer| {
            self.admission
                .check_dial(peer, is_other_protocol, Some(&shown))
        });
        let is_held_back = match verdict {
            DialVerdict::Dial => {
                is_other_protocol && peer.is_some_and(|it| lock(&self.hints).refuses_quic(&it))
            }
            DialVerdict::HoldBack => true,
            DialVerdict::Skip(error) => {
                return Err(TransportError::Other(Error::of_transport(error)));
            }
        };
        let dial = self.route(address.clone(), |transport, address| {
            transport.dial(address, options)
        })?;
        let dial = self.supervise(dial, address, true);
        if is_held_back {
            return Ok(Delay::new(HOLD_BACK).then(|()| dial).boxed());
        }
        Ok(dial)
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Admitting, Error>> {
        self.turn = self.turn.wrapping_add(1);
        let mut transports = self.transports();
        let first = self.turn % transports.len();
        let (before, from_first) = transports.split_at_mut(first);
        for transport in from_first.iter_mut().chain(before) {
            if let Poll::Ready(event) = Pin::new(transport).poll(cx) {
                return Poll::Ready(map_event(event, |upgrade, point| {
                    self.supervise(upgrade, point.get_remote_address().clone(), false)
                }));
            }
        }
        Poll::Pending
    }
}
