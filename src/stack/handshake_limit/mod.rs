//! Limits the inbound connections whose handshake is pending.
//!
//! The limits protect the process's file descriptors and its connection to a relay. When one is
//! reached, `table` decides whether a new connection replaces a pending one, so that idle
//! connections cannot lock other peers out.

#[cfg(feature = "metrics")]
mod metrics;
mod origin;
mod slots;
mod table;

use std::{
    io,
    sync::{Arc, Mutex},
    task::Poll,
    time::Duration,
};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{self, BoxFuture, poll_fn},
};
use web_time::Instant;

#[cfg(feature = "metrics")]
pub(crate) use self::metrics::LimitMetrics;
pub(crate) use self::origin::{Kind, Origin, Source};
use self::{
    slots::{Limit, Occupant, Slots, default_limit},
    table::{Decision, Id},
};
use super::activity;
use crate::{
    error::Error,
    lock::lock,
    observe::{Observers, Throttle},
};

/// A handshake is overdue after this time, and may then lose its slot.
const OVERDUE_AFTER: Duration = Duration::from_secs(3);
/// The same, while its peer has sent nothing.
const SILENT_OVERDUE_AFTER: Duration = Duration::from_secs(1);

type Upgrade<T> = BoxFuture<'static, Result<T, Error>>;

/// What became of an inbound connection because a limit was reached.
#[derive(Clone, Copy)]
enum OverLimit {
    /// It was new, and got no slot.
    Refused,
    /// It lost its slot to a new connection.
    Dropped,
}

impl OverLimit {
    fn label(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Dropped => "dropped",
        }
    }
}

pub(crate) struct HandshakeLimit {
    /// For TCP and WebSocket. `None` follows the open-file limit.
    limit: Option<usize>,
    slots: Arc<Mutex<Slots>>,
    next_id: Id,
    created: Instant,
    #[cfg_attr(not(feature = "metrics"), expect(dead_code))]
    observers: Observers,
    warnings: Throttle,
}

impl HandshakeLimit {
    pub(crate) fn new(limit: Option<usize>, observers: Observers) -> Self {
        Self {
            limit,
            slots: Arc::default(),
            next_id: 0,
            created: Instant::now(),
            observers,
            warnings: Throttle::default(),
        }
    }

    /// Returns `upgrade` with a slot of its own, or else a future that fails.
    pub(crate) fn track<T: Send + 'static>(
        &mut self,
        origin: Origin,
        upgrade: Upgrade<T>,
    ) -> Upgrade<T> {
        let now = self.created.elapsed();
        if let Err(limit) = self.make_room(origin, now) {
            let error = io::Error::other(format!("{limit}, so this connection was refused"));
            return future::err(error.into()).boxed();
        }

        let id = self.next_id;
        self.next_id += 1;
        let (evict, evicted) = oneshot::channel();
        lock(&self.slots).insert(id, Occupant { origin, evict }, now + OVERDUE_AFTER);
        let slot = Slot {
            slots: self.slots.clone(),
            id,
            accepted: now,
        };
        slot.run(upgrade, evicted)
    }

    fn make_room(&self, origin: Origin, now: Duration) -> Result<(), Limit> {
        let limit = self.limit.unwrap_or_else(default_limit);
        let decision = lock(&self.slots).decide(origin, limit, now);
        match decision {
            None => Ok(()),
            Some((reached, Decision::Refuse)) => {
                self.report(reached, OverLimit::Refused);
                Err(reached)
            }
            Some((reached, Decision::Replace(id))) => {
                // The handshake is dropped on its own task. Dropping it here would run the user's
                // observers inside `Swarm::poll`.
                let replaced = lock(&self.slots).remove(id);
                if replaced.is_some_and(|it| it.evict.send(reached).is_ok()) {
                    self.report(reached, OverLimit::Dropped);
                }
                Ok(())
            }
        }
    }

    fn report(&self, limit: Limit, action: OverLimit) {
        #[cfg(feature = "metrics")]
        for metrics in self.observers.metrics.iter() {
            metrics.layers.handshake_limit.counter(action).inc();
        }
        if let Some(count) = self.warnings.count() {
            tracing::warn!(
                cause = %limit,
                action = action.label(),
                remedy = limit.remedy(),
                count,
                "too many pending handshakes"
            );
        }
    }
}

/// Frees its slot when it is dropped.
struct Slot {
    slots: Arc<Mutex<Slots>>,
    id: Id,
    accepted: Duration,
}

impl Slot {
    fn run<T: 'static>(
        self,
        mut upgrade: Upgrade<T>,
        mut evicted: oneshot::Receiver<Limit>,
    ) -> Upgrade<T> {
        let mut is_first_poll = true;
        let mut is_silent = false;
        Box::pin(poll_fn(move |cx| {
            if let Poll::Ready(Ok(limit)) = evicted.poll_unpin(cx) {
                let error = io::Error::other(format!("{limit}, so this handshake was dropped"));
                return Poll::Ready(Err(error.into()));
            }
            let (progress, has_received) = activity::observe(|| upgrade.poll_unpin(cx));
            // A silent peer never wakes the task, so any later poll means that it has sent something.
            if std::mem::take(&mut is_first_poll) && !has_received {
                is_silent = true;
                self.set_overdue_after(SILENT_OVERDUE_AFTER);
            } else if std::mem::take(&mut is_silent) {
                self.set_overdue_after(OVERDUE_AFTER);
            }
            progress
        }))
    }

    fn set_overdue_after(&self, time: Duration) {
        lock(&self.slots).set_deadline(self.id, self.accepted + time);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let occupant = lock(&self.slots).remove(self.id);
        // This may wake a task, so it is dropped after the lock is released.
        drop(occupant);
    }
}
