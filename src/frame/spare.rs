//! An idle connection holds no buffer. It borrows its thread's, which has grown to the largest
//! frames that the thread has seen, so a busy one needs no allocation either.

use std::{cell::Cell, thread::LocalKey};

pub(super) struct Spare(&'static LocalKey<Cell<Vec<u8>>>);

thread_local! {
    static READING: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static WRITING: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Its length is its size, and it holds the bytes of earlier frames.
pub(super) const FOR_READING: Spare = Spare(&READING);
/// Empty.
pub(super) const FOR_WRITING: Spare = Spare(&WRITING);

impl Spare {
    /// Has no capacity if another connection has the buffer, or the thread is ending.
    #[inline]
    pub(super) fn take(&self) -> Vec<u8> {
        self.0.try_with(Cell::take).unwrap_or_default()
    }

    /// Of two buffers, the larger is kept.
    #[inline]
    pub(super) fn give(&self, buffer: Vec<u8>) {
        let keep = |spare: &Cell<Vec<u8>>| {
            spare.set(std::cmp::max_by_key(spare.take(), buffer, Vec::capacity));
        };
        self.0.try_with(keep).ok();
    }
}
