//! Known-peers files. The parser is the one that a node uses, so the two cannot disagree.
//!
//! `line` splits a file into lines, and `warnings` finds likely mistakes in one. `edit` makes the
//! bytes of a changed file, and `store` writes them.

#[cfg(unix)]
mod attributes;
pub mod edit;
pub mod line;
pub mod store;
pub mod warnings;

use std::{borrow::Cow, path::Path};

use libp2p_noise_hfs::{
    KnownPeers,
    internal::{
        holding,
        known_peers::{self, MAX_FILE_LEN, Reading, RuleCounts, RuleSet},
    },
};

use crate::{exit::Fatal, text};

/// Reads the rules of a file, and prints its warnings. It may be a list that is yet to be signed.
pub fn load(path: &Path) -> Result<KnownPeers, Fatal> {
    let bytes = read(path)?;
    let text = decode(path, &bytes)?;
    let reading = parse(path, &text)?;
    warnings::print_all(path, &text, &reading);
    warnings::print_missing_default(path, &reading.rules);
    Ok(holding(reading.rules))
}

/// Reads at most one byte past the limit, which is enough for `decode` to refuse the file.
pub fn read(path: &Path) -> Result<Vec<u8>, Fatal> {
    let mut bytes = Vec::new();
    text::read_up_to(&mut bytes, path, MAX_FILE_LEN + 1)?;
    Ok(bytes)
}

pub fn decode<'a>(path: &Path, bytes: &'a [u8]) -> Result<Cow<'a, str>, Fatal> {
    known_peers::decode(bytes).map_err(|cause| Fatal::bad_file(path, cause))
}

/// Fails on an invalid line. Unlike a node, it accepts an unfinished file: one with no `*` line, or
/// a list that has changed since it was signed.
pub fn parse(path: &Path, text: &str) -> Result<Reading, Fatal> {
    let reading = Reading::of_new_list(text);
    match describe_faults(&reading) {
        Some(faults) => Err(Fatal::bad_file(path, faults)),
        None => Ok(reading),
    }
}

/// The error of the first invalid line, and how many more errors there are.
pub fn describe_faults(reading: &Reading) -> Option<String> {
    match &reading.faults[..] {
        [] => None,
        [only] => Some(only.clone()),
        [first, rest @ ..] => Some(format!("{first} (and {} more)", rest.len())),
    }
}

/// `1 rule`, `2 rules` and so on.
pub fn describe_count(rules: &RuleSet) -> String {
    match rules.len() {
        1 => "1 rule".into(),
        count => format!("{count} rules"),
    }
}

pub fn describe_peers(rules: &RuleSet) -> String {
    let counts = RuleCounts::of(rules.peers.values());
    format!(
        "peers: {} pinned, {} hybrid, {} any, {} denied",
        counts.pinned, counts.hybrid, counts.any, counts.denied
    )
}
