//! How the rules of two files differ.

use std::collections::HashSet;

use libp2p::PeerId;
use libp2p_noise_hfs::{Rule, internal::known_peers::RuleSet};

use crate::exit::{Fatal, print};

/// Each entry is a line to print.
#[derive(Default)]
pub struct Changes {
    added: Vec<String>,
    changed: Vec<String>,
    removed: Vec<String>,
}

impl Changes {
    pub fn between(old: &RuleSet, new: &RuleSet) -> Self {
        let mut changes = Self::default();
        for (who, rule) in new.iter() {
            changes.compare(who, old.own(who), Some(rule));
        }
        for (who, rule) in old.iter().filter(|&(who, _)| new.own(who).is_none()) {
            changes.compare(who, Some(rule), None);
        }
        changes.added.sort_unstable();
        changes.changed.sort_unstable();
        changes.removed.sort_unstable();
        changes
    }

    /// One line for each change.
    pub fn print(&self) -> Result<(), Fatal> {
        let lines: Vec<&str> = self.lines().map(String::as_str).collect();
        if lines.is_empty() {
            return Ok(());
        }
        print(lines.join("\n"))
    }

    pub fn summary(&self) -> String {
        format!(
            "{} added, {} changed, {} removed",
            self.added.len(),
            self.changed.len(),
            self.removed.len()
        )
    }

    fn lines(&self) -> impl Iterator<Item = &String> {
        self.added.iter().chain(&self.changed).chain(&self.removed)
    }

    /// `peer` is `None` for the rule of `*`.
    fn compare(&mut self, peer: Option<&PeerId>, old: Option<&Rule>, new: Option<&Rule>) {
        let who = || peer.map_or("*".into(), |peer| peer.to_base58());
        match (old, new) {
            (None, Some(new)) => self.added.push(format!("added {} {new}", who())),
            (Some(old), None) => self.removed.push(format!("removed {} {old}", who())),
            (Some(old), Some(new)) if !is_same_rule(old, new) => {
                let line = format!("changed {} from `{old}` to `{new}`", who());
                self.changed.push(line);
            }
            _ => {}
        }
    }
}

/// The order of a peer's keys does not matter.
fn is_same_rule(old: &Rule, new: &Rule) -> bool {
    if old == new {
        return true;
    }
    let (Rule::MlDsa(old), Rule::MlDsa(new)) = (old, new) else {
        return false;
    };
    let old: HashSet<_> = old.iter().collect();
    let new: HashSet<_> = new.iter().collect();
    old == new
}

/// The peers that have a `deny` line in `rules` and none in `other`, sorted as they are printed.
pub fn denied_only_by(rules: &RuleSet, other: &RuleSet) -> Vec<PeerId> {
    let is_missing = |peer: &PeerId| other.peers.get(peer) != Some(&Rule::Deny);
    let mut peers: Vec<_> = rules.denied().filter(is_missing).collect();
    peers.sort_by_cached_key(|peer| peer.to_base58());
    peers
}
