//! Reports how each handshake ended, exactly once.

use libp2p_identity::PeerId;
use web_time::Instant;

use super::{HandshakeEvent, Observers, Outcome};
use crate::{
    error::Error,
    security::{Negotiated, Security},
};

/// A running handshake. It reports when it is dropped, so one that times out is reported too.
pub(crate) struct Report {
    negotiated: Negotiated,
    observers: Observers,
    started: Instant,
    peer: Option<PeerId>,
    security: Option<Security>,
    tolerated_downgrade: Option<Error>,
    reported: bool,
}

impl Report {
    pub(crate) fn start(negotiated: Negotiated, observers: Observers) -> Self {
        Self {
            negotiated,
            observers,
            started: Instant::now(),
            peer: None,
            security: None,
            tolerated_downgrade: None,
            reported: false,
        }
    }

    pub(crate) fn set_peer(&mut self, peer: PeerId) {
        self.peer = Some(peer);
    }

    pub(crate) fn set_security(&mut self, security: Security) {
        self.security = Some(security);
    }

    /// Warns at once, since the handshake may yet fail for another reason.
    pub(crate) fn tolerate_downgrade(&mut self, downgrade: Error) {
        self.observers
            .log
            .downgrade_accepted(self.negotiated, &downgrade);
        self.tolerated_downgrade = Some(downgrade);
    }

    pub(crate) fn finish(mut self, failure: Option<&Error>) {
        self.reported = true;
        self.emit(match (failure, &self.tolerated_downgrade) {
            (Some(error), _) => Outcome::Failed(error),
            (None, Some(downgrade)) => Outcome::Downgraded(downgrade),
            (None, None) => Outcome::Established,
        });
    }

    /// Reports nothing, because another attempt replaces this one.
    #[cfg(feature = "_swarm")]
    pub(crate) fn withdraw(mut self) {
        self.reported = true;
    }

    fn emit(&self, outcome: Outcome<'_>) {
        self.observers.handshake_ended(&HandshakeEvent {
            negotiated: self.negotiated,
            peer: self.peer,
            security: self.security,
            duration: self.started.elapsed(),
            outcome,
        });
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        if !self.reported {
            self.emit(Outcome::Abandoned);
        }
    }
}
