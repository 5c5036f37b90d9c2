//! Events as `tracing` lines.

use std::sync::OnceLock;

use libp2p_identity::PeerId;

use super::{
    Action, HandshakeEvent, Outcome,
    throttle::{PeerThrottle, Throttle},
};
use crate::{
    error::{Error, Refusal},
    security::{Negotiated, Security},
};

/// Peers can cause most kinds of line at will, so those above `debug` are thinned out.
#[derive(Default)]
pub(super) struct Log {
    lockout: OnceLock<()>,
    report_mode: OnceLock<()>,
    refused_downgrades: Throttle,
    accepted_downgrades: Throttle,
    refused_peers: PeerThrottle,
    reported_peers: PeerThrottle,
    early_hang_ups: PeerThrottle,
    skipped_dials: Throttle,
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
            // `violation` has logged it.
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

    pub(super) fn violation(
        &self,
        action: Action,
        error: &Error,
        address: Option<String>,
        listed_peer: Option<PeerId>,
    ) {
        // `Debug` escapes the address, in which a name can be a peer's text.
        let address = address.as_ref().map(tracing::field::debug);
        let remedy = match error {
            Error::Refused {
                reason: Refusal::OtherProtocol | Refusal::PolicyRequiresHybrid,
                ..
            } if matches!(action, Action::Skipped) => Some(
                "none, if the dial also has an address of the peer on TCP, WebSocket or a relay",
            ),
            Error::Refused { reason, .. } => Some(remedy(reason, listed_peer.is_some())),
            _ => None,
        };
        match action {
            Action::Refused => match self.refused_peers.count(listed_peer) {
                Some(count) => tracing::warn!(%error, address, remedy, count, "peer refused"),
                None => tracing::debug!(%error, address, remedy, "peer refused"),
            },
            Action::Reported => match self.reported_peers.count(listed_peer) {
                Some(count) => {
                    tracing::warn!(%error, address, remedy, count, "peer would be refused");
                }
                None => tracing::debug!(%error, address, remedy, "peer would be refused"),
            },
            // This is no warning: a healthy fleet skips its members' QUIC addresses in every dial.
            Action::Skipped => match self.skipped_dials.count() {
                Some(count) => tracing::info!(%error, address, remedy, count, "address not dialed"),
                None => tracing::debug!(%error, address, remedy, "address not dialed"),
            },
            // Only the operator can cause these, so all are logged.
            Action::Closed => tracing::warn!(%error, address, remedy, "connection closed"),
        }
    }

    pub(super) fn early_hang_up(&self, peer: PeerId, has_own_rule: bool) {
        if let Some(count) = self.early_hang_ups.count(has_own_rule.then_some(peer)) {
            tracing::warn!(
                %peer,
                remedy = "read that peer's log: its rules or its limits may keep this node out",
                count,
                "the peer hung up before it sent anything, and may have refused this node"
            );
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

    pub(super) fn report_mode(&self) {
        if self.report_mode.set(()).is_ok() {
            tracing::warn!(
                enforcement = %"report",
                remedy = "set the enforcement to `always` when the roll-out is complete",
                "rules are only reported, so a peer that does not meet its pin or `hybrid` is admitted"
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

/// For a peer with a line of its own. Strangers cannot cause these, so all are logged.
pub(crate) fn log_connection(peer: PeerId, security: Option<Security>, address: Option<String>) {
    tracing::info!(
        %peer,
        protocol = %security.map_or("other", |it| it.protocol().label()),
        pinned = security.is_some_and(|it| it.is_pinned()),
        address = address.as_ref().map(tracing::field::debug),
        "peer connected"
    );
}

fn remedy(reason: &Refusal, has_own_rule: bool) -> &'static str {
    match reason {
        Refusal::NotHybrid | Refusal::DeclinedHybrid => {
            "give both nodes the policy prefer-hybrid, or lift the rule"
        }
        Refusal::OtherProtocol => {
            "connect by TCP, WebSocket or a relay. Both sides need the rule, or the one without \
             picks QUIC"
        }
        Refusal::PolicyRequiresHybrid => {
            "connect by TCP, WebSocket or a relay, or choose the policy prefer-hybrid"
        }
        Refusal::UnknownSecurity => "mend how this program builds its swarm",
        Refusal::NoKey => "start the peer with its ML-DSA key. If it has one, this is an impostor",
        Refusal::OtherKey(_) => {
            "if the key was changed on purpose, pin the new one. If not, this is an impostor"
        }
        Refusal::BadSignature => "treat the peer as an impostor, or as a faulty implementation",
        Refusal::Denied if has_own_rule => {
            "if the peer should get in, remove its `deny` from every file, and put its pin back"
        }
        Refusal::Denied => "`* deny` keeps it out. If the peer should get in, give it a line",
    }
}
