//! The rules in force, behind a shared handle.

use std::{
    fmt,
    path::Path,
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, Weak},
};

use libp2p_identity::PeerId;

use super::{
    change::{Change, LogLine, Subscribers},
    digest::RulesDigest,
    error::KnownPeersError,
    file::{self, Reading},
    header::Time,
    local::LocalNodes,
    log,
    rule::Rule,
    rule_set::RuleSet,
    snapshot::Snapshot,
    sources::Sources,
};
use crate::{
    error::Error,
    lock::lock,
    security::{Fingerprint, SecuredBy, Security},
};

/// A set of rules: a [`Rule`] for each known peer, and a default rule for all other peers. Pass it
/// to [`Config::with_known_peers`](crate::Config::with_known_peers).
///
/// Clones share the same rules. A change applies to the next handshake, and closes any open
/// connection that it forbids. To make several changes at once, use [`replace`](Self::replace).
///
/// With `watch`, each file is a separate source of rules, and the rules that your program sets are
/// another. A peer must satisfy its rule in every source that lists it. A peer that no source lists
/// gets the strictest default rule. Your program therefore cannot loosen a file's rule for a peer,
/// and a file cannot loosen your program's.
///
/// In the text format, each line names a peer and then its rule, and `#` starts a comment. Write
/// the peer as a peer id or as a multiaddr that ends in one, or write `*` for the default rule. The
/// rule is `any`, `hybrid`, a fingerprint or `deny`. A peer may have several lines: `deny`
/// overrides the others, and `any` cannot be combined with `hybrid` or a fingerprint. A file must
/// have a `*` line unless it is a signed list, but a string need not.
///
/// ```
/// use libp2p::PeerId;
/// use libp2p_noise_hfs::{KnownPeers, Rule};
///
/// let legacy = PeerId::random();
/// let unlisted = PeerId::random();
/// let peers: KnownPeers = format!("{legacy} any  # until March\n* hybrid").parse()?;
/// assert_eq!(peers.rule(&legacy), Rule::Any);
/// assert_eq!(peers.rule(&unlisted), Rule::Hybrid);
/// # Ok::<(), libp2p_noise_hfs::KnownPeersError>(())
/// ```
#[derive(Clone, Default)]
pub struct KnownPeers(pub(super) Arc<Shared>);

#[derive(Default)]
pub(super) struct Shared {
    /// Slow work, such as the digest, clones the `Arc`, so that no handshake waits for it.
    current: Mutex<Arc<Snapshot>>,
    subscribers: Subscribers,
    local_nodes: LocalNodes,
    #[cfg(not(target_arch = "wasm32"))]
    pub(super) health: Mutex<super::health::Health>,
}

impl KnownPeers {
    /// Creates an empty set of rules, in which every peer has [`Rule::Any`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file once. The file may be UTF-8, or UTF-16 with a byte order mark, and at most 32
    /// MiB long.
    ///
    /// # Errors
    ///
    /// If the file or any line of it cannot be read, if it is unsigned and has no `*` line, or if
    /// it is a signed list that does not match its header.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, KnownPeersError> {
        let path = path.as_ref();
        let mut reading = file::load(path, &mut Vec::new()).map_err(|error| error.in_file(path))?;
        let peers = Self::holding(reading.all_rules());
        log::loaded(&[path.into()], &peers.snapshot());
        let header = reading.rules.header.as_ref();
        reading
            .warnings
            .extend(header.and_then(|it| it.expiry_warning(Time::now())));
        log::findings(path, &reading.warnings);
        Ok(peers)
    }

    /// Returns the peer's own rule, or the default rule if it has none.
    pub fn rule(&self, peer: &PeerId) -> Rule {
        self.current().sources.rule(Some(peer))
    }

    /// A snapshot of the peers that have a rule of their own, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (PeerId, Rule)> + use<> {
        let mut peers = Vec::with_capacity(self.len());
        peers.extend(self.snapshot().sources.peers());
        peers.into_iter()
    }

    /// The SHA-256 of the rules in canonical form. Equal rules have an equal digest, however their
    /// file is written.
    pub fn digest(&self) -> RulesDigest {
        self.snapshot().digest()
    }

    /// Sets your program's rule for the peer, and returns the previous one.
    pub fn insert(&self, peer: PeerId, rule: Rule) -> Option<Rule> {
        self.edit(Change::Peer(peer), |rules| rules.peers.insert(peer, rule))
    }

    /// Removes your program's rule for the peer, and returns it. Rules from watched files are not
    /// affected.
    pub fn remove(&self, peer: &PeerId) -> Option<Rule> {
        self.edit(Change::Peer(*peer), |rules| rules.peers.remove(peer))
    }

    /// Sets your program's default rule, which applies to peers that have no rule of their own.
    ///
    /// # Errors
    ///
    /// If the rule is a pin, since a key belongs to one peer. The rules are then unchanged.
    pub fn set_default(&self, rule: Rule) -> Result<(), KnownPeersError> {
        file::check_default(&rule).map_err(KnownPeersError::new)?;
        self.edit(Change::Everyone, |rules| rules.default = Some(rule));
        Ok(())
    }

    /// Replaces all of your program's rules with a copy of those in `new`, in one step. To reload a
    /// file when it changes, use `watch` instead.
    ///
    /// This logs each newly denied peer, and warns if the new rules admit a peer that the old ones
    /// refused.
    pub fn replace(&self, new: KnownPeers) {
        let new = new.snapshot().sources.combine();
        let lines = self.reload(|sources| sources.program = new);
        lines.into_iter().for_each(LogLine::write);
    }

    /// Checks whether a connection with this `security` satisfies the peer's current rule.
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
        match &self.snapshot().sources {
            Sources { program, files } if files.is_empty() => program.len(),
            sources => sources.iter().count(),
        }
    }

    /// Whether there is no rule at all.
    pub fn is_empty(&self) -> bool {
        self.snapshot().sources.iter().next().is_none()
    }

    pub(crate) fn has_own_rule(&self, peer: &PeerId) -> bool {
        self.current().sources.own(Some(peer)).is_some()
    }

    /// Whether any rule requires the hybrid protocol.
    pub(crate) fn demands_hybrid(&self) -> bool {
        let rules = &self.snapshot().sources;
        rules.iter().any(|(_, rule)| rule.demands_hybrid())
    }

    /// Says that the node `peer`, which co-signs with `key`, follows these rules.
    pub(crate) fn introduce(&self, peer: PeerId, key: Option<Fingerprint>) {
        let warning = self.0.local_nodes.add(peer, key, || self.rule(&peer));
        warning.into_iter().for_each(LogLine::write);
    }

    pub(crate) fn subscribers(&self) -> &Subscribers {
        &self.0.subscribers
    }

    pub(crate) fn weak(&self) -> WeakKnownPeers {
        WeakKnownPeers(Arc::downgrade(&self.0))
    }

    pub(crate) fn holding(rules: Arc<RuleSet>) -> Self {
        let peers = Self::new();
        peers.current().edit(|sources| sources.program = rules);
        peers
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.current().clone()
    }

    fn current(&self) -> MutexGuard<'_, Arc<Snapshot>> {
        lock(&self.0.current)
    }

    fn edit<R>(&self, change: Change, edit: impl FnOnce(&mut RuleSet) -> R) -> R {
        let result = self
            .current()
            .edit(|sources| edit(Arc::make_mut(&mut sources.program)));
        self.enforce(change).into_iter().for_each(LogLine::write);
        result
    }

    /// Replaces a whole source, and enforces the result. Returns what is left to log.
    pub(super) fn reload(&self, replace: impl FnOnce(&mut Sources)) -> Vec<LogLine> {
        let mut current = self.current();
        let old = current.clone();
        current.edit(replace);
        let new = current.clone();
        drop(current);

        let mut lines = self.enforce(Change::Everyone);
        let closed: Vec<_> = lines.iter().filter_map(|line| line.closed_peer).collect();
        lines.push(LogLine::new(move || {
            log::changed(&old.sources, &new.sources, &closed)
        }));
        lines
    }

    fn enforce(&self, change: Change) -> Vec<LogLine> {
        let mut lines = self.0.subscribers.enforce(change);
        lines.extend(self.0.local_nodes.check_all(|peer| self.rule(peer)));
        lines
    }
}

/// Refers to a `KnownPeers` without keeping it, or the threads that watch its files, alive.
#[derive(Debug, Default)]
pub(crate) struct WeakKnownPeers(Weak<Shared>);

impl WeakKnownPeers {
    pub(crate) fn upgrade(&self) -> Option<KnownPeers> {
        self.0.upgrade().map(KnownPeers)
    }
}

impl FromStr for KnownPeers {
    type Err = KnownPeersError;

    fn from_str(text: &str) -> Result<Self, KnownPeersError> {
        let reading = Reading::new(text);
        reading.check_lines()?;
        Ok(Self::holding(reading.all_rules()))
    }
}

/// The text of a file that holds these rules, sorted by peer. If no rule is set for `*`, it ends
/// with `* any`, which has the same effect.
impl fmt::Display for KnownPeers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = &self.snapshot().sources;
        let mut peers: Vec<_> = sources.peers().collect();
        peers.sort_by_cached_key(|(peer, _)| peer.to_base58());
        for (peer, rule) in peers {
            for word in rule.words() {
                writeln!(f, "{peer} {word}")?;
            }
        }
        writeln!(f, "* {}", sources.rule(None))
    }
}

impl fmt::Debug for KnownPeers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownPeers")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
