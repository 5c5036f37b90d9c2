//! The transport that a swarm gets. It wraps the resolver and the guard, and so sees each address
//! as the swarm does.

use std::{
    io,
    pin::Pin,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{BoxFuture, Either, poll_fn, select},
};
use futures_timer::Delay;

use super::{
    Connection,
    address::{has_name, map_event, origin_of, outbound},
    guard::{Admitting, Guard, Resolver},
    pending_connections::PendingConnections,
    version::core::{
        ConnectedPoint, Multiaddr, Transport,
        muxing::StreamMuxerBox,
        transport::{DialOpts, ListenerId, TransportError, TransportEvent},
    },
};
use crate::{error::Error, stack::handshake_limit::HandshakeLimit};

type Connecting = BoxFuture<'static, Result<Connection, Error>>;

pub(super) struct StackTransport {
    pub(super) guard: Guard,
    pub(super) resolver: Option<Resolver>,
    pub(super) pending: Arc<PendingConnections>,
    pub(super) limit: HandshakeLimit,
    pub(super) timeout: Duration,
}

impl StackTransport {
    /// Bounds the time that a connection takes, and leaves its permit for the behaviour.
    fn finish(
        &self,
        admitting: Admitting,
        point: ConnectedPoint,
    ) -> impl Future<Output = Result<Connection, Error>> + use<> {
        let pending = self.pending.clone();
        let timeout = self.timeout;
        async move {
            let Either::Left((admitted, _)) = select(admitting, Delay::new(timeout)).await else {
                let cause = format!("the connection was not established within {timeout:?}");
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause).into());
            };
            let (peer, mut muxer) = admitted?;
            muxer.pending_entry = Some(pending.enter((peer, point), muxer.permit().clone()));
            Ok((peer, StreamMuxerBox::new(muxer)))
        }
    }
}

impl Transport for StackTransport {
    type Output = Connection;
    type Error = Error;
    type ListenerUpgrade = Connecting;
    type Dial = Connecting;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<Error>> {
        self.guard.listen_on(id, address)
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.guard.remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Connecting, TransportError<Error>> {
        let admitting = match (
            self.guard.dial(address.clone(), options),
            &mut self.resolver,
        ) {
            (Err(TransportError::MultiaddrNotSupported(name)), Some(resolve))
                if has_name(&name) =>
            {
                resolve(name, options)
            }
            (taken, _) => taken?,
        };
        let connecting = self.finish(admitting, outbound(address, options));
        // Let the peer's skipped addresses fail first. If all addresses fail, Kademlia keeps the
        // last one, and that must be an address which this node would dial again.
        Ok(yield_once().then(|()| connecting).boxed())
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Connecting, Error>> {
        // A swarm always polls its behaviour first.
        assert!(
            !self.pending.is_exclusive || self.pending.is_behaviour_polled.load(Ordering::Relaxed),
            "the swarm lacks the Behaviour that `build` returned with this transport. A stack with \
             rules or RequireHybrid needs it, to refuse connections from outside the stack"
        );
        let event = ready!(Pin::new(&mut self.guard).poll(cx));
        Poll::Ready(map_event(event, |admitting, point| {
            let admitting = match origin_of(&point) {
                Some(origin) => self.limit.track(origin, admitting),
                None => admitting,
            };
            self.finish(admitting, point).boxed()
        }))
    }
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
