//! What to change. A rule comes only from a handshake that the file already accepts, so no change
//! can let in what the file refuses.

use std::{collections::HashMap, io};

use libp2p::PeerId;
use libp2p_noise_hfs::{
    Error, KnownPeers, Refusal, Rule, Security, internal::known_peers::own_rule,
};

use crate::probe::{Format, Node, Tally, strictest_rule};

/// What one address showed.
pub struct Sighting {
    /// Safe to print, and so free of line ends.
    name: String,
    expected: Option<PeerId>,
    is_skipped: bool,
    handshake: Result<(PeerId, Security), String>,
}

impl Format for Vec<Sighting> {
    fn keeps_order(&self) -> bool {
        true
    }

    fn node(&mut self, node: &Node) -> io::Result<()> {
        let handshake = node.handshake_to_pin().map_err(String::from);
        self.push(Sighting {
            name: node.name(),
            expected: node.expected,
            is_skipped: node.skipped().is_some(),
            handshake: handshake.map(|(peer, security)| (peer, *security)),
        });
        Ok(())
    }

    fn end(&mut self, _summary: &str) -> io::Result<()> {
        Ok(())
    }
}

pub struct Change<'a> {
    pub peer: PeerId,
    /// The rule that the peer had of its own.
    pub old: Option<Rule>,
    pub new: Rule,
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
    /// Peers that meet their rule, and no stricter one.
    pub unchanged: usize,
    /// One for each address that gave no rule.
    pub notes: Vec<String>,
    /// How many of those fail the run.
    pub failures: usize,
}

impl<'a> Plan<'a> {
    pub fn new(rules: KnownPeers, sightings: &'a [Sighting], tally: &Tally) -> Self {
        let mut plan = Self::default();
        for (peer, met) in rules_met(&rules, sightings) {
            plan.tighten(&rules, peer, &met);
        }
        // By the new rules, so that a peer's weaker address is named in the run that pins it.
        for sighting in sightings {
            match (&sighting.handshake, sighting.expected) {
                (Ok((peer, security)), _) => {
                    if let Err(error) = rules.check(peer, security) {
                        plan.fail(&sighting.name, &explain(&error, &rules, peer, security));
                    }
                }
                (Err(_), Some(peer)) if sighting.is_skipped && tally.was_probed(&peer) => {}
                (Err(reason), None) if sighting.is_skipped => {
                    plan.notes
                        .push(format!("{}: skipped: {reason}", sighting.name));
                }
                (Err(cause), _) => plan.fail(&sighting.name, cause),
            }
        }
        plan
    }

    fn tighten(&mut self, rules: &KnownPeers, peer: PeerId, met: &[(Rule, &'a str)]) {
        let Some((new, name)) = met.iter().rev().max_by_key(|(rule, _)| strictness(rule)) else {
            return;
        };
        let old = own_rule(rules, Some(&peer));
        let other_key = met
            .iter()
            .find(|(rule, _)| matches!(rule, Rule::MlDsa(_)) && rule != new);
        if old
            .as_ref()
            .is_some_and(|old| strictness(old) >= strictness(new))
        {
            self.unchanged += 1;
        } else if let Some((other, place)) = other_key {
            self.fail(
                name,
                &format!("{peer} has two keys: {new} here, and {other} at {place}"),
            );
        } else {
            rules.insert(peer, new.clone());
            self.changes.push(Change {
                peer,
                old,
                new: new.clone(),
                name,
            });
        }
    }

    fn fail(&mut self, name: &str, cause: &str) {
        self.notes.push(format!("{name}: not pinned: {cause}"));
        self.failures += 1;
    }
}

/// For each peer, the strictest rule that it meets at each address where the file accepts it.
fn rules_met<'a>(
    rules: &KnownPeers,
    sightings: &'a [Sighting],
) -> Vec<(PeerId, Vec<(Rule, &'a str)>)> {
    let (mut peers, mut places) = (Vec::new(), HashMap::new());
    for sighting in sightings {
        if let Ok((peer, security)) = &sighting.handshake
            && rules.check(peer, security).is_ok()
        {
            let place = *places.entry(peer).or_insert_with(|| {
                peers.push((*peer, Vec::new()));
                peers.len() - 1
            });
            peers[place]
                .1
                .push((strictest_rule(security), &*sighting.name));
        }
    }
    peers
}

fn strictness(rule: &Rule) -> u8 {
    match rule {
        Rule::Any => 0,
        Rule::Hybrid => 1,
        _ => 2,
    }
}

fn explain(error: &Error, rules: &KnownPeers, peer: &PeerId, security: &Security) -> String {
    let Error::Refused { reason, .. } = error else {
        return error.to_string();
    };
    let line = format!("{peer} {}", strictest_rule(security));
    match reason {
        Refusal::OtherKey(shown) => format!(
            "its key has changed from {} to {shown}, or it is an impostor. If `noise-hfs \
             fingerprint` prints the new one on that node, accept it by adding this line to the \
             file: {line}",
            rules.rule(peer)
        ),
        Refusal::NotHybrid => format!("{error}. It was rolled back, or the path forces /noise"),
        Refusal::Denied if own_rule(rules, Some(peer)).is_none() => {
            format!("`* deny` keeps it out. To make it a member, add this line to the file: {line}")
        }
        _ => error.to_string(),
    }
}
