//! The summary of a run, and whether it passed.

use crate::probe::{attempt::Attempt, node::Node};

/// What each node must do for the run to pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Hybrid,
    /// For a run that tries no hybrid id.
    AnyHandshake,
    ItsRule,
}

#[derive(Default)]
pub struct Tally {
    pub probed: usize,
    skipped: usize,
    completed: usize,
    hybrid: usize,
    conflicts: usize,
    accepted: usize,
    refused: usize,
    /// Why the first node that was skipped was.
    pub first_skip: Option<String>,
}

impl Tally {
    pub fn count(&mut self, node: &Node) {
        if let Some(reason) = node.skipped() {
            self.skipped += 1;
            self.first_skip.get_or_insert_with(|| reason.into());
            return;
        }
        self.probed += 1;
        self.completed += usize::from(node.attempts.iter().any(Attempt::is_completed));
        self.hybrid += usize::from(node.is_hybrid());
        self.conflicts += usize::from(node.conflict.is_some());
        self.refused += usize::from(node.refusal().is_some());
        self.accepted += usize::from(node.verdict.is_some() && node.refusal().is_none());
    }

    pub fn meets(&self, goal: Goal) -> bool {
        let passed = match goal {
            Goal::Hybrid => self.hybrid,
            Goal::AnyHandshake => self.completed,
            Goal::ItsRule => self.accepted,
        };
        passed == self.probed && self.conflicts == 0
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
        if goal == Goal::ItsRule {
            let unchecked = probed - accepted - refused;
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
