//! Takes QUIC's attempts no faster than they can be finished.
//!
//! An attempt that is taken costs a TLS handshake, and keeps its state for seconds after it is
//! dropped. One that waits in quinn's queue costs far less, and is discarded once it is too old.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use futures::{FutureExt, StreamExt, TryFutureExt, channel::mpsc, future::BoxFuture};
use futures_timer::Delay;

use super::version::{
    core::{
        Multiaddr, Transport,
        transport::{DialOpts, ListenerId, TransportError, TransportEvent},
    },
    quic::{Error, tokio::Transport as Quic},
};

const PERIOD: Duration = Duration::from_secs(1);
const MAX_UNFINISHED_PER_PERIOD: usize = 32;

pub(super) struct Paced {
    quic: Quic,
    period: Delay,
    /// The attempts of this period, less those that have succeeded.
    unfinished: usize,
    on_success: mpsc::UnboundedSender<()>,
    successes: mpsc::UnboundedReceiver<()>,
}

impl Paced {
    pub(super) fn new(quic: Quic) -> Self {
        let (on_success, successes) = mpsc::unbounded();
        Self {
            quic,
            period: Delay::new(PERIOD),
            unfinished: 0,
            on_success,
            successes,
        }
    }
}

impl Transport for Paced {
    type Output = <Quic as Transport>::Output;
    type Error = Error;
    type ListenerUpgrade = BoxFuture<'static, Result<Self::Output, Error>>;
    type Dial = <Quic as Transport>::Dial;

    fn listen_on(&mut self, id: ListenerId, on: Multiaddr) -> Result<(), TransportError<Error>> {
        self.quic.listen_on(id, on)
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.quic.remove_listener(id)
    }

    fn dial(
        &mut self,
        to: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<Error>> {
        self.quic.dial(to, options)
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, Error>> {
        while let Poll::Ready(Some(())) = self.successes.poll_next_unpin(cx) {
            self.unfinished = self.unfinished.saturating_sub(1);
        }
        if self.unfinished == MAX_UNFINISHED_PER_PERIOD {
            ready!(self.period.poll_unpin(cx));
            self.unfinished = 0;
        }
        let event = ready!(Pin::new(&mut self.quic).poll(cx));
        Poll::Ready(event.map_upgrade(|attempt| {
            if self.unfinished == 0 {
                self.period.reset(PERIOD);
            }
            self.unfinished += 1;
            let on_success = self.on_success.clone();
            let report = move |_: &_| on_success.unbounded_send(()).unwrap_or_default();
            attempt.inspect_ok(report).boxed()
        }))
    }
}
