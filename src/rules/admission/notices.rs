//! What a stack's admission tells its behaviour.

use std::{
    collections::VecDeque,
    sync::{Mutex, Weak},
};

use futures::task::AtomicWaker;

use super::{ConnectionPermit, Violation};
use crate::lock::lock;

/// Any peer can cause refusals, so they are dropped while this many notices are queued.
const MAX_WAITING: usize = 256;

pub(crate) enum Notice {
    Revoked(Weak<ConnectionPermit>, Violation),
    Refused(Violation),
    RulesChanged,
}

#[derive(Default)]
pub(crate) struct Notices {
    queue: Mutex<Queue>,
    pub(crate) reader: AtomicWaker,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Notice>,
    /// One notice stands for all changes until it is taken.
    has_rules_changed: bool,
}

impl Notices {
    pub(super) fn push(&self, notice: Notice) {
        let mut queue = lock(&self.queue);
        let is_needless = match notice {
            Notice::Revoked(..) => false,
            Notice::Refused(_) => queue.waiting.len() >= MAX_WAITING,
            Notice::RulesChanged => std::mem::replace(&mut queue.has_rules_changed, true),
        };
        if !is_needless {
            queue.waiting.push_back(notice);
        }
        drop(queue);
        self.reader.wake();
    }

    pub(crate) fn take_all(&self) -> VecDeque<Notice> {
        std::mem::take(&mut *lock(&self.queue)).waiting
    }
}
