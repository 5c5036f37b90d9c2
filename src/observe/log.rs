//! Events as `tracing` lines.

use libp2p_identity::PeerId;

use super::{HandshakeEvent, Outcome, Throttle};
use crate::{error::Error, security::Negotiated};

/// Peers can cause most of these lines at will, so those above `debug` are rate-limited.
#[derive(Default)]
pub(super) struct Log {
    refused_downgrades: Throttle,
    accepted_downgrades: Throttle,
    early_hang_ups: Throttle,
    local_failures: Throttle,
    panics: Throttle,
}

impl Log {
    pub(super) fn handshake_ended(&self, event: &HandshakeEvent<'_>) {
        let Negotiated { role, id, .. } = event.negotiated;
        let peer = event.peer.map(tracing::field::display);
        let duration = event.duration;
        let error = match event.outcome {
            Outcome::Established | Outcome::Downgraded(_) => {
                return tracing::debug!(?role, id, peer, ?duration, "handshake established");
            }
            Outcome::Abandoned => {
                return tracing::debug!(?role, id, peer, ?duration, "handshake abandoned");
            }
            Outcome::Failed(error) => error,
        };
        match error {
            // Whatever has refused the peer has logged that.
            Error::Refused { .. } => return,
            Error::Downgrade { .. } => {
                if let Some(count) = self.refused_downgrades.count() {
                    return tracing::warn!(?role, %error, count, "downgrade refused");
                }
            }
            Error::Local { .. } | Error::MessageTooLong { .. } => {
                if let Some(count) = self.local_failures.count() {
                    return tracing::error!(?role, id, %error, count, "handshake failed on this node");
                }
            }
            _ => {}
        }
        tracing::debug!(?role, id, peer, ?duration, %error, "handshake failed");
    }

    pub(super) fn early_hang_up(&self, peer: PeerId, own_throttle: Option<&Throttle>) {
        if let Some(count) = own_throttle.unwrap_or(&self.early_hang_ups).count() {
            tracing::warn!(
                %peer,
                remedy = "check that peer's log: its rules or its connection limits may exclude this node",
                count,
                "the peer hung up before it sent anything, and may have refused this node"
            );
        }
    }

    pub(super) fn downgrade_accepted(&self, Negotiated { role, .. }: Negotiated, error: &Error) {
        match self.accepted_downgrades.count() {
            Some(count) => tracing::warn!(?role, %error, count, "downgrade accepted"),
            None => tracing::debug!(?role, %error, "downgrade accepted"),
        }
    }

    pub(super) fn observer_panicked(&self) {
        if let Some(count) = self.panics.count() {
            tracing::error!(count, "an observer panicked");
        }
    }
}
