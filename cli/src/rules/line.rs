//! The lines of a known-peers file, with their positions.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use libp2p::PeerId;
use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{self, Entry, parse_line, words},
};

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    /// Where the line starts in the text of the file, in bytes.
    start: usize,
    /// With its line end, if it has one.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn before_comment(&self) -> &'a str {
        match self.text.split_once('#') {
            Some((before, _)) => before,
            None => self.text,
        }
    }

    /// What follows the first `#`.
    pub fn comment(&self) -> Option<&'a str> {
        let (_, comment) = self.text.split_once('#')?;
        Some(comment)
    }

    /// Whether the line has nothing but a comment or white space.
    pub fn has_no_rule(&self) -> bool {
        self.before_comment().chars().all(is_blank)
    }

    /// The line end, which is empty on a last line that has none.
    pub fn end(&self) -> &'a str {
        let is_end = |character: char| known_peers::LINE_ENDS.contains(&character);
        &self.text[self.text.trim_end_matches(is_end).len()..]
    }

    /// The word that names the rule, unparsed.
    pub fn rule_word(&self) -> Option<&'a str> {
        words(self.before_comment()).nth(1)
    }

    /// Where the word that names the rule is in the text of the file.
    pub fn rule_range(&self) -> Option<Range<usize>> {
        let end = self.start + self.before_comment().trim_end_matches(is_blank).len();
        Some(end - self.rule_word()?.len()..end)
    }

    /// The peer and its rule. `None` for a line that has no rule, or has the rule of `*`.
    pub fn peer_and_rule(&self) -> Option<(PeerId, Rule)> {
        match parse_line(self.text) {
            Ok(Entry::Peer(peer, rule)) => Some((peer, rule)),
            _ => None,
        }
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    (1..)
        .zip(known_peers::lines(text))
        .map(move |(number, text)| {
            let line = Line {
                number,
                start,
                text,
            };
            start += text.len();
            line
        })
}

/// Reads a peer in any form that a known-peers file takes.
pub fn parse_peer(text: &str) -> Option<PeerId> {
    match parse_line(&format!("{text} {}", Rule::Deny)) {
        Ok(Entry::Peer(peer, Rule::Deny)) => Some(peer),
        _ => None,
    }
}

/// Files that were joined have byte order marks inside, which count as white space.
fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

/// The last line that has a rule, if that is the rule of `*`.
pub fn final_star(text: &str) -> Option<Line<'_>> {
    let last = lines(text).filter(|line| !line.has_no_rule()).last()?;
    (words(last.text).next() == Some("*")).then_some(last)
}

/// The lines that give each of `peers` a rule, in the order of the file.
pub fn lines_of_peers<'a>(
    text: &'a str,
    peers: &HashSet<PeerId>,
) -> HashMap<PeerId, Vec<Line<'a>>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    if peers.is_empty() {
        return found;
    }
    let wanted: HashSet<String> = peers.iter().map(|peer| peer.to_base58()).collect();
    for line in lines(text) {
        // Decoding a peer id is slow. In base58 it has one spelling, so the text can be compared.
        if base58_peer_id(line).is_some_and(|id| !wanted.contains(id)) {
            continue;
        }
        if let Some((peer, _)) = line.peer_and_rule()
            && peers.contains(&peer)
        {
            found.entry(peer).or_default().push(line);
        }
    }
    found
}

/// The peer id of a line, unless it is written as a CID.
fn base58_peer_id(line: Line<'_>) -> Option<&str> {
    let who = words(line.before_comment()).next()?;
    // A CID in base64 may have a `/` in it, which does not make it an address.
    let id = match who.strip_prefix('/') {
        Some(address) => address.trim_end_matches('/').rsplit('/').next()?,
        None => who,
    };
    (id.starts_with('1') || id.starts_with("Qm")).then_some(id)
}
