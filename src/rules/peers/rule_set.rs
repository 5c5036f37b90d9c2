//! The rules of one source.

use std::{borrow::Borrow, collections::HashMap};

use libp2p_identity::PeerId;

use super::{digest::RulesDigest, header::Header, rule::Rule};

#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub peers: HashMap<PeerId, Rule>,
    /// The rule of `*`.
    pub default: Option<Rule>,
    /// If they come from a signed list.
    pub header: Option<Header>,
}

impl RuleSet {
    /// The peer's own rule, or for `None` that of `*`.
    pub fn own(&self, who: Option<&PeerId>) -> Option<&Rule> {
        match who {
            Some(peer) => self.peers.get(peer),
            None => self.default.as_ref(),
        }
    }

    /// As `own`, falling back to the rule of `*` and then to `any`.
    pub fn of(&self, who: Option<&PeerId>) -> &Rule {
        self.own(who)
            .or(self.default.as_ref())
            .unwrap_or(&Rule::Any)
    }

    /// Each peer's rule, and then that of `*`.
    pub fn iter(&self) -> impl Iterator<Item = (Option<&PeerId>, &Rule)> {
        let peers = self.peers.iter().map(|(peer, rule)| (Some(peer), rule));
        peers.chain(self.default.iter().map(|rule| (None, rule)))
    }

    pub fn len(&self) -> usize {
        self.peers.len() + usize::from(self.default.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn denied(&self) -> impl Iterator<Item = PeerId> {
        let denied = self.peers.iter().filter(|(_, rule)| **rule == Rule::Deny);
        denied.map(|(peer, _)| *peer)
    }

    /// Whether a file with these rules lacks a required `*` line. A signed list needs none, since
    /// its digest shows that it is complete.
    pub fn needs_default(&self) -> bool {
        self.default.is_none() && self.header.is_none()
    }

    pub fn digest(&self) -> RulesDigest {
        RulesDigest::of(self.iter())
    }
}

/// How many peers have each kind of rule. `*` is no peer, and is not counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct RuleCounts {
    pub pinned: usize,
    pub hybrid: usize,
    pub any: usize,
    pub denied: usize,
}

impl RuleCounts {
    pub fn of(rules: impl Iterator<Item = impl Borrow<Rule>>) -> Self {
        let mut counts = Self::default();
        for rule in rules {
            match rule.borrow() {
                Rule::MlDsa(_) => counts.pinned += 1,
                Rule::Hybrid => counts.hybrid += 1,
                Rule::Any => counts.any += 1,
                Rule::Deny => counts.denied += 1,
            }
        }
        counts
    }
}
