//! What the log says of the rules. All of it comes after they are enforced.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use libp2p_identity::PeerId;

use super::{Rule, known::Snapshot, rules::Rules};

/// How many lines of one kind a load may write.
const MAX_LINES: usize = 100;

pub(super) fn loaded(files: &[PathBuf], snapshot: &Snapshot) {
    let rules = snapshot.rules();
    let counts = rules.counts();
    let header = snapshot.header();
    tracing::info!(
        ?files,
        digest = %snapshot.digest(),
        serial = header.map(|header| header.serial),
        expires = header.map(|header| tracing::field::display(header.expires)),
        pinned = counts.pinned,
        hybrid = counts.hybrid,
        any = counts.any,
        denied = counts.denied,
        everyone_else = %rules.of(None),
        "known peers loaded"
    );
    for peer in rules.without_a_key().take(MAX_LINES) {
        tracing::warn!(
            %peer,
            remedy = "pin the peer in one file only, or give each file its key",
            "two sources pin no key in common, so the peer is refused"
        );
    }
}

pub(super) fn findings(file: &Path, findings: &[String]) {
    for finding in findings.iter().take(MAX_LINES) {
        tracing::warn!(?file, %finding, "known peers need a look");
    }
}

pub(super) fn stale(file: &Path, cause: &str) {
    tracing::warn!(?file, %cause, "known peers not reloaded in full, so old rules stay in force");
}

/// `closed` has a peer for each connection that the change has closed.
pub(super) fn changed(old: &Rules, new: &Rules, closed: &[PeerId]) {
    let mut counts: HashMap<_, usize> = HashMap::new();
    for peer in closed {
        *counts.entry(peer).or_default() += 1;
    }
    let mut newly_denied = new
        .denied()
        .filter(|it| old.peers.get(it) != Some(&Rule::Deny));
    for peer in newly_denied.by_ref().take(MAX_LINES) {
        let former_rule = old.peers.get(&peer).map_or("none".into(), Rule::to_string);
        let closed = counts.get(&peer).copied().unwrap_or(0);
        tracing::info!(%peer, %former_rule, closed, "peer denied");
    }
    if let count @ 1.. = newly_denied.count() {
        tracing::info!(count, "further peers denied");
    }

    let is_looser = |who: &Option<&PeerId>| new.of(*who).admits_more_than(old.of(*who));
    let loosened = new.iter().map(|(who, _)| who).filter(is_looser).count();
    let gone = old
        .iter()
        .map(|(who, _)| who)
        .filter(|&who| new.own(who).is_none());
    let lifted = gone.filter(is_looser).count();
    if lifted + loosened > 0 {
        tracing::warn!(
            lifted,
            loosened,
            "the new known peers let in what the old ones refused"
        );
    }
}
