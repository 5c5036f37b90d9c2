//! Keeps silent connections from using up a node's files.
//!
//! Refusing new connections at the limit would lock honest peers out for as long as silent ones
//! hold the places. So a new one takes the place of an old one, which has had its chance.

use std::{
    collections::HashMap,
    io,
    net::IpAddr,
    sync::{Arc, Mutex, Weak},
    task::Poll,
};

use futures::{FutureExt, future::poll_fn, task::AtomicWaker};

use super::{
    guard::Admitting,
    version::core::{ConnectedPoint, Multiaddr, multiaddr::Protocol},
};
use crate::lock::lock;

/// A quarter of the 1,024 files that a process may have open by default.
const MAX_PENDING: usize = 256;

#[derive(Default)]
pub(super) struct PendingLimit {
    /// The inbound TCP connections that are in their handshake, oldest first.
    pending: Vec<(IpAddr, Weak<Pending>)>,
}

/// Shared between the limit and the connection's task, so that the socket can be closed at once.
struct Pending {
    upgrade: Mutex<Option<Admitting>>,
    task: AtomicWaker,
}

impl PendingLimit {
    pub(super) fn track(&mut self, point: &ConnectedPoint, upgrade: Admitting) -> Admitting {
        let Some(source) = tcp_source(point.get_remote_address()) else {
            return upgrade;
        };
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
            match lock(&pending.upgrade).as_mut() {
                Some(upgrade) => upgrade.poll_unpin(cx),
                None => Poll::Ready(Err(io::Error::other(format!(
                    "over {MAX_PENDING} connections were in their handshake, so this one was ended"
                ))
                .into())),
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
            *lock(&oldest.upgrade) = None;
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
