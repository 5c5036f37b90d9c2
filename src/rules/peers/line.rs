//! The lines of a known-peers file, and what one of them says.

use std::ops::RangeInclusive;

use libp2p_identity::PeerId;

use super::{peer_id::parse_peer_id, rule::Rule};
use crate::parse::ParseError;

/// The longest useful line is a list's signature, and this is six times as long.
const MAX_LINE_LEN: usize = 64 << 10;

/// From a SHA-256 hash in base58 to a secp256k1 key as a CID in hex.
const PEER_ID_LENGTHS: RangeInclusive<usize> = 46..=83;

/// Everything that an editor may display as a line end, so that no rule can hide in the comment
/// above it.
pub const LINE_ENDS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) type LineError = Box<dyn std::error::Error>;

/// What a line says.
#[derive(Debug)]
pub enum Entry {
    /// The line is blank, or only a comment.
    Nothing,
    /// A peer's own rule.
    Peer(PeerId, Rule),
    /// The rule of `*`.
    EveryoneElse(Rule),
}

/// The lines of a file, each with its line end.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut length = text.split_inclusive(LINE_ENDS).next()?.len();
        if text[..length].ends_with('\r') && text[length..].starts_with('\n') {
            length += 1;
        }
        let (line, rest) = text.split_at(length);
        text = rest;
        Some(line)
    })
}

/// Files that were joined have byte order marks inside, which count as white space.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c == '\u{feff}')
        .filter(|word| !word.is_empty())
}

pub(super) fn may_name_a_peer(line: &str) -> bool {
    line.find('#').unwrap_or(line.len()) > *PEER_ID_LENGTHS.start()
}

/// Parses one line, with or without its line end.
pub fn parse(line: &str) -> Result<Entry, LineError> {
    if line.len() > MAX_LINE_LEN {
        return Err("it is larger than 64 KiB, the limit for a line".into());
    }
    if line.contains('\0') {
        let cause = "it has a NUL character, as UTF-16 without a byte order mark does. PowerShell \
                     5's `>>` appends such text: write it again in UTF-8";
        return Err(cause.into());
    }
    let line = line.split_once('#').map_or(line, |(before, _)| before);
    let mut words = words(line);
    match (words.next(), words.next(), words.next()) {
        (None, _, _) => Ok(Entry::Nothing),
        (Some("*"), Some(rule), None) => Ok(Entry::EveryoneElse(parse_rule(rule)?)),
        (Some(peer), Some(rule), None) => Ok(Entry::Peer(parse_peer(peer)?, parse_rule(rule)?)),
        // The word is not quoted, because the wrong file may have been given, and it may be a
        // secret key.
        (Some(_), None, _) => {
            Err("it has one word, where a peer and then a rule are needed".into())
        }
        (Some(_), Some(_), Some(_)) => Err(
            "it has more than two words: give each rule a line, and start a comment with `#`"
                .into(),
        ),
    }
}

fn parse_peer(word: &str) -> Result<PeerId, ParseError> {
    if word.starts_with('/') {
        parse_address(word)
    } else {
        parse_peer_id(word)
    }
}

/// Only the peer id at the end counts. Any earlier one must be a relay's, so that two addresses on
/// one line are an error.
fn parse_address(address: &str) -> Result<PeerId, ParseError> {
    let mut parts = address.trim_end_matches('/').split('/');
    let mut named = None;
    let mut peer_at_end = None;
    while let Some(part) = parts.next() {
        peer_at_end = None;
        match part.to_ascii_lowercase().as_str() {
            "p2p" | "ipfs" => peer_at_end = parts.next().map(parse_peer_id).transpose()?,
            "p2p-circuit" => named = None,
            _ => {}
        }
        if let Some(peer) = peer_at_end
            && *named.get_or_insert(peer) != peer
        {
            let expected = "one peer's address: two have run together, so give each a line";
            return Err(ParseError::new(address, expected));
        }
    }
    peer_at_end
        .ok_or_else(|| ParseError::new(address, "an address that ends in /p2p/ and a peer id"))
}

/// A rule ends up in a comment when it is appended to a file that has no last line end.
pub(super) struct RuleInComment {
    /// `None` for `*`.
    pub(super) who: Option<PeerId>,
    pub(super) rule: Rule,
    /// No space separates it from the comment's last word, so it was appended by accident.
    pub(super) is_joined: bool,
}

pub(super) fn rules_in_comment(line: &str) -> impl Iterator<Item = RuleInComment> {
    let (before, comment) = line.split_once('#').unwrap_or_default();
    // An appended rule may bring a comment of its own, so each part between two `#` is looked at.
    let mut parts = comment
        .split('#')
        .filter(|part| words(part).next().is_some())
        .peekable();
    if words(before).next().is_none() {
        // A whole rule at the start of a comment line was commented out on purpose.
        parts.next_if(|first| parse(first).is_ok());
    }
    parts.filter_map(rule_at_end)
}

fn rule_at_end(text: &str) -> Option<RuleInComment> {
    let mut from_end = words(text).rev();
    let rule = parse_rule(from_end.next()?).ok()?;
    let word = from_end.next()?.trim_end_matches('/');
    let peer_at_end = PEER_ID_LENGTHS
        .filter_map(|length| word.get(word.len().checked_sub(length)?..))
        .find_map(|ending| parse_peer_id(ending).ok());
    (peer_at_end.is_some() || word.ends_with('*')).then(|| RuleInComment {
        who: peer_at_end,
        rule,
        is_joined: parse_peer(word).is_err(),
    })
}

fn parse_rule(word: &str) -> Result<Rule, LineError> {
    match word.to_ascii_lowercase().as_str() {
        "any" => Ok(Rule::Any),
        "hybrid" => Ok(Rule::Hybrid),
        "deny" => Ok(Rule::Deny),
        lower if lower.starts_with("ml-dsa") => {
            if !cfg!(feature = "ml-dsa") {
                return Err("a fingerprint needs the feature `ml-dsa` of libp2p-noise-hfs".into());
            }
            Ok(Rule::MlDsa(vec![word.parse()?]))
        }
        _ => {
            let expected = "a rule: `any`, `hybrid`, `deny` or a fingerprint, `ml-dsa-65:…`";
            Err(ParseError::new(word, expected).into())
        }
    }
}
