//! The summary of a run, and whether it passed.

use std::collections::HashSet;

use libp2p::PeerId;

use crate::{
    exit::Fatal,
    probe::{
        attempt::Attempt,
        node::{Node, Source},
    },
};

/// What each node must do for the run to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Hybrid,
    /// The same, and no peer that was named may go without a line.
    HybridPin,
    /// For a run that tries no hybrid id.
    AnyHandshake,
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
    /// Why the first node that was skipped was.
    first_skip: Option<String>,
    skipped_peers: HashSet<PeerId>,
    probed_peers: HashSet<PeerId>,
}

impl Tally {
    pub fn count(&mut self, node: &Node) {
        if let Some(reason) = node.skipped() {
            self.skipped += 1;
            self.first_skip.get_or_insert_with(|| reason.into());
            self.skipped_peers.extend(node.expected);
            return;
        }
        self.probed += 1;
        self.probed_peers.extend(node.expected.or(node.peer()));
        let source = node.verdict.as_ref().map(|verdict| verdict.source);
        self.without_own_rule += usize::from(source.is_some_and(|from| from != Source::OwnLine));
        self.completed += usize::from(node.attempts.iter().any(Attempt::is_completed));
        self.hybrid += usize::from(node.is_hybrid());
        self.conflicts += usize::from(node.conflict.is_some());
        self.refused += usize::from(node.refusal().is_some());
        self.accepted += usize::from(node.verdict.is_some() && node.refusal().is_none());
    }

    pub fn require_a_probe(&self) -> Result<(), Fatal> {
        match &self.first_skip {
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
        let (passed, missed) = match goal {
            Goal::Hybrid => (self.hybrid, 0),
            Goal::HybridPin => (self.hybrid, self.missed()),
            Goal::AnyHandshake => (self.completed, 0),
            Goal::ItsRule => (self.accepted, self.missed()),
        };
        passed == self.probed + missed && self.conflicts == 0
    }

    pub fn summary(&self, goal: Goal) -> Vec<String> {
        let (probed, accepted, refused) = (self.probed, self.accepted, self.refused);
        let mut lines = Vec::new();
        if self.skipped > 0 {
            lines.push(format!("{} skipped", self.skipped));
        }
        if self.conflicts > 0 {
            let count = self.conflicts;
            lines.push(format!("{count} with several nodes behind one address"));
        }
        if self.without_own_rule > 0 {
            lines.push(format!(
                "{} with no rule of their own",
                self.without_own_rule
            ));
        }
        if goal == Goal::ItsRule {
            let unchecked = probed + self.missed() - accepted - refused;
            lines.push(format!(
                "rules: {accepted} accepted, {refused} refused, {unchecked} not checked"
            ));
        }
        lines.push(match goal {
            Goal::AnyHandshake => {
                format!("{} of {probed} nodes complete a handshake", self.completed)
            }
            _ => format!("{} of {probed} nodes speak hybrid", self.hybrid),
        });
        lines
    }
}
