//! How a connection, or one of its streams, notices that its permit has been revoked.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use super::ConnectionPermit;
use crate::{
    config::{ConnectionHandle, Task},
    error::Error,
    lock::lock,
    observe::HangUpWatch,
};

pub(crate) struct PermitHolder {
    permit: Arc<ConnectionPermit>,
    /// For each `Task`, its index among the permit's wakers, and a copy of the waker there. A poll
    /// compares its waker with the copy, and so seldom needs the permit's lock.
    waiting: [Option<(usize, Waker)>; 2],
}

impl PermitHolder {
    pub(crate) fn new(permit: Arc<ConnectionPermit>) -> Self {
        Self {
            permit,
            waiting: [None, None],
        }
    }

    pub(crate) fn permit(&self) -> &Arc<ConnectionPermit> {
        &self.permit
    }

    /// Runs `poll` unless the permit is revoked. If that is `Pending`, a revocation wakes `task`.
    #[inline]
    pub(crate) fn poll<T>(
        &mut self,
        task: Task,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        self.check()?;
        match poll(cx) {
            Poll::Pending => self.wait(task, cx),
            ready => ready,
        }
    }
}

impl ConnectionHandle for PermitHolder {
    #[inline]
    fn hang_up_watch(&self) -> &HangUpWatch {
        &self.permit.hang_up_watch
    }

    #[inline]
    fn check(&self) -> io::Result<()> {
        self.permit.check().map_err(forbidden)
    }

    #[inline]
    fn wake_on_revocation(&mut self, task: Task, waker: &Waker) {
        let waiting = &mut self.waiting[task as usize];
        if waiting
            .as_ref()
            .is_some_and(|(_, old)| old.will_wake(waker))
        {
            return;
        }
        let mut wakers = lock(&self.permit.wakers);
        if let Some((index, _)) = waiting {
            wakers.remove(*index);
        }
        let index = wakers.insert(waker.clone());
        // The last copy of the old waker may own a stream, whose `Drop` takes the lock.
        drop(wakers);
        *waiting = Some((index, waker.clone()));
    }
}

impl Drop for PermitHolder {
    fn drop(&mut self) {
        for (index, _) in self.waiting.iter().flatten() {
            lock(&self.permit.wakers).remove(*index);
        }
    }
}

#[cold]
fn forbidden(error: Box<Error>) -> io::Error {
    io::Error::new(
        io::ErrorKind::PermissionDenied,
        error as Box<dyn std::error::Error + Send + Sync>,
    )
}
