//! One set of rules, its text and its digest.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use data_encoding::HEXLOWER;
use libp2p_identity::PeerId;

use super::{Rule, header::Header};
use crate::crypto::hash::sha256;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub peers: HashMap<PeerId, Rule>,
    /// The rule of `*`.
    pub default: Option<Rule>,
    /// The peers that have a line without effect, since another of theirs demands more.
    pub overridden: HashSet<PeerId>,
    /// If they come from a signed list.
    pub header: Option<Header>,
}

impl Rules {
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

    /// The peers whose pins in several sources have no key in common, and who cannot get in.
    pub fn without_a_key(&self) -> impl Iterator<Item = PeerId> {
        let keyless = self
            .peers
            .iter()
            .filter(|(_, rule)| **rule == Rule::MlDsa(Vec::new()));
        keyless.map(|(peer, _)| *peer)
    }

    /// The canonical form is a stored format, which `docs/known-peers.md` specifies.
    pub fn canonical_lines(&self) -> Vec<String> {
        let mut lines = Vec::with_capacity(self.len());
        for (who, rule) in self.iter() {
            let who = name_of(who);
            lines.extend(rule.words().iter().map(|word| format!("{who} {word}\n")));
        }
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    pub fn digest(&self) -> RulesDigest {
        RulesDigest(sha256(&[self.canonical_lines().concat().as_bytes()]))
    }

    pub fn counts(&self) -> RuleCounts {
        let mut counts = RuleCounts::default();
        for rule in self.peers.values() {
            match rule {
                Rule::MlDsa(_) => counts.pinned += 1,
                Rule::Hybrid => counts.hybrid += 1,
                Rule::Any => counts.any += 1,
                Rule::Deny => counts.denied += 1,
            }
        }
        counts
    }
}

pub(super) fn name_of(who: Option<&PeerId>) -> String {
    who.map_or("*".into(), |peer| peer.to_base58())
}

/// The strictest source wins: a peer must meet each of the rules that it is given.
impl<'a> FromIterator<(Option<&'a PeerId>, &'a Rule)> for Rules {
    fn from_iter<I: IntoIterator<Item = (Option<&'a PeerId>, &'a Rule)>>(lines: I) -> Self {
        let mut rules = Self::default();
        for (who, rule) in lines {
            let rule = rules.own(who).unwrap_or(&Rule::Any).and(rule);
            match who {
                Some(peer) => rules.peers.insert(*peer, rule),
                None => rules.default.replace(rule),
            };
        }
        rules
    }
}

/// The text of a file that holds these rules, sorted by peer.
impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut entries: Vec<_> = self
            .iter()
            .map(|(who, rule)| (name_of(who), rule))
            .collect();
        entries[..self.peers.len()].sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (who, rule) in entries {
            for word in rule.words() {
                writeln!(f, "{who} {word}")?;
            }
        }
        Ok(())
    }
}

/// The SHA-256 of a set of rules in canonical form. It displays as 64 hex digits.
/// See [`KnownPeers::digest`](crate::KnownPeers::digest).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RulesDigest(pub(super) [u8; 32]);

impl fmt::Display for RulesDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&HEXLOWER.encode(&self.0))
    }
}

impl fmt::Debug for RulesDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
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
