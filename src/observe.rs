//! Tells the log and the user's observers how each handshake ended.

use std::{sync::Arc, time::Duration};

use libp2p_core::Endpoint;
use libp2p_identity::PeerId;
use web_time::Instant;

use crate::{error::Error, protocol::Protocol};

pub(crate) type Observer = Arc<dyn Fn(&HandshakeEvent<'_>) + Send + Sync>;

/// How one handshake ended. See [`Config::with_observer`](crate::Config::with_observer).
#[derive(Clone, Copy, Debug)]
pub struct HandshakeEvent<'a> {
    negotiated: Negotiated,
    peer: Option<PeerId>,
    duration: Duration,
    outcome: Outcome<'a>,
}

/// The result in a [`HandshakeEvent`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Outcome<'a> {
    /// The connection is secured. libp2p may still drop it, as when a dial reached another peer
    /// than it asked for.
    Established,
    /// The connection is secured, but its negotiation was tampered with and
    /// [`DowngradeCheck::Warn`](crate::DowngradeCheck::Warn) let it pass. Holds the
    /// [`Error::Downgrade`] that `Enforce` would have failed with.
    Downgraded(&'a Error),
    /// The handshake failed.
    Failed(&'a Error),
    /// The handshake was dropped before it ended: it timed out, or its dial was cancelled.
    Abandoned,
}

impl<'a> HandshakeEvent<'a> {
    /// This node's part: the `Dialer` sends the first message. Where libp2p overrides the role, as
    /// in hole punching, a node can be the `Listener` on a connection that it opened.
    pub fn role(&self) -> Endpoint {
        self.negotiated.role
    }

    /// The handshake that ran.
    pub fn protocol(&self) -> Protocol {
        self.negotiated.protocol
    }

    /// The id that it ran under, which tells aliases apart.
    pub fn protocol_id(&self) -> &'static str {
        self.negotiated.id
    }

    /// The peer, if the handshake got as far as verifying its identity.
    pub fn peer(&self) -> Option<PeerId> {
        self.peer
    }

    /// The time from the start of the handshake to its end, waits for the network included.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// How the handshake ended.
    pub fn outcome(&self) -> Outcome<'a> {
        self.outcome
    }
}

/// What is settled before a handshake starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Negotiated {
    pub(crate) role: Endpoint,
    pub(crate) protocol: Protocol,
    pub(crate) id: &'static str,
}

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

/// Anyone can make a handshake fail, so a failure is no more than `debug`.
fn log(event: &HandshakeEvent<'_>) {
    let Negotiated { role, id, .. } = event.negotiated;
    let peer = event.peer.map(tracing::field::display);
    let duration = event.duration;
    match event.outcome {
        Outcome::Established | Outcome::Downgraded(_) => {
            tracing::debug!(?role, id, peer, ?duration, "handshake established");
        }
        Outcome::Failed(error @ Error::Downgrade { .. }) => {
            tracing::warn!(?role, %error, "downgrade refused");
        }
        Outcome::Failed(error @ (Error::Local { .. } | Error::MessageTooLong { .. })) => {
            tracing::error!(?role, id, %error, "handshake failed on this node");
        }
        Outcome::Failed(error) => {
            tracing::debug!(?role, id, peer, ?duration, %error, "handshake failed");
        }
        Outcome::Abandoned => tracing::debug!(?role, id, peer, ?duration, "handshake abandoned"),
    }
}
