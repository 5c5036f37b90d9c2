//! Events as `tracing` lines.

use std::{
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use web_time::Instant;

use super::{Action, HandshakeEvent, Outcome};
use crate::{
    error::{Error, Refusal},
    protocol::Negotiated,
};

/// Strangers can cause each kind of line at will, so those above `debug` are thinned out.
#[derive(Default)]
pub(super) struct Log {
    lockout: OnceLock<()>,
    refused_downgrades: Throttle,
    accepted_downgrades: Throttle,
    refused_peers: Throttle,
    skipped_dials: Throttle,
    local_failures: Throttle,
    panics: Throttle,
}

impl Log {
    pub(super) fn event(&self, event: &HandshakeEvent<'_>) {
        let Negotiated { role, id, .. } = event.negotiated;
        let peer = event.peer.map(tracing::field::display);
        let duration = event.duration;
        match event.outcome {
            Outcome::Established | Outcome::Downgraded(_) => {
                tracing::debug!(?role, id, peer, ?duration, "handshake established");
            }
            Outcome::Failed(error) => {
                if self.alarm(event.negotiated, error).is_none() {
                    tracing::debug!(?role, id, peer, ?duration, %error, "handshake failed");
                }
            }
            Outcome::Abandoned => {
                tracing::debug!(?role, id, peer, ?duration, "handshake abandoned");
            }
        }
    }

    /// Logs a failure that the operator should see. `None` if it did not.
    fn alarm(&self, Negotiated { role, id, .. }: Negotiated, error: &Error) -> Option<()> {
        match error {
            Error::Downgrade { .. } => {
                let count = self.refused_downgrades.admit(Instant::now())?;
                tracing::warn!(?role, %error, count, "downgrade refused");
            }
            Error::Local { .. } | Error::MessageTooLong { .. } => {
                let count = self.local_failures.admit(Instant::now())?;
                tracing::error!(?role, id, %error, count, "handshake failed on this node");
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn refusal(&self, action: Action, error: &Error, address: Option<String>) {
        // A name in an address can be a peer's text.
        let address = address.as_ref().map(tracing::field::debug);
        let remedy = match error {
            Error::Refused { reason, .. } => Some(remedy(reason)),
            _ => None,
        };
        match action {
            Action::Refused => match self.refused_peers.admit(Instant::now()) {
                Some(count) => tracing::warn!(%error, address, remedy, count, "peer refused"),
                None => tracing::debug!(%error, address, remedy, "peer refused"),
            },
            // A healthy fleet skips its members' QUIC addresses in every dial.
            Action::Skipped => match self.skipped_dials.admit(Instant::now()) {
                Some(count) => tracing::info!(%error, address, remedy, count, "address not dialed"),
                None => tracing::debug!(%error, address, remedy, "address not dialed"),
            },
            // Only the operator can cause these.
            Action::Closed => tracing::warn!(%error, address, remedy, "connection closed"),
        }
    }

    pub(super) fn lockout(&self) {
        if self.lockout.set(()).is_ok() {
            tracing::warn!(
                "the policy is classical-only, so every peer whose rule is `hybrid` or a \
                 fingerprint will be refused: lift those rules, or choose another policy"
            );
        }
    }

    pub(super) fn downgrade_accepted(&self, Negotiated { role, .. }: Negotiated, error: &Error) {
        match self.accepted_downgrades.admit(Instant::now()) {
            Some(count) => tracing::warn!(?role, %error, count, "downgrade accepted"),
            None => tracing::debug!(?role, %error, "downgrade accepted"),
        }
    }

    pub(super) fn observer_panicked(&self) {
        if let Some(count) = self.panics.admit(Instant::now()) {
            tracing::error!(count, "an observer panicked");
        }
    }
}

fn remedy(reason: &Refusal) -> &'static str {
    match reason {
        Refusal::NotHybrid | Refusal::DeclinedHybrid => {
            "give both nodes the policy prefer-hybrid, or lift the rule"
        }
        Refusal::OtherProtocol => {
            "connect by TCP, WebSocket or a relay. Both sides need the rule and the guard, or the \
             one without picks QUIC"
        }
        Refusal::UnknownSecurity => {
            "put Config::guard round the whole transport. Both sides need the rule, or the one \
             without picks QUIC"
        }
        Refusal::NoKey => "start the peer with its ML-DSA key. If it has one, this is an impostor",
        Refusal::OtherKey(_) => {
            "if the key was changed on purpose, pin the new one. If not, this is an impostor"
        }
        Refusal::BadSignature => "treat the peer as an impostor, or as a faulty implementation",
        Refusal::Denied => "if the peer should get in, give it another rule",
    }
}

/// In each minute, admits the first three lines, and then the 10th, the 100th and so on.
#[derive(Default)]
struct Throttle(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    minute_began: Option<Instant>,
    this_minute: u64,
    total: u64,
}

impl Throttle {
    /// If this line is to be logged, how many there have been in all.
    fn admit(&self, now: Instant) -> Option<u64> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if (counts.minute_began).is_none_or(|began| now >= began + Duration::from_secs(60)) {
            (counts.minute_began, counts.this_minute) = (Some(now), 0);
        }
        counts.this_minute += 1;
        counts.total += 1;
        let place = counts.this_minute;
        (place <= 3 || place == 10_u64.pow(place.ilog10())).then_some(counts.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_minute_logs_again_and_keeps_the_count() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let admitted = |at| Vec::from_iter((0..200).filter_map(|_| throttle.admit(at)));
        assert_eq!(admitted(start), [1, 2, 3, 10, 100]);
        assert_eq!(admitted(start + Duration::from_secs(59)), [0; 0]);
        assert_eq!(
            admitted(start + Duration::from_secs(60)),
            [401, 402, 403, 410, 500]
        );
    }
}
