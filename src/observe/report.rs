//! Tells the log and the user's observers how each handshake ended.

use std::sync::Arc;

use libp2p_identity::PeerId;
use web_time::Instant;

use super::{HandshakeEvent, Outcome, log::log};
use crate::{error::Error, protocol::Negotiated};

pub(crate) type Observer = Arc<dyn Fn(&HandshakeEvent<'_>) + Send + Sync>;

/// A running handshake. It reports when it is dropped, so one that times out is reported too.
pub(crate) struct Report {
    negotiated: Negotiated,
    observers: Arc<[Observer]>,
    started: Instant,
    peer: Option<PeerId>,
    tolerated_downgrade: Option<Error>,
    reported: bool,
}

impl Report {
    pub(crate) fn start(negotiated: Negotiated, observers: Arc<[Observer]>) -> Self {
        Self {
            negotiated,
            observers,
            started: Instant::now(),
            peer: None,
            tolerated_downgrade: None,
            reported: false,
        }
    }

    pub(crate) fn identify(&mut self, peer: PeerId) {
        self.peer = Some(peer);
    }

    /// Warns at once, since the handshake may yet fail for another reason.
    pub(crate) fn tolerate(&mut self, downgrade: Error) {
        tracing::warn!(role = ?self.negotiated.role, error = %downgrade, "downgrade accepted");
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

    fn emit(&self, outcome: Outcome<'_>) {
        let event = HandshakeEvent {
            negotiated: self.negotiated,
            peer: self.peer,
            duration: self.started.elapsed(),
            outcome,
        };
        log(&event);
        self.observers.iter().for_each(|observer| observer(&event));
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        if !self.reported {
            self.emit(Outcome::Abandoned);
        }
    }
}
