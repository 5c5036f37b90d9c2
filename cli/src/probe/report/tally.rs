//! The summary of a run, and whether it passed.

use std::collections::{HashMap, HashSet};

use libp2p::PeerId;
use libp2p_noise_hfs::Fingerprint;

use crate::{
    exit::Fatal,
    probe::{
        attempt::Attempt,
        node::Node,
        verdict::{Source, Verdict},
    },
};

/// What each node must do for the run to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Complete a hybrid handshake.
    Hybrid,
    /// Complete any handshake. This is for a run that tries no hybrid id.
    AnyHandshake,
    /// Be accepted by its rule in a known-peers file.
    ItsRule,
}

#[derive(Default)]
pub struct Tally {
    probed: usize,
    skipped: usize,
    completed: usize,
    hybrid: usize,
    conflicts: usize,
    accepted: usize,
    refused: usize,
    without_own_rule: usize,
    below_requirement: usize,
    first_skip_reason: Option<String>,
    skipped_peers: HashSet<PeerId>,
    probed_peers: HashSet<PeerId>,
    keys_by_peer: HashMap<PeerId, Vec<ShownKey>>,
}

struct ShownKey {
    key: Fingerprint,
    /// The first address at which the peer showed it.
    name: String,
}

impl Tally {
    pub fn count(&mut self, node: &Node) {
        if let Some(reason) = node.skipped() {
            self.skipped += 1;
            self.first_skip_reason.get_or_insert_with(|| reason.into());
            self.skipped_peers.extend(node.expected);
            return;
        }
        self.probed += 1;
        self.probed_peers.extend(node.expected.or(node.peer()));
        self.completed += usize::from(node.attempts.iter().any(Attempt::is_completed));
        self.hybrid += usize::from(node.is_hybrid());
        self.conflicts += usize::from(node.conflict.is_some());
        if let Some(verdict) = &node.verdict {
            self.count_verdict(verdict);
        }
        self.record_keys(node);
    }

    fn count_verdict(&mut self, verdict: &Verdict) {
        match verdict.refusal {
            Some(_) => self.refused += 1,
            None => self.accepted += 1,
        }
        self.without_own_rule += usize::from(verdict.source != Source::OwnLine);
        self.below_requirement += usize::from(verdict.meets_requirement == Some(false));
    }

    /// A key counts even if its attempt then failed: the peer has still shown it.
    fn record_keys(&mut self, node: &Node) {
        for attempt in &node.attempts {
            let (Some(peer), Some(key)) = (attempt.peer, attempt.fingerprint()) else {
                continue;
            };
            let keys = self.keys_by_peer.entry(peer).or_default();
            if keys.iter().all(|shown| shown.key != key) {
                let name = node.name();
                keys.push(ShownKey { key, name });
            }
        }
    }

    /// Returns a message if the peer has presented two keys, since one of them may be an
    /// impostor's.
    pub fn key_conflict(&self, peer: &PeerId) -> Option<String> {
        let [first, second, ..] = self.keys_by_peer.get(peer)?.as_slice() else {
            return None;
        };
        Some(format!(
            "{peer} has two keys: {} at {}, and {} at {}",
            first.key, first.name, second.key, second.name
        ))
    }

    pub fn require_a_probe(&self) -> Result<(), Fatal> {
        match &self.first_skip_reason {
            Some(reason) if self.probed == 0 => {
                Err(Fatal::bad_input(format!("nothing was probed: {reason}")))
            }
            _ => Ok(()),
        }
    }

    pub fn was_probed(&self, peer: &PeerId) -> bool {
        self.probed_peers.contains(peer)
    }

    /// How many peers were named only by addresses that were skipped.
    fn missed(&self) -> usize {
        self.skipped_peers.difference(&self.probed_peers).count()
    }

    pub fn meets(&self, goal: Goal) -> bool {
        let all_passed = match goal {
            Goal::Hybrid => self.hybrid == self.probed,
            Goal::AnyHandshake => self.completed == self.probed,
            Goal::ItsRule => self.accepted == self.probed && self.missed() == 0,
        };
        all_passed && self.conflicts == 0 && self.below_requirement == 0
    }

    pub fn summary(&self, goal: Goal) -> Vec<String> {
        let exceptions = [
            (self.skipped, "skipped"),
            (self.conflicts, "with several nodes behind one address"),
            (self.without_own_rule, "with no rule of their own"),
            (self.below_requirement, "with a weaker rule than --require"),
        ];
        let mut lines: Vec<String> = exceptions
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        if goal == Goal::ItsRule {
            let unchecked = self.probed + self.missed() - self.accepted - self.refused;
            lines.push(format!(
                "rules: {} accepted, {} refused, {unchecked} not checked",
                self.accepted, self.refused
            ));
        }
        lines.push(match goal {
            Goal::AnyHandshake => format!(
                "{} of {} nodes complete a handshake",
                self.completed, self.probed
            ),
            _ => format!("{} of {} nodes speak hybrid", self.hybrid, self.probed),
        });
        lines
    }
}
