//! Notices a dialed peer that hangs up before it has sent anything.
//!
//! A listener checks the dialer after the last handshake message, so such a hang-up is all that the
//! dialer sees of a refusal.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use libp2p_identity::PeerId;

use super::{Observers, Throttle};

pub(crate) struct HangUpWatch {
    pub(crate) peer: PeerId,
    expects_answer: AtomicBool,
    /// Limits the warnings about this peer. Without it, they share a limit with other peers'.
    own_throttle: Option<Arc<Throttle>>,
    pub(crate) observers: Observers,
}

/// `Output` holds this, and is unwind safe. The observers' callbacks are never called from here.
impl std::panic::RefUnwindSafe for HangUpWatch {}
impl std::panic::UnwindSafe for HangUpWatch {}

impl HangUpWatch {
    pub(crate) fn new(
        peer: PeerId,
        own_throttle: Option<Arc<Throttle>>,
        observers: Observers,
    ) -> Self {
        Self {
            peer,
            expects_answer: AtomicBool::new(false),
            own_throttle,
            observers,
        }
    }

    /// Starts watching. Only a dialer calls this.
    pub(crate) fn expect_answer(&self) {
        self.expects_answer.store(true, Ordering::Relaxed);
    }

    /// The peer has sent something, or this node is closing the connection.
    #[inline]
    pub(crate) fn expect_no_answer(&self) {
        self.expects_answer.store(false, Ordering::Relaxed);
    }

    /// The connection has ended or failed. If an answer was still expected, reports that once and
    /// returns `true`.
    pub(crate) fn note_hang_up(&self) -> bool {
        let is_early = self.expects_answer.swap(false, Ordering::Relaxed);
        if is_early {
            #[cfg(feature = "metrics")]
            for metrics in self.observers.metrics.iter() {
                metrics.early_hang_ups.inc();
            }
            self.observers
                .log
                .early_hang_up(self.peer, self.own_throttle.as_deref());
        }
        is_early
    }
}
