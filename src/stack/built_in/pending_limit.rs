//! Keeps silent connections from using up a node's files.
//!
//! Refusing new connections at the limit would lock honest peers out for as long as silent ones
//! hold the places. So a new one takes the place of an old one, which has had its chance.

use std::{
    collections::HashMap,
    io,
    net::IpAddr,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, Weak},
    task::{Context, Poll, ready},
};

use futures::{FutureExt, future::poll_fn, task::AtomicWaker};
use libp2p_core::{
    Multiaddr, Transport,
    multiaddr::Protocol,
    transport::{DialOpts, ListenerId, TransportError, TransportEvent},
};

use super::BoxedTransport;
use crate::lock::lock;

/// A quarter of the 1,024 files that a process may have open by default.
const MAX_PENDING: usize = 256;

type Upgrade = <BoxedTransport as Transport>::ListenerUpgrade;

pub(super) struct PendingLimit {
    inner: BoxedTransport,
    /// The inbound TCP connections that are in their handshake, oldest first.
    pending: Vec<(IpAddr, Weak<Pending>)>,
}

/// Shared between the limit and the connection's task, so that the socket can be closed at once.
struct Pending {
    upgrade: Mutex<Option<Upgrade>>,
    task: AtomicWaker,
}

impl Pending {
    fn lock(&self) -> MutexGuard<'_, Option<Upgrade>> {
        lock(&self.upgrade)
    }
}

impl PendingLimit {
    pub(super) fn new(inner: BoxedTransport) -> Self {
        Self {
            inner,
            pending: Vec::new(),
        }
    }

    fn track(&mut self, source: IpAddr, upgrade: Upgrade) -> Upgrade {
        self.pending
            .retain(|(_, pending)| pending.strong_count() > 0);
        if self.pending.len() == MAX_PENDING {
            self.end_the_oldest_of_the_busiest_source();
        }
        let pending = Arc::new(Pending {
            upgrade: Mutex::new(Some(upgrade)),
            task: AtomicWaker::new(),
        });
        self.pending.push((source, Arc::downgrade(&pending)));
        Box::pin(poll_fn(move |cx| {
            pending.task.register(cx.waker());
            match pending.lock().as_mut() {
                Some(upgrade) => upgrade.poll_unpin(cx),
                None => Poll::Ready(Err(io::Error::other(format!(
                    "over {MAX_PENDING} connections were in their handshake, so this one was ended"
                )))),
            }
        }))
    }

    fn end_the_oldest_of_the_busiest_source(&mut self) {
        let mut counts: HashMap<IpAddr, usize> = HashMap::new();
        for (source, _) in &self.pending {
            *counts.entry(*source).or_default() += 1;
        }
        let most = counts.values().max();
        let is_of_the_busiest = |(source, _): &(IpAddr, _)| counts.get(source) == most;
        let Some(index) = self.pending.iter().position(is_of_the_busiest) else {
            return;
        };
        let (_, oldest) = self.pending.remove(index);
        if let Some(oldest) = oldest.upgrade() {
            *oldest.lock() = None;
            oldest.task.wake();
        }
    }
}

/// Where a connection comes from, if it has a socket of its own.
fn tcp_source(address: &Multiaddr) -> Option<IpAddr> {
    let mut parts = address.iter();
    match (parts.next()?, parts.next()?) {
        (Protocol::Ip4(ip), Protocol::Tcp(_)) => Some(ip.into()),
        (Protocol::Ip6(ip), Protocol::Tcp(_)) => Some(ip.into()),
        _ => None,
    }
}

impl Transport for PendingLimit {
    type Output = <BoxedTransport as Transport>::Output;
    type Error = io::Error;
    type ListenerUpgrade = Upgrade;
    type Dial = <BoxedTransport as Transport>::Dial;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<io::Error>> {
        self.inner.listen_on(id, address)
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.inner.remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<io::Error>> {
        self.inner.dial(address, options)
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Upgrade, io::Error>> {
        let event = ready!(Pin::new(&mut self.inner).poll(cx));
        let source = match &event {
            TransportEvent::Incoming { send_back_addr, .. } => tcp_source(send_back_addr),
            _ => None,
        };
        Poll::Ready(match source {
            Some(source) => event.map_upgrade(|upgrade| self.track(source, upgrade)),
            None => event,
        })
    }
}
