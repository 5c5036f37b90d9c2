//! What an admitted connection holds for as long as it is open.

use std::{
    panic::RefUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    task::Waker,
};

use futures::task::AtomicWaker;
use libp2p_identity::PeerId;

use super::{Admission, Enforcement, Verdict, Violation, scope::Address};
use crate::{
    error::Error,
    lock::lock,
    observe::{Action, Counted},
    security::SecuredBy,
};

pub(crate) struct Ticket {
    admission: Arc<Admission>,
    pub(super) serial: u64,
    pub(crate) peer: PeerId,
    pub(crate) secured_by: SecuredBy,
    pub(super) issuer: Issuer,
    /// Known only to a guard or a behaviour.
    address: Option<Address>,
    /// Set once, when the ticket becomes void. Reading it is one atomic load.
    violation: OnceLock<Box<Violation>>,
    /// One for each `Task`.
    wakers: [AtomicWaker; 3],
    state: Mutex<State>,
}

/// `Output` holds a ticket, and is promised to be unwind safe. A panic leaves none half changed.
impl RefUnwindSafe for Ticket {}

/// Which part of the node asked for a ticket.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Issuer {
    /// A handshake, or a guard for a connection that had no handshake of this crate.
    Transport,
    /// A guard, for a connection that already has a ticket under other rules.
    SecondGuard,
    /// The behaviour, for a connection that no guard with its rules has seen.
    Behaviour,
}

/// Who may be waiting on a connection when its ticket becomes void.
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Reader,
    Writer,
    Muxer,
}

/// Has one task woken when a ticket becomes void.
pub(crate) struct Waiter {
    task: Task,
    /// The waker that the ticket has. Giving it the same one again would slow every poll down.
    registered: Option<Waker>,
}

impl Waiter {
    pub(crate) fn new(task: Task) -> Self {
        Self {
            task,
            registered: None,
        }
    }

    /// As `Ticket::check`, and has `waker` woken if the ticket becomes void later.
    #[inline]
    pub(crate) fn wait(&mut self, ticket: &Ticket, waker: &Waker) -> Result<(), Box<Error>> {
        let is_registered = self
            .registered
            .as_ref()
            .is_some_and(|old| old.will_wake(waker));
        if !is_registered {
            ticket.wakers[self.task as usize].register(waker);
            self.registered = Some(waker.clone());
        }
        ticket.check()
    }
}

#[derive(Default)]
struct State {
    /// The connection's place in the gauge of open connections, and whether that is as pinned.
    open: Option<(Counted, bool)>,
    /// Its place in the gauge of connections that would be refused.
    reported: Option<Counted>,
    /// The behaviour has been sent this ticket, and has not yet enforced it.
    awaits_behaviour: bool,
}

impl Admission {
    /// For a connection that has passed `check`.
    pub(crate) fn issue(
        self: &Arc<Self>,
        peer: PeerId,
        secured_by: SecuredBy,
        issuer: Issuer,
        address: Option<Address>,
    ) -> Arc<Ticket> {
        let ticket = Arc::new(Ticket {
            admission: self.clone(),
            serial: self.registry.next_serial(),
            peer,
            secured_by,
            issuer,
            address,
            violation: OnceLock::new(),
            wakers: Default::default(),
            state: Mutex::default(),
        });
        // The rules may have changed since `check`. `enforce` sees a change from before the
        // insertion, and the registry's review sees any later one.
        self.registry.insert(&ticket);
        ticket.enforce();
        ticket
    }
}

impl Ticket {
    pub(super) fn admission(&self) -> &Admission {
        &self.admission
    }

    /// Fails if the ticket is void.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Box<Error>> {
        match self.violation.get() {
            None => Ok(()),
            Some(violation) => Err(Box::new(violation.error())),
        }
    }

    /// For a task that will never wait again, since this uses its waker up.
    pub(crate) fn wake(&self, task: Task) {
        self.wakers[task as usize].wake();
    }

    /// Voids the ticket if the rules in force forbid its connection.
    pub(crate) fn enforce(self: &Arc<Self>) {
        let mut state = self.state();
        state.awaits_behaviour = false;
        if let Some(violation) = self.judge(&mut state) {
            self.void(violation);
        }
    }

    /// After a change of the rules. Under `OnConnect`, enforcing is left to the behaviour.
    pub(super) fn review(self: &Arc<Self>) {
        if self.admission.enforcement != Enforcement::OnConnect {
            return self.enforce();
        }
        let mut state = self.state();
        let Some(violation) = self.judge(&mut state) else {
            return;
        };
        let registry = &self.admission.registry;
        if !registry.has_behaviour() {
            registry.warn_that_nothing_closes(&violation.error());
        } else if !state.awaits_behaviour {
            state.awaits_behaviour = true;
            registry.send_to_behaviours(self);
        }
    }

    /// Brings the gauges up to date. Returns the violation, if the ticket should become void.
    fn judge(&self, state: &mut State) -> Option<Violation> {
        if self.violation.get().is_some() {
            return None;
        }
        let verdict = self.admission.verdict(self.peer, self.secured_by);
        self.count_as_open(state, matches!(verdict, Verdict::Admit { is_pinned: true }));
        match verdict {
            Verdict::Admit { .. } => state.reported = None,
            Verdict::Report(_) if state.reported.is_some() => {}
            Verdict::Report(violation) => {
                state.reported = Some(self.admission.observers.count_reported());
                self.record(Action::Reported, &violation);
            }
            Verdict::Refuse(violation) => return Some(violation),
        }
        None
    }

    fn count_as_open(&self, state: &mut State, is_pinned: bool) {
        let is_up_to_date = matches!(state.open, Some((_, was_pinned)) if was_pinned == is_pinned);
        if self.issuer == Issuer::Transport && !is_up_to_date {
            let observers = &self.admission.observers;
            state.open = Some((observers.count_open(self.secured_by, is_pinned), is_pinned));
        }
    }

    fn void(self: &Arc<Self>, violation: Violation) {
        self.record(Action::Closed, &violation);
        // First, so that a behaviour has the ticket by the time that it hears of the closing.
        self.admission.registry.send_to_behaviours(self);
        self.violation.get_or_init(|| Box::new(violation));
        for waker in &self.wakers {
            waker.wake();
        }
    }

    fn record(&self, action: Action, violation: &Violation) {
        // Without a guard, a connection has one ticket from its handshake and one from the
        // behaviour. Only the second is logged, since it has the address.
        let registry = &self.admission.registry;
        if self.address.is_none() && registry.has_ticket_from_behaviour(self.peer) {
            return;
        }
        self.admission
            .record(action, violation, self.address.as_ref());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.admission.registry.remove(self);
    }
}
