//! What an admitted connection holds for as long as it is open.

use std::{
    panic::RefUnwindSafe,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    task::Waker,
};

use libp2p_identity::PeerId;
use slab::Slab;

use super::{Admission, Notice, Verdict, Violation, scope::Address};
use crate::{
    error::Error,
    lock::lock,
    observe::{Action, Counted, log_connection},
    rules::peers::LogLine,
    security::SecuredBy,
};

pub(crate) struct ConnectionPermit {
    pub(crate) admission: Arc<Admission>,
    pub(super) serial: u64,
    pub(crate) peer: PeerId,
    pub(crate) secured_by: SecuredBy,
    /// Known only inside a stack.
    address: Option<Address>,
    /// Set once, when the permit becomes revoked. Reading it is one atomic load.
    violation: OnceLock<Box<Violation>>,
    /// This node has dialed, and has heard nothing since the handshake. A listener checks its rule
    /// last, so that is all that a dialer sees of a refusal.
    expects_answer: AtomicBool,
    /// The tasks that wait on the connection or on one of its streams.
    pub(super) wakers: Mutex<Slab<Waker>>,
    /// `None` once the connection has ended.
    gauges: Mutex<Option<Counted>>,
}

/// `Output` holds a permit, and is promised to be unwind safe. A panic leaves none half changed.
impl RefUnwindSafe for ConnectionPermit {}

impl Admission {
    /// For a connection that has passed `check`.
    pub(crate) fn issue(
        self: &Arc<Self>,
        peer: PeerId,
        secured_by: SecuredBy,
        address: Option<Address>,
    ) -> Arc<ConnectionPermit> {
        let permit = Arc::new(ConnectionPermit {
            admission: self.clone(),
            serial: self.registry.next_serial(),
            peer,
            secured_by,
            address,
            violation: OnceLock::new(),
            expects_answer: AtomicBool::new(false),
            wakers: Mutex::default(),
            gauges: Mutex::new(Some(Counted::default())),
        });
        // The rules may have changed since `check`. This review sees a change from before the
        // insertion, and any later change brings a review of its own.
        self.registry.insert(&permit);
        permit.review().into_iter().for_each(LogLine::write);
        if self.rules.has_own_rule(&peer) && permit.check().is_ok() {
            let security = secured_by.security().map(|it| self.label(peer, it));
            let address = permit.address.as_ref().map(ToString::to_string);
            log_connection(peer, security, address);
        }
        permit
    }
}

impl ConnectionPermit {
    /// Fails if the permit is revoked.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Box<Error>> {
        match self.violation.get() {
            None => Ok(()),
            Some(violation) => Err(Box::new(violation.error())),
        }
    }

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
            let has_own_rule = self.admission.rules.has_own_rule(&self.peer);
            self.admission
                .observers
                .early_hang_up(self.peer, has_own_rule);
        }
        is_early
    }

    /// Says that the connection has ended. A stream that outlives it may still have bytes to read,
    /// so the permit can still become revoked, but in silence.
    pub(crate) fn retire(&self) {
        lock(&self.gauges).take();
    }

    /// Revokes the permit if the rules in force forbid its connection, and updates the gauges.
    pub(super) fn review(self: &Arc<Self>) -> Option<LogLine> {
        // Held throughout, so that of two reviews the later one has the last word.
        let mut gauges = lock(&self.gauges);
        let verdict = self.admission.verdict(self.peer, self.secured_by);
        let is_pinned = matches!(verdict, Verdict::Admit { is_pinned: true });
        let record = |action, violation| {
            let address = self.address.as_ref();
            self.admission.record(action, violation, address)
        };
        if let Verdict::Refuse(violation) = verdict {
            // The gauges go with the first verdict, so a connection is logged as closed once.
            let line = gauges.take().map(|_| record(Action::Closed, &violation));
            drop(gauges);
            self.revoke(violation);
            return line;
        }

        let old = gauges.as_ref()?;
        let (line, is_reported) = match &verdict {
            Verdict::Report(_) if old.is_reported => (None, true),
            Verdict::Report(violation) => (Some(record(Action::Reported, violation)), true),
            _ => (None, false),
        };
        let observers = &self.admission.observers;
        *gauges = Some(observers.count(self.secured_by, is_pinned, is_reported));
        line
    }

    fn revoke(self: &Arc<Self>, violation: Violation) {
        // The behaviour is told first, so that it knows the cause when it hears of the closing.
        self.violation.get_or_init(|| {
            let notice = Notice::Revoked(Arc::downgrade(self), violation.clone());
            self.admission.notify(notice);
            Box::new(violation)
        });
        // A task that is woken may drop its stream, which takes this lock.
        let wakers: Vec<Waker> = lock(&self.wakers)
            .iter()
            .map(|(_, it)| it.clone())
            .collect();
        wakers.into_iter().for_each(Waker::wake);
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.admission.registry.remove(self);
    }
}
