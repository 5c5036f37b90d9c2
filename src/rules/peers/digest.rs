//! The canonical form of a set of rules, and its digest.

use std::{borrow::Borrow, fmt};

use data_encoding::HEXLOWER;
use libp2p_identity::PeerId;

use super::rule::Rule;
use crate::crypto::hash::sha256;

/// Whom a rule is for: a peer, or `None` for `*`.
pub(super) type Who<'a> = Option<&'a PeerId>;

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
