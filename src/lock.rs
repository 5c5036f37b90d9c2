//! Locking that ignores poisoning.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock in this crate protects a change that a panic could leave incomplete, so one connection's
/// panic need not fail the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
