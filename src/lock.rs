//! Locks that outlive a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock of this crate guards a change that a panic could leave half made. So one connection's
/// panic need not fail the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
