//! Reads the known-peers file, version 2. `docs/known-peers.md` has the format.

use std::{borrow::Cow, collections::HashSet, fs::File, io::Read, path::Path, sync::Arc};

use libp2p_identity::PeerId;

use super::{
    digest::name_of,
    error::KnownPeersError,
    header::{END_MARKER, Header, has_marker},
    line::{self, Entry, LineError, RuleInComment, lines},
    rule::Rule,
    rule_set::RuleSet,
};

/// The most bytes that a file may have.
pub const MAX_FILE_LEN: u64 = 32 << 20;
const TOO_LARGE: &str = "it is larger than 32 MiB";
/// How many errors are kept, and how many warnings. The remaining lines are still parsed.
const MAX_FINDINGS: usize = 1000;

const MISMATCH: &str = "its rules do not match the header of its signed list, so it was edited or \
                        cut short. On a node, `noise-hfs accept` repairs it. A new list needs \
                        `noise-hfs sign`";

/// Reads the file into `bytes` and parses it. Fails if it is broken.
pub(super) fn load(path: &Path, bytes: &mut Vec<u8>) -> Result<Reading, KnownPeersError> {
    read(path, bytes)?;
    let reading = Reading::new(&decode(bytes)?);
    reading.check().map(|()| reading)
}

/// Reads the file into `bytes`, whose memory is used again.
pub(super) fn read(path: &Path, bytes: &mut Vec<u8>) -> Result<(), KnownPeersError> {
    bytes.clear();
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_LEN {
        return Err(KnownPeersError::new(TOO_LARGE));
    }
    // A pipe has no length to ask for, so the read has a limit too.
    file.take(MAX_FILE_LEN + 1).read_to_end(bytes)?;
    Ok(())
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, KnownPeersError> {
    if bytes.len() as u64 > MAX_FILE_LEN {
        return Err(KnownPeersError::new(TOO_LARGE));
    }
    Ok(encoding_rs::UTF_8.decode(bytes).0)
}

/// Everything that can be parsed from a file, together with its errors.
#[derive(Debug, Default)]
pub struct Reading {
    /// The rules of the well-formed lines, without `bans`.
    pub rules: Arc<RuleSet>,
    /// The operator's own `deny` lines, below the end of an installed list.
    pub bans: Arc<RuleSet>,
    /// Whether it has the line that ends an installed list.
    pub has_end: bool,
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
    /// The first line on which a `deny` was appended to a comment. That `deny` still applies.
    pub joined_deny: Option<usize>,
}

impl Reading {
    /// As a node reads it.
    pub fn new(text: &str) -> Self {
        Self::read(text, true)
    }

    /// Parses a list that is to be signed or accepted, in which an end line is an ordinary comment.
    pub fn of_new_list(text: &str) -> Self {
        Self::read(text, false)
    }

    fn read(text: &str, may_be_installed: bool) -> Self {
        let mut reading = Self::default();
        let mut rules = RuleSet::default();
        // A table that grows step by step leaves its smaller versions with the allocator.
        let likely_rules = text.lines().filter(|line| line::may_name_a_peer(line));
        rules.peers.reserve(likely_rules.count());
        let mut bans = RuleSet::default();
        match Header::find(text) {
            Ok(header) => rules.header = header,
            Err(fault) => reading
                .faults
                .push(fault + ". `noise-hfs accept` says how to repair it"),
        }
        let may_have_end = may_be_installed && rules.header.is_some();
        let mut is_below_end = false;
        // A later `deny` for the same peer resolves these.
        let mut conflicts = Vec::new();
        for (number, line) in (1..).zip(lines(text)) {
            let target = if is_below_end { &mut bans } else { &mut rules };
            let added = match line::parse(line) {
                Err(fault) => Err(fault),
                Ok(Entry::Nothing) => Ok(()),
                Ok(Entry::Peer(peer, rule)) if !is_below_end || rule == Rule::Deny => {
                    if !add_peer_rule(target, peer, rule) {
                        conflicts.push((number, peer));
                    }
                    Ok(())
                }
                Ok(Entry::EveryoneElse(rule)) if !is_below_end => add_default(target, rule),
                Ok(_) => Err(
                    "only a peer's `deny` may follow the list: put this in a second file".into(),
                ),
            };
            if let Err(fault) = added {
                reading.add_fault(number, fault);
            }
            line::rules_in_comment(line).for_each(|found| reading.note(number, found, target));
            is_below_end |= may_have_end && has_marker(line, END_MARKER);
        }
        for (number, peer) in conflicts {
            if *rules.of(Some(&peer)) != Rule::Deny {
                reading.add_fault(
                    number,
                    format!("{peer} has `any` beside another rule: delete one").into(),
                );
            }
        }
        remove_repeated_fingerprints(&mut rules);
        rules.peers.shrink_to_fit();
        reading.rules = Arc::new(rules);
        reading.bans = Arc::new(bans);
        reading.has_end = is_below_end;
        reading
    }

    fn add_fault(&mut self, number: usize, cause: LineError) {
        if self.faults.len() < MAX_FINDINGS {
            self.faults.push(format!("line {number}: {cause}"));
        }
    }

    fn note(&mut self, number: usize, found: RuleInComment, rules: &mut RuleSet) {
        let effect = match found.who {
            Some(peer) if found.is_joined && found.rule == Rule::Deny => {
                add_peer_rule(rules, peer, Rule::Deny);
                self.joined_deny.get_or_insert(number);
                "was appended to a comment, but is in force anyway:"
            }
            _ => "is inside a comment, and is not in force: if it is meant to be,",
        };
        if self.warnings.len() < MAX_FINDINGS {
            let rule = format!("{} {}", name_of(found.who.as_ref()), found.rule);
            self.warnings.push(format!(
                "line {number}: `{rule}` {effect} start a new line before it"
            ));
        }
    }

    /// Fails if a line has an error, or a list does not match its header.
    pub fn check_lines(&self) -> Result<(), KnownPeersError> {
        if !self.faults.is_empty() {
            return Err(KnownPeersError::with_faults(self.faults.clone()));
        }
        match &self.rules.header {
            Some(header) if header.digest != self.rules.digest() => {
                Err(KnownPeersError::new(MISMATCH))
            }
            _ => Ok(()),
        }
    }

    /// Fails if the file is broken.
    pub fn check(&self) -> Result<(), KnownPeersError> {
        self.check_lines()?;
        if self.rules.needs_default() {
            return Err(KnownPeersError::new(missing_default(self.rules.len())));
        }
        if self.rules.is_empty() {
            return Err(KnownPeersError::new("it is a list with no rule"));
        }
        Ok(())
    }

    /// `rules` and `bans` as one set.
    pub fn all_rules(&self) -> Arc<RuleSet> {
        let mut all = self.rules.clone();
        for peer in self.bans.denied() {
            Arc::make_mut(&mut all).peers.insert(peer, Rule::Deny);
        }
        all
    }
}

/// The cause and the remedy for an unsigned file that has `count` rules and no `*` line.
pub fn missing_default(count: usize) -> String {
    let rules = if count == 1 { "rule" } else { "rules" };
    format!(
        "it has {count} {rules} and no `*` line. If it was overwritten or cut short, restore it, \
         and keep any new `deny` lines. Otherwise set the rule for all other peers with \
         `noise-hfs add-default FILE RULE`, where RULE is `deny`, `hybrid` or `any`. With `any`, \
         the file means what it did in release 0.2"
    )
}

pub(super) fn check_default(rule: &Rule) -> Result<(), &'static str> {
    match rule {
        Rule::Any | Rule::Hybrid | Rule::Deny => Ok(()),
        Rule::MlDsa(_) => Err("`*` cannot have a fingerprint, since a key belongs to one peer"),
    }
}

/// Lines for one peer add up, and `deny` wins over all others. Returns `false` for `any` beside a
/// rule that demands more.
fn add_peer_rule(rules: &mut RuleSet, peer: PeerId, new: Rule) -> bool {
    let Some(rule) = rules.peers.get_mut(&peer) else {
        rules.peers.insert(peer, new);
        return true;
    };
    match (rule, new) {
        (Rule::MlDsa(pinned), Rule::MlDsa(new)) => pinned.extend(new),
        (Rule::Any, Rule::Hybrid | Rule::MlDsa(_)) | (Rule::Hybrid | Rule::MlDsa(_), Rule::Any) => {
            return false;
        }
        (rule, new) => *rule = rule.and(&new),
    }
    true
}

/// Two different `*` lines are an error, since choosing one could lock everyone out or admit
/// everyone.
fn add_default(rules: &mut RuleSet, new: Rule) -> Result<(), LineError> {
    check_default(&new)?;
    let old = rules.default.get_or_insert_with(|| new.clone());
    if *old == new {
        return Ok(());
    }
    let has_deny = *old == Rule::Deny || new == Rule::Deny;
    let word = if has_deny { "deny" } else { "any" };
    Err(format!("`*` has `{word}` beside another rule: delete one").into())
}

fn remove_repeated_fingerprints(rules: &mut RuleSet) {
    for rule in rules.peers.values_mut() {
        if let Rule::MlDsa(pinned) = rule {
            let mut seen = HashSet::new();
            pinned.retain(|fingerprint| seen.insert(*fingerprint));
        }
    }
}
