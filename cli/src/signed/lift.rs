//! Makes a signer name each ban that a new list lifts, so that an old copy cannot lift one
//! unnoticed.

use std::{collections::HashSet, fmt, str::FromStr};

use libp2p::PeerId;
use libp2p_noise_hfs::internal::known_peers::RuleSet;

use super::changes::denied_only_by;
use crate::{probe::strictness, rules::line::parse_peer};

/// What `--lift` can name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lift {
    /// The peer's `deny` line is gone.
    Peer(PeerId),
    /// The default rule is looser.
    EveryoneElse,
}

impl FromStr for Lift {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "*" => Ok(Self::EveryoneElse),
            peer => parse_peer(peer)
                .map(Self::Peer)
                .ok_or("expected a peer id, or '*' in quotes"),
        }
    }
}

/// As it is typed in a shell.
impl fmt::Display for Lift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peer(peer) => peer.fmt(f),
            Self::EveryoneElse => f.write_str("'*'"),
        }
    }
}

/// Fails if `new` lifts something that is not `named`. Returns the names that lift nothing.
pub fn check(previous: &RuleSet, new: &RuleSet, named: &[Lift]) -> Result<HashSet<Lift>, String> {
    let mut lifted: Vec<_> = denied_only_by(previous, new)
        .into_iter()
        .map(Lift::Peer)
        .collect();
    if strictness(new.of(None)) < strictness(previous.of(None)) {
        lifted.push(Lift::EveryoneElse);
    }
    let mut unused: HashSet<_> = named.iter().copied().collect();
    let unnamed: Vec<_> = lifted.iter().filter(|lift| !unused.remove(lift)).collect();
    if unnamed.is_empty() {
        return Ok(unused);
    }
    let describe = |lift: &&Lift| match lift {
        Lift::Peer(peer) => format!("drops `{peer} deny`"),
        Lift::EveryoneElse => format!("loosens `* {}` to `* {}`", previous.of(None), new.of(None)),
    };
    let effects: Vec<_> = unnamed.iter().map(describe).collect();
    let names: Vec<_> = unnamed.iter().map(ToString::to_string).collect();
    Err(format!(
        "compared with the list in force, it {}. If it was made from an old copy, start again \
         from the list in force. If this is intended, every signer must add: --lift {}",
        effects.join(", and "),
        names.join(" ")
    ))
}
