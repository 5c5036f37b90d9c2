//! Decides what `pin` changes. A rule comes only from a handshake that the file already accepts, so
//! no change can admit a peer that the file refuses.

use std::{collections::HashMap, io};

use libp2p::PeerId;
use libp2p_noise_hfs::{Error, KnownPeers, Refusal, Rule, Security, internal::rules_of};

use crate::probe::{Format, Node, Tally, strictest_rule, strictness};

/// The result of probing one address.
pub struct Sighting {
    /// The address. It is escaped, so it has no line end and can go into a comment.
    name: String,
    outcome: Outcome,
}

enum Outcome {
    Handshake {
        peer: PeerId,
        security: Security,
    },
    Skipped {
        /// The peer id in the address.
        expected: Option<PeerId>,
        reason: String,
    },
    Failed {
        cause: String,
    },
}

impl Format for Vec<Sighting> {
    fn keeps_order(&self) -> bool {
        true
    }

    fn node(&mut self, node: &Node) -> io::Result<()> {
        let outcome = match node.handshake_to_pin() {
            Ok((peer, security)) => Outcome::Handshake {
                peer,
                security: *security,
            },
            Err(reason) if node.skipped().is_some() => Outcome::Skipped {
                expected: node.expected,
                reason: reason.into(),
            },
            Err(cause) => Outcome::Failed {
                cause: cause.into(),
            },
        };
        let name = node.name();
        self.push(Sighting { name, outcome });
        Ok(())
    }

    fn end(&mut self, _tally: &Tally, _summary: &str) -> io::Result<()> {
        Ok(())
    }
}

pub struct Change<'a> {
    pub peer: PeerId,
    /// The peer's own rule before the change, if it had one.
    pub old: Option<Rule>,
    pub new: Rule,
    /// The address at which the peer met the new rule.
    name: &'a str,
}

impl Change<'_> {
    pub fn line(&self) -> String {
        format!("{} {}  # {}", self.peer, self.new, self.name)
    }
}

#[derive(Default)]
pub struct Plan<'a> {
    /// At most one for each peer, in the order of the targets.
    pub changes: Vec<Change<'a>>,
    /// How many peers meet their rule, and no stricter one.
    pub unchanged: usize,
    /// One message for each address that gave no rule.
    pub notes: Vec<String>,
    /// How many of those addresses fail the run.
    pub failures: usize,
}

impl<'a> Plan<'a> {
    /// Also makes the changes in `rules`.
    pub fn new(rules: &KnownPeers, sightings: &'a [Sighting], tally: &Tally) -> Self {
        let mut plan = Self::default();
        for candidate in candidates(rules, sightings) {
            plan.consider(candidate, rules, tally);
        }
        // Check against the new rules, so that the run that pins a peer also reports any of its
        // addresses that do not satisfy the pin.
        for sighting in sightings {
            plan.judge(sighting, rules, tally);
        }
        plan
    }

    fn consider(&mut self, change: Change<'a>, rules: &KnownPeers, tally: &Tally) {
        let is_stricter = match &change.old {
            Some(old) => strictness(&change.new) > strictness(old),
            None => true,
        };
        if !is_stricter {
            self.unchanged += 1;
        } else if change.new == Rule::Any {
            let cause = format!(
                "it declined the hybrid handshake, or an attacker on the network path faked that. \
                 To exempt it from a later `* hybrid` or `* deny`, add this line to the file: {} \
                 any",
                change.peer
            );
            self.fail(change.name, &cause);
        } else if let Some(conflict) = tally.key_conflict(&change.peer) {
            self.fail(change.name, &conflict);
        } else {
            rules.insert(change.peer, change.new.clone());
            self.changes.push(change);
        }
    }

    fn judge(&mut self, sighting: &Sighting, rules: &KnownPeers, tally: &Tally) {
        let name = &sighting.name;
        match &sighting.outcome {
            Outcome::Handshake { peer, security } => {
                if let Err(error) = rules.check(peer, security) {
                    self.fail(name, &explain(&error, rules, peer, security));
                }
            }
            Outcome::Skipped { expected, reason } => match expected {
                Some(peer) if tally.was_probed(peer) => {}
                Some(_) => self.fail(name, reason),
                None => self.notes.push(format!("{name}: skipped: {reason}")),
            },
            Outcome::Failed { cause } => self.fail(name, cause),
        }
    }

    fn fail(&mut self, name: &str, cause: &str) {
        self.notes.push(format!("{name}: not pinned: {cause}"));
        self.failures += 1;
    }
}

/// For each peer, the strictest rule that it meets at any address where the file accepts it.
fn candidates<'a>(rules: &KnownPeers, sightings: &'a [Sighting]) -> Vec<Change<'a>> {
    let mut candidates: Vec<Change<'a>> = Vec::new();
    let mut index_by_peer = HashMap::new();
    for sighting in sightings {
        let Outcome::Handshake { peer, security } = &sighting.outcome else {
            continue;
        };
        if rules.check(peer, security).is_err() {
            continue;
        }
        let candidate = Change {
            peer: *peer,
            old: own_rule(rules, peer),
            new: strictest_rule(security),
            name: &sighting.name,
        };
        let index = *index_by_peer.entry(peer).or_insert(candidates.len());
        match candidates.get_mut(index) {
            None => candidates.push(candidate),
            Some(best) if strictness(&candidate.new) > strictness(&best.new) => *best = candidate,
            Some(_) => {}
        }
    }
    candidates
}

fn own_rule(rules: &KnownPeers, peer: &PeerId) -> Option<Rule> {
    rules_of(rules).peers.get(peer).cloned()
}

fn explain(error: &Error, rules: &KnownPeers, peer: &PeerId, security: &Security) -> String {
    let Error::Refused { reason, .. } = error else {
        return error.to_string();
    };
    let line = format!("{peer} {}", strictest_rule(security));
    match reason {
        Refusal::OtherKey(shown) => format!(
            "its key has changed from {} to {shown}, or it is an impostor. If `noise-hfs \
             fingerprint` prints the new fingerprint on that node, accept it by adding this line \
             to the file: {line}",
            rules.rule(peer)
        ),
        Refusal::NotHybrid => format!(
            "{error}. Either it was rolled back to a version without the hybrid handshake, or \
             something on the network path forces /noise"
        ),
        Refusal::Denied if own_rule(rules, peer).is_none() => {
            format!(
                "the default rule `* deny` refuses it. To admit it, add this line to the file: \
                 {line}"
            )
        }
        _ => error.to_string(),
    }
}
