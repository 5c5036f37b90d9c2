//! Events as `tracing` lines.

use super::{HandshakeEvent, Outcome};
use crate::{error::Error, protocol::Negotiated};

/// Anyone can make a handshake fail, so a failure is no more than `debug`.
pub(super) fn log(event: &HandshakeEvent<'_>) {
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
