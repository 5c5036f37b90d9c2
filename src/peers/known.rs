//! The rules in force, behind a shared handle.

use std::{
    fmt,
    path::Path,
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, OnceLock, Weak},
};

use libp2p_identity::PeerId;

use super::{
    KnownPeersError, Rule, RulesDigest,
    change::{Change, LogLine, Subscribers},
    file,
    local::LocalNodes,
    rules::{Rules, warn_if_looser},
    summary::{ReloadFailures, RuleCounts},
};
use crate::{
    error::Error,
    lock::lock,
    security::{SecuredBy, Security},
};

/// A [`Rule`] for each peer, and one for everyone else. Give it to
/// [`Config::with_known_peers`](crate::Config::with_known_peers).
///
/// This is a shared handle: a change reaches every clone, binds the next handshake, and closes the
/// open connections that it forbids. To make several changes at once, use [`replace`](Self::replace).
///
/// As text, each line has who, then the rule, and `#` starts a comment. Who is a peer id, a
/// multiaddr that ends in one, or `*` for everyone else. The rule is `any`, `hybrid`, a
/// fingerprint or `deny`. Lines for one peer add up, `deny` wins over all others, and `any` must
/// stand alone.
///
/// ```
/// use libp2p::PeerId;
/// use libp2p_noise_hfs::{KnownPeers, Rule};
///
/// let legacy = PeerId::random();
/// let stranger = PeerId::random();
/// let peers: KnownPeers = format!("{legacy} any  # until March\n* hybrid").parse()?;
/// assert_eq!(peers.rule(&legacy), Rule::Any);
/// assert_eq!(peers.rule(&stranger), Rule::Hybrid);
/// # Ok::<(), libp2p_noise_hfs::KnownPeersError>(())
/// ```
#[derive(Clone, Default)]
pub struct KnownPeers(pub(super) Arc<Shared>);

#[derive(Default)]
pub(super) struct Shared {
    /// Slow work, such as the digest, clones the `Arc`, so that no handshake waits for it.
    current: Mutex<Arc<Snapshot>>,
    subscribers: Subscribers,
    pub(super) local_nodes: LocalNodes,
    pub(super) reload_failures: ReloadFailures,
    /// Nothing is sent. The thread of `watch` ends when this is dropped.
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) stop_watching: OnceLock<std::sync::mpsc::Sender<()>>,
}

#[derive(Clone, Default)]
pub(super) struct Snapshot {
    pub(super) rules: Rules,
    digest: OnceLock<RulesDigest>,
}

impl KnownPeers {
    /// No rules: everyone has [`Rule::Any`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file once. It has up to 32 MiB, in UTF-8, or in UTF-16 with a byte order mark.
    ///
    /// # Errors
    ///
    /// If the file, or any line of it, cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, KnownPeersError> {
        let path = path.as_ref();
        let rules = file::read(path).and_then(|bytes| file::decode(&bytes));
        let peers = Self::holding(rules.map_err(|error| error.in_file(path))?);
        peers.log_load(&[path]);
        Ok(peers)
    }

    /// The peer's own rule, or else the one for everyone else.
    pub fn rule(&self, peer: &PeerId) -> Rule {
        self.current().rules.of(Some(peer)).clone()
    }

    /// A snapshot of the peers that have a rule of their own, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (PeerId, Rule)> + use<> {
        self.snapshot().rules.peers.clone().into_iter()
    }

    /// The SHA-256 of the rules in canonical form. Equal rules have an equal digest, however their
    /// file is written.
    pub fn digest(&self) -> RulesDigest {
        let snapshot = self.snapshot();
        *snapshot
            .digest
            .get_or_init(|| RulesDigest::of(&snapshot.rules))
    }

    /// Sets the peer's rule, and returns the one that it had of its own.
    pub fn insert(&self, peer: PeerId, rule: Rule) -> Option<Rule> {
        let old = self.edit(|rules| rules.peers.insert(peer, rule));
        self.announce(&Change::of_peer(peer));
        old
    }

    /// Takes the peer's own rule away, and returns it.
    pub fn remove(&self, peer: &PeerId) -> Option<Rule> {
        let old = self.edit(|rules| rules.peers.remove(peer));
        self.announce(&Change::of_peer(*peer));
        old
    }

    /// Sets the rule for everyone who has none of their own.
    ///
    /// # Errors
    ///
    /// If the rule has fingerprints, since a key belongs to one peer. Nothing changes then.
    pub fn set_default(&self, rule: Rule) -> Result<(), KnownPeersError> {
        file::check_default(&rule).map_err(KnownPeersError::new)?;
        self.edit(|rules| rules.default = Some(rule));
        self.announce(&Change::of_default());
        Ok(())
    }

    /// Puts a copy of the rules of `new` in force, all at once. To follow a file, use `watch`.
    ///
    /// If the new rules let in what the old ones refused, this logs one warning, with how many
    /// rules were lifted and how many loosened.
    pub fn replace(&self, new: KnownPeers) {
        let new = new.snapshot();
        let old = std::mem::replace(&mut *self.current(), new.clone());
        let change = Change::between(&old.rules, &new.rules);
        self.announce(&change);
        warn_if_looser(&old.rules, &new.rules, &change.peers);
    }

    /// Whether a connection like this meets the peer's rule now.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`], if it does not.
    pub fn check(&self, peer: &PeerId, security: &Security) -> Result<(), Error> {
        let rule = self.rule(peer);
        rule.check(SecuredBy::Handshake(*security))
            .map_err(|reason| rule.refuse(*peer, reason))
    }

    /// The number of rules: one for each peer that has its own, and one for `*` if that is set.
    pub fn len(&self) -> usize {
        self.current().rules.len()
    }

    /// Whether there is no rule at all.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn has_own_rule(&self, peer: &PeerId) -> bool {
        self.current().rules.peers.contains_key(peer)
    }

    /// Whether some peer is let in over the hybrid protocol only.
    pub(crate) fn demands_hybrid(&self) -> bool {
        let Rules { peers, default } = &self.snapshot().rules;
        peers.values().chain(default).any(Rule::demands_hybrid)
    }

    pub(crate) fn subscribers(&self) -> &Subscribers {
        &self.0.subscribers
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn reload_failures(&self) -> &ReloadFailures {
        &self.0.reload_failures
    }

    pub(crate) fn downgrade(&self) -> WeakKnownPeers {
        WeakKnownPeers(Arc::downgrade(&self.0))
    }

    pub(super) fn holding(rules: Rules) -> Self {
        let peers = Self::new();
        peers.edit(|empty| *empty = rules);
        peers
    }

    pub(super) fn log_load(&self, files: &[&Path]) {
        let counts = counts(self);
        tracing::info!(
            ?files,
            digest = %self.digest(),
            pinned = counts.pinned,
            hybrid = counts.hybrid,
            any = counts.any,
            denied = counts.denied,
            everyone_else = %self.snapshot().rules.of(None),
            "known peers loaded"
        );
    }

    pub(super) fn snapshot(&self) -> Arc<Snapshot> {
        self.current().clone()
    }

    fn current(&self) -> MutexGuard<'_, Arc<Snapshot>> {
        lock(&self.0.current)
    }

    fn edit<R>(&self, change: impl FnOnce(&mut Rules) -> R) -> R {
        let mut current = self.current();
        let snapshot = Arc::make_mut(&mut current);
        snapshot.digest.take();
        change(&mut snapshot.rules)
    }

    fn announce(&self, change: &Change) {
        let mut lines = self.0.subscribers.enforce(change);
        lines.extend(self.check_local_nodes());
        lines.into_iter().for_each(LogLine::write);
    }
}

/// Refers to a `KnownPeers` without keeping it, or the thread that watches its files, alive.
#[derive(Debug, Default)]
pub(crate) struct WeakKnownPeers(Weak<Shared>);

impl WeakKnownPeers {
    pub(crate) fn upgrade(&self) -> Option<KnownPeers> {
        self.0.upgrade().map(KnownPeers)
    }
}

/// The rules in the bytes of a file.
pub fn decode(bytes: &[u8]) -> Result<KnownPeers, KnownPeersError> {
    file::decode(bytes).map(KnownPeers::holding)
}

/// The rules that `watch` puts in force for these files, in this order.
pub fn combine(files: &[KnownPeers]) -> KnownPeers {
    let snapshots: Vec<_> = files.iter().map(KnownPeers::snapshot).collect();
    KnownPeers::holding(Rules::combine(snapshots.iter().map(|file| &file.rules)))
}

/// The peer's own rule, or that of `*` for `None`, if there is one.
pub fn own_rule(peers: &KnownPeers, who: Option<&PeerId>) -> Option<Rule> {
    peers.current().rules.own(who).cloned()
}

/// How many peers have each kind of rule.
pub fn counts(peers: &KnownPeers) -> RuleCounts {
    RuleCounts::of(&peers.snapshot().rules)
}

impl FromStr for KnownPeers {
    type Err = KnownPeersError;

    fn from_str(text: &str) -> Result<Self, KnownPeersError> {
        file::parse(text).map(Self::holding)
    }
}

/// The text of a file that holds these rules, sorted by peer.
impl fmt::Display for KnownPeers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.snapshot().rules.fmt(f)
    }
}

impl fmt::Debug for KnownPeers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownPeers")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
