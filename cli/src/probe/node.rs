//! What the attempts at one address add up to.

use std::{collections::BTreeSet, fmt::Display, net::SocketAddr};

use libp2p::{Multiaddr, PeerId, multiaddr::Protocol};
use libp2p_noise_hfs::{Fingerprint, KnownPeers, Rule, Security, internal::known_peers::own_rule};

use super::{
    attempt::{Attempt, Status},
    ids::Id,
    input::address::{Address, Service},
};
use crate::exit::escape;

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
    pub verdict: Option<Verdict>,
}

/// What a known-peers file makes of a node.
pub struct Verdict {
    pub rule: Rule,
    pub source: Source,
    pub refusal: Option<String>,
}

/// Where a node's rule comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    OwnLine,
    EveryoneElse,
    Nowhere,
}

impl Node {
    pub fn new(address: &Address, mut attempts: Vec<Attempt>) -> Self {
        if let Some(expected) = address.peer {
            let is_wrong = |attempt: &&mut Attempt| attempt.peer.is_some_and(|p| p != expected);
            for attempt in attempts.iter_mut().filter(is_wrong) {
                let cause = format!("wrong peer id: expected {expected}");
                attempt.end(Status::Failed, &cause);
            }
        }
        let peers = attempts.iter().filter_map(|attempt| attempt.peer);
        let hybrid = attempts.iter().filter(|a| a.id.is_hybrid());
        let keys = hybrid
            .filter(|attempt| attempt.is_completed())
            .map(|attempt| {
                attempt
                    .fingerprint()
                    .map_or("none".into(), |f| f.to_string())
            });
        Self {
            address: address.text.clone(),
            record: None,
            resolved: None,
            expected: address.peer,
            conflict: conflict("peer ids", peers).or_else(|| conflict("ML-DSA keys", keys)),
            attempts,
            verdict: None,
        }
    }

    pub fn listed_by(mut self, target: &Address) -> Self {
        self.record = Some(std::mem::replace(&mut self.address, target.text.clone()));
        self
    }

    pub fn resolved_to(mut self, socket: SocketAddr, service: &Service) -> Self {
        let tcp = Multiaddr::from(socket.ip()).with(Protocol::Tcp(socket.port()));
        let layers = service.websocket.iter().flatten().skip(2);
        self.resolved = Some(escape(&layers.fold(tcp, Multiaddr::with).to_string()));
        self
    }

    pub fn skip(&mut self, reason: &str) {
        for attempt in &mut self.attempts {
            let cause = attempt.error.take().unwrap_or_default();
            attempt.end(Status::Skipped, &format!("{reason}: {cause}"));
        }
    }

    pub fn check(&mut self, known_peers: &KnownPeers) {
        self.verdict = self.best_handshake().ok().map(|(peer, security)| {
            let refusal = known_peers.check(&peer, security).err();
            Verdict {
                rule: known_peers.rule(&peer),
                source: match [Some(&peer), None].map(|who| own_rule(known_peers, who)) {
                    [Some(_), _] => Source::OwnLine,
                    [None, Some(_)] => Source::EveryoneElse,
                    [None, None] => Source::Nowhere,
                },
                refusal: refusal.map(|refusal| refusal.to_string()),
            }
        });
    }

    /// What a dialer that prefers hybrid gets. It falls back when an id is declined, but not when
    /// a handshake fails.
    fn best_handshake(&self) -> Result<(PeerId, &Security), &str> {
        let best = self.attempts.iter().find(|attempt| match attempt.status {
            _ if attempt.id == Id::Tls => false,
            Status::Completed => true,
            Status::Declined => false,
            Status::Failed | Status::Skipped => !self.is_hybrid(),
        });
        let best = best.ok_or("it declined every Noise id")?;
        match (&best.error, best.peer.zip(best.security.as_ref())) {
            (None, Some(handshake)) => Ok(handshake),
            (error, _) => Err(error.as_deref().unwrap_or_default()),
        }
    }

    /// The handshake that a rule can be made from, or why there is none.
    pub fn handshake_to_pin(&self) -> Result<(PeerId, &Security), &str> {
        match self.conflict.as_deref().or(self.refusal()) {
            Some(reason) => Err(reason),
            None => self.best_handshake(),
        }
    }

    /// The target, then each step that led from it to this node.
    pub fn name(&self) -> String {
        let steps = [
            Some(&self.address),
            self.record.as_ref(),
            self.resolved.as_ref(),
        ];
        Vec::from_iter(steps.into_iter().flatten().map(String::as_str)).join(" -> ")
    }

    pub fn peer(&self) -> Option<PeerId> {
        self.attempts.iter().find_map(|attempt| attempt.peer)
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.attempts.iter().find_map(Attempt::fingerprint)
    }

    pub fn is_hybrid(&self) -> bool {
        let is_hybrid = |attempt: &Attempt| attempt.is_completed() && attempt.id.is_hybrid();
        self.attempts.iter().any(is_hybrid)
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
}

/// The strictest rule that a handshake meets.
pub fn strictest_rule(security: &Security) -> Rule {
    match security.fingerprint() {
        Some(fingerprint) => Rule::MlDsa(vec![fingerprint]),
        None if security.protocol() == libp2p_noise_hfs::Protocol::Hybrid => Rule::Hybrid,
        None => Rule::Any,
    }
}

fn conflict<T: Display + Ord>(what: &str, values: impl Iterator<Item = T>) -> Option<String> {
    let values = BTreeSet::from_iter(values);
    let texts = Vec::from_iter(values.iter().map(T::to_string));
    let (count, list) = (texts.len(), texts.join(", "));
    (count > 1).then(|| format!("{count} {what} behind one address: {list}"))
}
