//! The combined result of the attempts at one address.

use std::{collections::BTreeSet, fmt::Display, net::SocketAddr};

use libp2p::{Multiaddr, PeerId, multiaddr::Protocol};
use libp2p_noise_hfs::{Fingerprint, Rule, Security};

use super::{
    attempt::{Attempt, Status},
    ids::Id,
    input::{
        address::{Address, Service},
        named_peers::NamedPeers,
    },
    verdict::{DryRun, Verdict},
};
use crate::exit::escape;

const ONLY_ALIAS: &str = "it supports the hybrid handshake only under the id \
                          /noise-mlkem768-hfs/0.1.0, which a node does not offer by default. If \
                          your nodes offer it, add `--protocol /noise-mlkem768-hfs/0.1.0`";

pub struct Node {
    /// The target, as the user wrote it.
    pub address: String,
    /// The `/dnsaddr` record that led here.
    pub record: Option<String>,
    /// What was dialed, if a name was looked up.
    pub resolved: Option<String>,
    /// The peer id at the end of the address.
    pub expected: Option<PeerId>,
    pub attempts: Vec<Attempt>,
    /// Set if the attempts were not all answered by one node.
    pub conflict: Option<String>,
    /// Set by a dry run, if the node has a handshake to judge.
    pub verdict: Option<Verdict>,
}

impl Node {
    pub fn new(address: &Address, attempts: Vec<Attempt>) -> Self {
        let mut node = Self {
            address: address.text.clone(),
            record: None,
            resolved: None,
            expected: address.peer,
            conflict: None,
            attempts,
            verdict: None,
        };
        if let Some(expected) = address.peer {
            let cause = format!("wrong peer id: expected {expected}");
            node.fail_wrong_peers(|peer| *peer != expected, &cause);
        }
        node.conflict = node.find_conflict();
        node
    }

    pub fn listed_by(mut self, target: &Address) -> Self {
        self.record = Some(std::mem::replace(&mut self.address, target.text.clone()));
        self
    }

    pub fn resolved_to(mut self, socket: SocketAddr, service: &Service) -> Self {
        let mut resolved = Multiaddr::from(socket.ip()).with(Protocol::Tcp(socket.port()));
        if let Some(websocket) = &service.websocket {
            // Its first two parts are the name and the port.
            for part in websocket.iter().skip(2) {
                resolved.push(part);
            }
        }
        self.resolved = Some(escape(&resolved.to_string()));
        self
    }

    pub fn skip(&mut self, reason: &str) {
        for attempt in &mut self.attempts {
            let cause = attempt.error.take().unwrap_or_default();
            attempt.end(Status::Skipped, &format!("{reason}: {cause}"));
        }
    }

    /// Fails the attempts that were answered by a peer which the target's file does not name.
    pub fn require_one_of(&mut self, named: &NamedPeers) {
        let cause = format!(
            "wrong peer id: {} names peer ids, and this is none of them. If it is the right node, \
             end its address in /p2p/ and its id",
            named.file
        );
        self.fail_wrong_peers(|peer| !named.contains(peer), &cause);
    }

    pub fn judge(&mut self, dry_run: &DryRun) {
        if let Ok((peer, security)) = self.default_handshake() {
            self.verdict = Some(dry_run.judge(&peer, security));
        }
    }

    /// The handshake that a rule can be made from, or why there is none.
    pub fn handshake_to_pin(&self) -> Result<(PeerId, &Security), &str> {
        if let Some(conflict) = &self.conflict {
            return Err(conflict);
        }
        if self.is_hybrid_only_by_alias() {
            return Err(ONLY_ALIAS);
        }
        self.default_handshake()
    }

    /// The target, then each step that led from it to this node.
    pub fn name(&self) -> String {
        let mut steps = vec![self.address.as_str()];
        steps.extend(self.record.as_deref());
        steps.extend(self.resolved.as_deref());
        steps.join(" -> ")
    }

    pub fn peer(&self) -> Option<PeerId> {
        self.attempts.iter().find_map(|attempt| attempt.peer)
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.attempts.iter().find_map(Attempt::fingerprint)
    }

    pub fn is_hybrid(&self) -> bool {
        self.attempts.iter().any(Attempt::is_completed_hybrid)
    }

    pub fn refusal(&self) -> Option<&str> {
        self.verdict.as_ref()?.refusal.as_deref()
    }

    /// Why the node was not probed.
    pub fn skipped(&self) -> Option<&str> {
        let first = self.attempts.first()?;
        let reason = first.error.as_deref();
        reason.filter(|_| first.status == Status::Skipped)
    }

    /// The handshake that a node with the default settings would get. Such a node tries the next
    /// id when one is declined, but not when a handshake fails. It does not offer the alias, so
    /// that counts only if `--protocol` names it in place of the hybrid id.
    fn default_handshake(&self) -> Result<(PeerId, &Security), &str> {
        let hybrid = self.attempt(Id::Hybrid).or(self.attempt(Id::HybridAlias));
        let mut offered = hybrid.into_iter().chain(self.attempt(Id::Classical));
        let agreed = offered.find(|attempt| attempt.status != Status::Declined);
        let agreed = agreed.ok_or("it declined every Noise id")?;
        match (&agreed.error, agreed.peer, &agreed.security) {
            (None, Some(peer), Some(security)) => Ok((peer, security)),
            (error, ..) => Err(error.as_deref().unwrap_or_default()),
        }
    }

    fn is_hybrid_only_by_alias(&self) -> bool {
        let status = |id| self.attempt(id).map(|attempt| attempt.status);
        status(Id::Hybrid) == Some(Status::Declined)
            && status(Id::HybridAlias) == Some(Status::Completed)
    }

    fn attempt(&self, id: Id) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.id == id)
    }

    fn fail_wrong_peers(&mut self, is_wrong: impl Fn(&PeerId) -> bool, cause: &str) {
        for attempt in &mut self.attempts {
            if attempt.peer.as_ref().is_some_and(&is_wrong) {
                attempt.end(Status::Failed, cause);
            }
        }
    }

    fn find_conflict(&self) -> Option<String> {
        let peers = self.attempts.iter().filter_map(|attempt| attempt.peer);
        let keys = self
            .attempts
            .iter()
            .filter(|attempt| attempt.is_completed_hybrid())
            .map(|attempt| match attempt.fingerprint() {
                Some(key) => key.to_string(),
                None => "none".into(),
            });
        describe_conflict("peer ids", peers).or_else(|| describe_conflict("ML-DSA keys", keys))
    }
}

/// The strictest rule that a handshake meets.
pub fn strictest_rule(security: &Security) -> Rule {
    match security.fingerprint() {
        Some(fingerprint) => Rule::MlDsa(vec![fingerprint]),
        None if security.protocol() == libp2p_noise_hfs::Protocol::Hybrid => Rule::Hybrid,
        None => Rule::Any,
    }
}

/// Orders rules by how much they demand.
pub fn strictness(rule: &Rule) -> u8 {
    match rule {
        Rule::Any => 0,
        Rule::Hybrid => 1,
        _ => 2,
    }
}

/// `None` if the values are all the same.
fn describe_conflict<T: Display + Ord>(
    what: &str,
    values: impl Iterator<Item = T>,
) -> Option<String> {
    let distinct: BTreeSet<T> = values.collect();
    if distinct.len() < 2 {
        return None;
    }
    let texts: Vec<String> = distinct.iter().map(T::to_string).collect();
    Some(format!(
        "{} {what} behind one address: {}",
        texts.len(),
        texts.join(", ")
    ))
}
