//! Tells the handshake limit that a peer has sent something.
//!
//! The limit sees only a transport's future, and the socket is several layers inside it. Those
//! layers do their work during `poll`, so a thread-local reaches through them.

use std::cell::Cell;

thread_local! {
    static HAS_RECEIVED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `poll`, and also returns whether it has called `note_received`.
pub(super) fn observe<R>(poll: impl FnOnce() -> R) -> (R, bool) {
    HAS_RECEIVED.set(false);
    let progress = poll();
    (progress, HAS_RECEIVED.get())
}

pub(crate) fn note_received() {
    HAS_RECEIVED.set(true);
}
