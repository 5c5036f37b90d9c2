//! Limits the inbound connections that are in their handshake.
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
    version::{
        PeerId,
        core::{ConnectedPoint, multiaddr::Protocol},
    },
};
use crate::lock::lock;

const MAX_PENDING: usize = 256;
/// With no more handshakes than this, a source may be an honest one that is merely busy.
const ALLOWANCE_PER_SOURCE: usize = 8;

/// Each has a limit of its own, so that a flood of one kind leaves the others open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Tcp,
    WebSocket,
    Udp,
    Relayed,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Ip4(u32),
    /// The first 64 bits, since one customer has all the addresses behind them.
    Ip6(u64),
    Relay(PeerId),
    Unknown,
}

#[derive(Default)]
pub(super) struct PendingLimit {
    /// Oldest first.
    pending: HashMap<Kind, Vec<(Source, Weak<Pending>)>>,
}

/// Shared between the limit and the connection's task, so that the socket can be closed at once.
struct Pending {
    upgrade: Mutex<Option<Admitting>>,
    task: AtomicWaker,
}

impl PendingLimit {
    pub(super) fn track(&mut self, point: &ConnectedPoint, upgrade: Admitting) -> Admitting {
        let Some((kind, source)) = classify(point) else {
            return upgrade;
        };
        let limit = kind.limit();
        let others = self.pending.entry(kind).or_default();
        others.retain(|(_, pending)| pending.strong_count() > 0);
        while others.len() >= limit {
            let (_, chosen) = others.remove(choose_one_to_end(others));
            if let Some(chosen) = chosen.upgrade() {
                *lock(&chosen.upgrade) = None;
                chosen.task.wake();
            }
        }
        let pending = Arc::new(Pending {
            upgrade: Mutex::new(Some(upgrade)),
            task: AtomicWaker::new(),
        });
        others.push((source, Arc::downgrade(&pending)));
        Box::pin(poll_fn(move |cx| {
            pending.task.register(cx.waker());
            match lock(&pending.upgrade).as_mut() {
                Some(upgrade) => upgrade.poll_unpin(cx),
                None => Poll::Ready(Err(io::Error::other(format!(
                    "over {limit} connections were in their handshake, so this one was ended"
                ))
                .into())),
            }
        }))
    }
}

impl Kind {
    fn limit(self) -> usize {
        let with_sockets = MAX_PENDING.min(max_open_files() / 4);
        let limit = match self {
            Self::Tcp => with_sockets,
            // Each may hold a whole message of 1 MiB.
            Self::WebSocket => with_sockets / 8,
            // Each has the state of TLS and QUIC, which outlasts it by seconds.
            Self::Udp => MAX_PENDING / 2,
            Self::Relayed => MAX_PENDING,
        };
        limit.max(ALLOWANCE_PER_SOURCE)
    }
}

fn max_open_files() -> usize {
    #[cfg(unix)]
    if let Ok(files) = rlimit::Resource::NOFILE.get_soft() {
        return files.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}

/// The oldest of the busiest source, if that is over its allowance, and otherwise the oldest of all.
fn choose_one_to_end(pending: &[(Source, Weak<Pending>)]) -> usize {
    let mut counts: HashMap<Source, usize> = HashMap::new();
    for (source, _) in pending {
        *counts.entry(*source).or_default() += 1;
    }
    let most = counts.values().max();
    let most = most.filter(|&&most| most > ALLOWANCE_PER_SOURCE);
    let is_of_the_busiest = |(source, _): &(Source, _)| counts.get(source) == most;
    pending.iter().position(is_of_the_busiest).unwrap_or(0)
}

/// `None` for a connection that cannot come from a stranger, such as one in memory.
fn classify(point: &ConnectedPoint) -> Option<(Kind, Source)> {
    if let ConnectedPoint::Listener { local_addr, .. } = point
        && point.is_relayed()
    {
        let relay = local_addr.iter().find_map(|part| match part {
            Protocol::P2p(relay) => Some(Source::Relay(relay)),
            _ => None,
        });
        return Some((Kind::Relayed, relay.unwrap_or(Source::Unknown)));
    }
    let mut parts = point.get_remote_address().iter();
    let ip = match parts.next()? {
        Protocol::Ip4(ip) => IpAddr::V4(ip),
        Protocol::Ip6(ip) => ip.to_canonical(),
        _ => return None,
    };
    let source = match ip {
        IpAddr::V4(ip) => Source::Ip4(ip.to_bits()),
        IpAddr::V6(ip) => Source::Ip6((ip.to_bits() >> 64) as u64),
    };
    Some(match (parts.next()?, parts.last()) {
        // The source of a packet can be forged, to make an honest one look busy.
        (Protocol::Udp(_), _) => (Kind::Udp, Source::Unknown),
        (_, Some(Protocol::Ws(_) | Protocol::Wss(_))) => (Kind::WebSocket, source),
        _ => (Kind::Tcp, source),
    })
}
