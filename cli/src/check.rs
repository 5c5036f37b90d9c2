//! `check`: shows what a node would do with known-peers files, and what they contain.

use std::path::{Path, PathBuf};

use libp2p_noise_hfs::{
    Rule, RulesDigest,
    internal::{
        combine,
        known_peers::{self, Reading, RuleSet},
    },
};

use crate::{
    exit::{Exit, Fatal, print, print_about, print_note, warn_of},
    rules::{self, warnings},
    signed,
};

pub fn run(paths: &[PathBuf]) -> Result<Exit, Fatal> {
    let mut loaded = Vec::new();
    for path in paths {
        loaded.extend(check_file(path)?);
    }
    if loaded.len() < paths.len() {
        print_note(
            "a node does not start with a broken file. A running node keeps its last valid rules, \
             and applies only the peers' `deny` lines from the file. Fix the errors above",
        );
        return Ok(Exit::Failed);
    }
    if loaded.len() > 1 {
        let combined = combine(&loaded);
        print(format!("together: {}", rules::describe_count(&combined)))?;
        print_counts_and_digest(&combined, combined.digest())?;
        let no_key = Rule::MlDsa(Vec::new());
        for (peer, _) in combined.peers.iter().filter(|(_, rule)| **rule == no_key) {
            print_note(&format!(
                "warning: the files pin no key in common for {peer}, so a node refuses it: pin the \
                 same key in each file"
            ));
        }
    }
    if loaded.iter().all(|file| file.rules.default.is_none()) {
        print("everyone else gets in, since there is no `*` line")?;
    }
    Ok(Exit::Passed)
}

/// Returns the parsed file, unless it is broken.
fn check_file(path: &Path) -> Result<Option<Reading>, Fatal> {
    let bytes = rules::read(path)?;
    let text = match known_peers::decode(&bytes) {
        Ok(text) => text,
        Err(cause) => return print_about(path, cause).map(|()| None),
    };
    let reading = Reading::new(&text);
    if let Err(error) = reading.check() {
        // A warning may explain the error, as when the `*` line has run into a comment.
        for warning in &reading.warnings {
            warn_of(path, warning);
        }
        for fault in error.faults() {
            print_about(path, fault)?;
        }
        return Ok(None);
    }
    warnings::print_all(path, &text, &reading);

    let rules = reading.all_rules();
    // The digest is slow to compute, and `check` has just compared it with the header's.
    let header = rules.header.as_ref().filter(|_| reading.bans.is_empty());
    let digest = header.map_or_else(|| rules.digest(), |header| header.digest);
    print_about(path, rules::describe_count(&rules))?;
    print_counts_and_digest(&rules, digest)?;
    signed::describe(path, &text, &reading.bans)?;
    Ok(Some(reading))
}

fn print_counts_and_digest(rules: &RuleSet, digest: RulesDigest) -> Result<(), Fatal> {
    print(rules::describe_peers(rules))?;
    print(format!("digest: {digest}"))
}
