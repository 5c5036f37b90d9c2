//! The dry run: whether a known-peers file accepts a node.

use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule, Security, internal::rules_of};

/// What `--known-peers` and `--require` ask of each node.
#[derive(Clone)]
pub struct DryRun {
    pub rules: KnownPeers,
    pub requirement: Option<Requirement>,
}

/// The weakest rule that a node may have.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Requirement {
    /// `hybrid` or a fingerprint
    Hybrid,
    /// A fingerprint
    Pinned,
}

pub struct Verdict {
    pub rule: Rule,
    pub source: Source,
    /// Why the rule refuses the node, if it does.
    pub refusal: Option<String>,
    /// Whether the rule meets `--require`. `None` without that option.
    pub meets_requirement: Option<bool>,
}

/// Where a node's rule comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    OwnLine,
    EveryoneElse,
    Nowhere,
}

impl DryRun {
    pub fn judge(&self, peer: &PeerId, security: &Security) -> Verdict {
        let rule = self.rules.rule(peer);
        let lines = rules_of(&self.rules);
        let source = if lines.peers.contains_key(peer) {
            Source::OwnLine
        } else if lines.default.is_some() {
            Source::EveryoneElse
        } else {
            Source::Nowhere
        };
        let refusal = self.rules.check(peer, security).err();
        Verdict {
            meets_requirement: self.requirement.map(|required| required.is_met_by(&rule)),
            refusal: refusal.map(|refusal| refusal.to_string()),
            rule,
            source,
        }
    }
}

impl Requirement {
    /// `deny` meets either, and fails the run by refusing the node.
    fn is_met_by(self, rule: &Rule) -> bool {
        match self {
            Self::Hybrid => *rule != Rule::Any,
            Self::Pinned => !matches!(rule, Rule::Any | Rule::Hybrid),
        }
    }
}
