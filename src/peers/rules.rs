//! One set of rules, its text and its digest.

use std::{borrow::Borrow, collections::HashMap, fmt};

use data_encoding::HEXLOWER;
use libp2p_identity::PeerId;

use super::{Rule, header::Header};
use crate::crypto::hash::sha256;

/// Whom a rule is for: a peer, or `None` for `*`.
pub(super) type Who<'a> = Option<&'a PeerId>;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub peers: HashMap<PeerId, Rule>,
    /// The rule of `*`.
    pub default: Option<Rule>,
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

    /// Whether a file with these rules lacks a required `*` line. A signed list needs none, since
    /// its digest shows that it is complete.
    pub fn needs_default(&self) -> bool {
        self.default.is_none() && self.header.is_none()
    }

    pub fn digest(&self) -> RulesDigest {
        RulesDigest::of(self.iter())
    }
}

/// The canonical form is a stored format, which `docs/known-peers.md` specifies.
pub fn canonical_text<'a>(rules: impl Iterator<Item = (Who<'a>, impl Borrow<Rule>)>) -> String {
    // All lines share one buffer, since the allocator would keep the memory of many small ones.
    let mut text = String::new();
    for (who, rule) in rules {
        let who = name_of(who);
        for word in rule.borrow().words() {
            text.extend([&who, " ", &word, "\n"]);
        }
    }
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.sort_unstable();
    lines.dedup();
    lines.concat()
}

pub(super) fn name_of(who: Option<&PeerId>) -> String {
    who.map_or("*".into(), |peer| peer.to_base58())
}

/// The SHA-256 of a set of rules in canonical form. It displays as 64 hex digits.
/// See [`KnownPeers::digest`](crate::KnownPeers::digest).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RulesDigest(pub(crate) [u8; 32]);

impl RulesDigest {
    pub(super) fn of<'a>(rules: impl Iterator<Item = (Who<'a>, impl Borrow<Rule>)>) -> Self {
        Self(sha256(&[canonical_text(rules).as_bytes()]))
    }
}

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
