//! What the log says about connections and their rules.

use std::sync::{Arc, Mutex, OnceLock};

use hashlink::LruCache;
use libp2p_identity::PeerId;

use crate::{
    error::{Error, Refusal},
    lock::lock,
    observe::Throttle,
    security::Security,
};

const MAX_THROTTLED_PEERS: usize = 1024;

/// What became of a connection that does not meet its rule.
#[derive(Clone, Copy)]
pub(crate) enum Action {
    /// It was not dialed.
    Skipped,
    Refused,
    /// It was open, and the rules have changed.
    Closed,
    /// It is admitted anyway, under `Enforcement::Report`.
    Reported,
}

/// Peers can cause most of these lines at will, so those above `debug` are rate-limited.
#[derive(Default)]
pub(super) struct Log {
    lockout: OnceLock<()>,
    report_mode: OnceLock<()>,
    refused_peers: PeerThrottle,
    reported_peers: PeerThrottle,
    skipped_dials: Throttle,
    pub(super) early_hang_ups: PeerThrottle,
}

impl Log {
    pub(super) fn violation(
        &self,
        action: Action,
        error: &Error,
        address: Option<String>,
        listed_peer: Option<PeerId>,
    ) {
        // `Debug` escapes the address, which may contain a name that a peer chose.
        let address = address.as_ref().map(tracing::field::debug);
        let remedy = match error {
            Error::Refused {
                reason: Refusal::OtherProtocol | Refusal::PolicyRequiresHybrid,
                ..
            } if matches!(action, Action::Skipped) => Some(
                "none is needed if the dial also has a TCP, WebSocket or relay address for the peer",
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
            // This is not a warning, because a healthy network skips its members' QUIC addresses in
            // every dial.
            Action::Skipped => match self.skipped_dials.count() {
                Some(count) => tracing::info!(%error, address, remedy, count, "address not dialed"),
                None => tracing::debug!(%error, address, remedy, "address not dialed"),
            },
            // Only the operator can cause these, so all are logged.
            Action::Closed => tracing::warn!(%error, address, remedy, "connection closed"),
        }
    }

    pub(super) fn lockout(&self) {
        if self.lockout.set(()).is_ok() {
            tracing::warn!(
                "the policy is classical-only, so every peer whose rule is `hybrid` or a \
                 fingerprint will be refused: remove those rules, or choose another policy"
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
}

/// Logs the connection of a peer that has its own rule. Unknown peers cannot cause these lines, so
/// they are not rate-limited.
pub(super) fn log_connection(peer: PeerId, security: Option<Security>, address: Option<String>) {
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
            "give both nodes the policy prefer-hybrid, or relax the rule"
        }
        Refusal::OtherProtocol => {
            "connect by TCP, WebSocket or a relay. Give both nodes a rule for each other, since \
             a node without one tries QUIC first"
        }
        Refusal::PolicyRequiresHybrid => {
            "connect by TCP, WebSocket or a relay, or choose the policy prefer-hybrid"
        }
        Refusal::UnknownSecurity => "add every transport through `with_other_transport`",
        Refusal::NoKey => "start the peer with its ML-DSA key. If it has one, this is an impostor",
        Refusal::OtherKey(_) => {
            "run `noise-hfs fingerprint` on the peer's machine. If it prints the key shown here, \
             pin that key. If not, this is an impostor"
        }
        Refusal::BadSignature => "treat the peer as an impostor, or as a faulty implementation",
        Refusal::Denied if has_own_rule => {
            "to admit the peer, remove its `deny` from every file, and restore its pin if it had one"
        }
        Refusal::Denied => "the default rule is `* deny`. To admit the peer, add a rule for it",
    }
}

/// One throttle for all unknown peers, and one for each peer that has a rule of its own. A flood
/// therefore cannot hide the lines about such a peer.
pub(super) struct PeerThrottle {
    unknown_peers: Throttle,
    listed_peers: Mutex<LruCache<PeerId, Arc<Throttle>>>,
}

impl Default for PeerThrottle {
    fn default() -> Self {
        Self {
            unknown_peers: Throttle::default(),
            listed_peers: Mutex::new(LruCache::new(MAX_THROTTLED_PEERS)),
        }
    }
}

impl PeerThrottle {
    pub(super) fn of(&self, listed_peer: PeerId) -> Arc<Throttle> {
        let mut throttles = lock(&self.listed_peers);
        let throttle = throttles.remove(&listed_peer).unwrap_or_default();
        throttles.insert(listed_peer, throttle.clone());
        throttle
    }

    fn count(&self, listed_peer: Option<PeerId>) -> Option<u64> {
        match listed_peer {
            Some(peer) => self.of(peer).count(),
            None => self.unknown_peers.count(),
        }
    }
}
