//! Likely mistakes in a known-peers file.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{Reading, RuleCounts, RuleSet, missing_default},
};

use super::line::{Line, lines, lines_of_peers};
use crate::exit::warn_of;

pub fn print_all(path: &Path, text: &str, reading: &Reading) {
    let mut warnings = reading.warnings.clone();
    warnings.extend(hidden_text(text));
    warnings.extend(shared_keys(text));
    warnings.extend(lines(text).last().and_then(open_comment));
    for warning in warnings {
        warn_of(path, &warning);
    }
}

/// No command adds the `*` line unasked, because that could open a closed network.
pub fn print_missing_default(path: &Path, rules: &RuleSet) {
    if rules.needs_default() {
        let cause = missing_default(rules.len());
        warn_of(path, &format!("no node will load it yet: {cause}"));
    }
}

/// The first line that a terminal may display differently from how a node parses it.
pub fn hidden_text(text: &str) -> Option<String> {
    // A terminal shows these two alike.
    fn kind_of(end: &str) -> &str {
        if end == "\r\n" { "\n" } else { end }
    }
    let has_line_feed = text.contains('\n');
    let usual_end = if has_line_feed {
        "\n"
    } else {
        lines(text).next()?.end()
    };
    lines(text).find_map(|line| {
        let end = kind_of(line.end());
        let content = &line.text[..line.text.len() - line.end().len()];
        let odd_end = end.chars().next().filter(|_| end != usual_end);
        let character = content.chars().find(|&it| can_hide_text(it)).or(odd_end)?;
        Some(format!(
            "line {}: it has the character U+{:04X}, which can make a terminal display the rules \
             incorrectly: remove it",
            line.number, character as u32
        ))
    })
}

fn can_hide_text(character: char) -> bool {
    let changes_direction = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    changes_direction || character.is_control() && character != '\t'
}

/// A line without effect is not in the digest, so anyone could have added it. It would come into
/// force when the line that overrides it is deleted.
pub fn lines_without_effect(text: &str, rules: &RuleSet) -> Vec<String> {
    let mut found = Vec::new();
    for lines in lines_of_peers(text, &rules.denied().collect()).values() {
        let overridden = lines.iter().filter(|line| !has_rule(line, "deny"));
        found.extend(overridden.map(|line| (line.number, "`deny`")));
    }
    // Parsing a peer id is slow, and a list without pins may have many `hybrid` lines.
    if RuleCounts::of(rules.peers.values()).pinned > 0 {
        for line in lines(text).filter(|line| has_rule(line, "hybrid")) {
            if let Some((peer, _)) = line.peer_and_rule()
                && matches!(rules.of(Some(&peer)), Rule::MlDsa(_))
            {
                found.push((line.number, "a pin"));
            }
        }
    }
    found.sort_unstable();
    let describe = |(number, stricter)| {
        format!(
            "line {number}: {stricter} overrides it, so it has no effect and is not signed: delete it"
        )
    };
    found.into_iter().map(describe).collect()
}

fn has_rule(line: &Line<'_>, rule: &str) -> bool {
    line.rule_word()
        .is_some_and(|word| word.eq_ignore_ascii_case(rule))
}

/// Two peers have one key when a machine was cloned with its key, or a line was copied.
fn shared_keys(text: &str) -> Vec<String> {
    let mut lines_by_key: HashMap<String, Vec<Line<'_>>> = HashMap::new();
    for line in lines(text) {
        // Of the rules, only a fingerprint has a colon.
        if let Some(key) = line.rule_word().filter(|word| word.contains(':')) {
            let key = key.to_ascii_lowercase();
            lines_by_key.entry(key).or_default().push(line);
        }
    }
    let mut shared: Vec<_> = lines_by_key
        .into_iter()
        .filter(|(_, lines)| name_several_peers(lines))
        .collect();
    shared.sort_by_key(|(_, lines)| lines[0].number);

    let mut warnings = Vec::new();
    for (key, lines) in shared {
        let numbers: Vec<String> = lines.iter().map(|line| line.number.to_string()).collect();
        warnings.push(format!(
            "lines {}: different peers have the same key, {key}: give each node a key of its own",
            numbers.join(", ")
        ));
    }
    warnings
}

fn name_several_peers(lines: &[Line<'_>]) -> bool {
    if lines.len() < 2 {
        return false;
    }
    let rules = lines.iter().filter_map(|line| line.peer_and_rule());
    let peers: HashSet<_> = rules.map(|(peer, _)| peer).collect();
    peers.len() > 1
}

fn open_comment(last: Line<'_>) -> Option<String> {
    let is_open = last.comment().is_some() && last.end().is_empty();
    is_open.then(|| {
        format!(
            "line {}: the file ends in a comment with no line ending, so an appended rule would \
             become part of the comment: add a line ending",
            last.number
        )
    })
}
