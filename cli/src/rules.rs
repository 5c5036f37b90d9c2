//! Reads known-peers files, and `check`s them. The parser is a node's, so the two cannot disagree.

use std::path::Path;

use libp2p_noise_hfs::{
    KnownPeers,
    internal::{
        known_peers::{self, MAX_FILE_LEN, lines, parse_line},
        parse_peer_id,
    },
};

use crate::{
    exit::{Exit, Fatal, escape, name_of, print, warn_of},
    text,
};

pub fn check(path: &Path) -> Result<Exit, Fatal> {
    let report = |finding: String| print(escape(&format!("{}: {finding}", name_of(path))));
    let bytes = read(path)?;
    warn_of_hidden_rules(path, &bytes);
    match known_peers::decode(&bytes).map(|peers| peers.len()) {
        Ok(1) => report("1 rule".into()).map(|()| Exit::Passed),
        Ok(count) => report(format!("{count} rules")).map(|()| Exit::Passed),
        Err(error) => error.faults().try_for_each(report).map(|()| Exit::Failed),
    }
}

pub fn load(path: &Path) -> Result<KnownPeers, Fatal> {
    let bytes = read(path)?;
    warn_of_hidden_rules(path, &bytes);
    parse(path, &bytes)
}

/// Of a file that is too large, just enough for the parser to say so.
pub fn read(path: &Path) -> Result<Vec<u8>, Fatal> {
    let mut bytes = Vec::new();
    text::read_up_to(&mut bytes, path, MAX_FILE_LEN + 1)?;
    Ok(bytes)
}

pub fn parse(path: &Path, bytes: &[u8]) -> Result<KnownPeers, Fatal> {
    known_peers::decode(bytes).map_err(|cause| Fatal::bad_file(path, cause))
}

/// A line that is appended to a file with no last line end joins the comment there.
fn warn_of_hidden_rules(path: &Path, bytes: &[u8]) {
    for (number, line) in (1..).zip(lines(&text::decode(bytes))) {
        if let Some(rule) = hidden_rule(line) {
            let finding = format!(
                "line {number}: `{rule}` is inside a comment, and is not in force: if it is meant \
                 to be, start a new line before it"
            );
            warn_of(path, &finding);
        }
    }
}

fn hidden_rule(line: &str) -> Option<String> {
    // A rule at the very start of a comment line was taken out on purpose.
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let (before, comment) = line.split_once('#')?;
    let mut may_be_on_purpose = before.chars().all(is_blank);
    comment.split('#').find_map(|part| {
        let mut words = part.rsplit(is_blank).filter(|word| !word.is_empty());
        let rule = words.next()?;
        let is_first = std::mem::take(&mut may_be_on_purpose);
        let joined = words.next()?;
        parse_line(&format!("* {rule}")).ok()?;
        let is_whole_line = words.next().is_none() && parse_line(part).is_ok();
        let who = who_at_end(joined).filter(|_| !(is_first && is_whole_line))?;
        Some(format!("{who} {rule}"))
    })
}

fn who_at_end(word: &str) -> Option<&str> {
    // From a SHA-256 in base58 to a secp256k1 key as a CID in hex.
    const PEER_ID_LENGTHS: std::ops::RangeInclusive<usize> = 46..=83;
    let word = word.trim_end_matches('/');
    let mut ends = PEER_ID_LENGTHS.filter_map(|length| word.get(word.len().checked_sub(length)?..));
    let peer = ends.find(|end| parse_peer_id(end).is_ok());
    peer.or(word.ends_with('*').then_some("*"))
}
