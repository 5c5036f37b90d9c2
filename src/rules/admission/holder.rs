//! How a connection, or a stream of one, follows its permit.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use super::ConnectionPermit;
use crate::{error::Error, lock::lock};

/// Fails, and wakes its tasks, once its permit is revoked.
pub(crate) struct PermitHolder {
    permit: Arc<ConnectionPermit>,
    /// For each `Task`, its place among the permit's wakers, and a copy of the waker there. A poll
    /// compares its waker with the copy, and so seldom needs the permit's lock.
    waiting: [Option<(usize, Waker)>; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Task {
    Reader,
    Writer,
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

    /// Fails if the permit is revoked.
    #[inline]
    pub(crate) fn check(&self) -> io::Result<()> {
        self.permit.check().map_err(forbidden)
    }

    /// For a poll that is about to return `Pending`: has `task` woken if the permit becomes revoked,
    /// and fails if it has.
    #[inline]
    pub(crate) fn wait<T>(&mut self, task: Task, cx: &Context<'_>) -> Poll<io::Result<T>> {
        let waiting = &mut self.waiting[task as usize];
        if !waiting
            .as_ref()
            .is_some_and(|(_, old)| old.will_wake(cx.waker()))
        {
            let mut wakers = lock(&self.permit.wakers);
            if let Some((place, _)) = waiting {
                wakers.remove(*place);
            }
            let place = wakers.insert(cx.waker().clone());
            // The last copy of the old waker may own a stream, whose `Drop` takes the lock.
            drop(wakers);
            *waiting = Some((place, cx.waker().clone()));
        }
        self.check()?;
        Poll::Pending
    }

    /// Runs `poll` unless the permit is revoked.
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

    pub(crate) fn wake(&self, task: Task) {
        if let Some((_, waker)) = &self.waiting[task as usize] {
            waker.wake_by_ref();
        }
    }
}

impl Drop for PermitHolder {
    fn drop(&mut self) {
        for (place, _) in self.waiting.iter().flatten() {
            lock(&self.permit.wakers).remove(*place);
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
