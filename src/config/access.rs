//! The interface through which an optional layer decides which peers may connect, and stay connected.
//!
//! `crate::layers` selects its one implementation at compile time.

use std::{
    io,
    task::{Context, Poll, Waker},
};

use libp2p_identity::PeerId;

use super::Settings;
use crate::{error::Error, observe::HangUpWatch, security::SecuredBy};

/// The implementing type is the layer's own part of a `Config`, in `Settings::access`.
pub(crate) trait AccessControl {
    type Handle: ConnectionHandle;

    /// Runs on each authenticated peer, and refuses it with an error. Otherwise it returns whether
    /// the peer has proved an ML-DSA key that is pinned for it.
    fn check(settings: &Settings, peer: PeerId, secured_by: SecuredBy) -> Result<bool, Error>;

    /// Runs when the handshake of a peer that has passed `check` is complete.
    fn admit(settings: &Settings, peer: PeerId, secured_by: SecuredBy) -> Self::Handle;

    /// Runs after a setting has changed that may concern the layer.
    fn on_change(_settings: &mut Settings, _change: Change) {}
}

pub(crate) enum Change {
    Policy,
    #[cfg(feature = "metrics")]
    Metrics,
    /// Another security protocol is offered beside this crate's.
    OtherProtocol,
}

/// What a connection holds while it is open. By default, it cannot be revoked.
pub(crate) trait ConnectionHandle {
    fn hang_up_watch(&self) -> &HangUpWatch;

    /// Fails if the connection has been revoked.
    fn check(&self) -> io::Result<()> {
        Ok(())
    }

    fn wake_on_revocation(&mut self, _task: Task, _waker: &Waker) {}

    /// Returns `Pending`, and has `task` woken if the connection is revoked. Fails if it already is.
    #[inline]
    fn wait<T>(&mut self, task: Task, cx: &Context<'_>) -> Poll<io::Result<T>> {
        self.wake_on_revocation(task, cx.waker());
        self.check()?;
        Poll::Pending
    }
}

/// A reader and a writer can wait on one connection at the same time.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Reader,
    Writer,
}
