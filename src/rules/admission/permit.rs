//! What an admitted connection holds for as long as it is open. A change to the rules can revoke it.

use std::{
    panic::RefUnwindSafe,
    sync::{Arc, Mutex, OnceLock},
    task::Waker,
};

use libp2p_identity::PeerId;
use slab::Slab;

use super::{Admission, Notice, Verdict, Violation, scope::Address};
use crate::{
    error::Error,
    lock::lock,
    observe::{ConnectionCount, HangUpWatch},
    rules::{
        log::{Action, log_connection},
        peers::LogLine,
    },
    security::SecuredBy,
};

pub(crate) struct ConnectionPermit {
    pub(crate) admission: Arc<Admission>,
    pub(super) serial: u64,
    pub(crate) peer: PeerId,
    pub(crate) secured_by: SecuredBy,
    /// Known only inside a stack.
    address: Option<Address>,
    /// Set once, when the permit is revoked. Reading it is one atomic load.
    violation: OnceLock<Box<Violation>>,
    /// The tasks that wait on the connection or on one of its streams.
    pub(super) wakers: Mutex<Slab<Waker>>,
    /// `None` once the connection has ended.
    standing: Mutex<Option<Standing>>,
    pub(crate) hang_up_watch: HangUpWatch,
}

/// How an open connection is counted, as of its last review.
#[derive(Default)]
struct Standing {
    is_reported: bool,
    _as_open: Option<ConnectionCount>,
    #[cfg(feature = "metrics")]
    _as_reported: Option<ConnectionCount>,
}

/// `Output` holds a permit, and must stay unwind safe. A panic never leaves a permit half updated.
impl RefUnwindSafe for ConnectionPermit {}

impl Admission {
    /// For a connection that has passed `check`.
    pub(crate) fn issue(
        self: &Arc<Self>,
        peer: PeerId,
        secured_by: SecuredBy,
        address: Option<Address>,
    ) -> Arc<ConnectionPermit> {
        let has_own_rule = self.rules.has_own_rule(&peer);
        let own_throttle = has_own_rule.then(|| self.log.early_hang_ups.of(peer));
        let permit = Arc::new(ConnectionPermit {
            admission: self.clone(),
            serial: self.registry.next_serial(),
            peer,
            secured_by,
            address,
            violation: OnceLock::new(),
            wakers: Mutex::default(),
            standing: Mutex::new(Some(Standing::default())),
            hang_up_watch: HangUpWatch::new(peer, own_throttle, self.observers.clone()),
        });
        // The rules may have changed since `check`. This review sees any change made before the
        // insertion, and a later change triggers its own review.
        self.registry.insert(&permit);
        permit.review().into_iter().for_each(LogLine::write);
        if has_own_rule && permit.check().is_ok() {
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

    /// Marks the connection as ended. A stream that outlives it may still have bytes to read, so
    /// the permit can still be revoked, but that is no longer logged.
    pub(crate) fn retire(&self) {
        lock(&self.standing).take();
    }

    /// Revokes the permit if the rules in force forbid its connection, and updates the gauges.
    pub(super) fn review(self: &Arc<Self>) -> Option<LogLine> {
        // The lock is held throughout, so that the later of two concurrent reviews takes effect.
        let mut standing = lock(&self.standing);
        let verdict = self.admission.verdict(self.peer, self.secured_by);
        let is_pinned = matches!(verdict, Verdict::Admit { is_pinned: true });
        let record = |action, violation| {
            let address = self.address.as_ref();
            self.admission.record(action, violation, address)
        };
        if let Verdict::Refuse(violation) = verdict {
            // Only the first refusal finds a `Standing`, so the closing is logged once.
            let line = standing.take().map(|_| record(Action::Closed, &violation));
            drop(standing);
            self.revoke(violation);
            return line;
        }

        let old = standing.as_ref()?;
        let (line, is_reported) = match &verdict {
            Verdict::Report(_) if old.is_reported => (None, true),
            Verdict::Report(violation) => (Some(record(Action::Reported, violation)), true),
            _ => (None, false),
        };
        let observers = &self.admission.observers;
        *standing = Some(Standing {
            is_reported,
            _as_open: Some(ConnectionCount::new(observers, self.secured_by, is_pinned)),
            #[cfg(feature = "metrics")]
            _as_reported: is_reported.then(|| {
                let metrics = observers.metrics.iter().map(|it| &it.layers.rules);
                ConnectionCount::in_gauges(
                    metrics.map(|it| it.reported_connections.clone()).collect(),
                )
            }),
        });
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
