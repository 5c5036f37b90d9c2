//! What the log says of the rules. All of it comes after they are enforced.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use libp2p_identity::PeerId;

use super::{digest::name_of, rule::Rule, snapshot::Snapshot, sources::Sources};

/// How many lines of one kind a load may write.
const MAX_LINES: usize = 100;
/// How many peers the warning about looser rules names.
const MAX_NAMES: usize = 5;

pub(super) fn loaded(files: &[PathBuf], snapshot: &Snapshot) {
    let rules = &snapshot.sources;
    let counts = snapshot.counts();
    let header = snapshot.header();
    tracing::info!(
        ?files,
        digest = %snapshot.digest(),
        serial = header.map(|header| header.serial),
        expires = header.map(|header| tracing::field::display(header.expires)),
        list_digest = header.map(|header| tracing::field::display(header.digest)),
        pinned = counts.pinned,
        hybrid = counts.hybrid,
        any = counts.any,
        denied = counts.denied,
        everyone_else = %rules.rule(None),
        "known peers loaded"
    );
    let has_no_key = |(_, rule): &(PeerId, Rule)| *rule == Rule::MlDsa(Vec::new());
    for (peer, _) in rules.peers().filter(has_no_key).take(MAX_LINES) {
        tracing::warn!(
            %peer,
            remedy = "pin the peer in one file only, or pin the same key in every file",
            "two sources pin no key in common, so the peer is refused"
        );
    }
}

pub(super) fn findings(file: &Path, findings: &[String]) {
    for finding in findings.iter().take(MAX_LINES) {
        tracing::warn!(?file, %finding, "known peers need a look");
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub(super) fn stale(file: &Path, cause: &str) {
    tracing::warn!(?file, %cause, "known peers not reloaded in full, so old rules stay in force");
}

/// `closed` has a peer for each connection that the change has closed.
pub(super) fn changed(old: &Sources, new: &Sources, closed: &[PeerId]) {
    let mut counts: HashMap<_, usize> = HashMap::new();
    for peer in closed {
        *counts.entry(peer).or_default() += 1;
    }
    let denied = new.peers().filter(|(_, rule)| *rule == Rule::Deny);
    let former_rules = denied.map(|(peer, _)| (peer, old.own(Some(&peer))));
    let mut newly_denied = former_rules.filter(|(_, rule)| *rule != Some(Rule::Deny));
    for (peer, former_rule) in newly_denied.by_ref().take(MAX_LINES) {
        let former_rule = former_rule.map_or("none".into(), |rule| rule.to_string());
        let closed = counts.get(&peer).copied().unwrap_or(0);
        tracing::info!(%peer, %former_rule, closed, "peer denied");
    }
    if let count @ 1.. = newly_denied.count() {
        tracing::info!(count, "further peers denied");
    }

    let is_looser = |who: &Option<&PeerId>| new.rule(*who).admits_more_than(&old.rule(*who));
    let loosened = || new.iter().map(|(who, _)| who).filter(is_looser);
    let is_lifted = |who: &Option<&PeerId>| new.own(*who).is_none() && is_looser(who);
    let lifted = || old.iter().map(|(who, _)| who).filter(is_lifted);
    let first = lifted().chain(loosened()).take(MAX_NAMES);
    let names: Vec<_> = first.map(name_of).collect();
    if !names.is_empty() {
        tracing::warn!(
            peers = %names.join(","),
            lifted = lifted().count(),
            loosened = loosened().count(),
            remedy = "if this change was not intended, restore the earlier rules",
            "the new known peers let in what the old ones refused"
        );
    }
}
