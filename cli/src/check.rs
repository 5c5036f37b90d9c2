//! `check`: tells what a node would do with known-peers files, and what is in them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use libp2p_noise_hfs::{
    RulesDigest,
    internal::known_peers::{self, Reading, Rules},
};

use crate::{
    exit::{Exit, Fatal, print, print_about, print_note},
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
            "a node does not start with a broken file. One that is running takes only the peers' \
             `deny` lines from it",
        );
        return Ok(Exit::Failed);
    }
    if loaded.len() > 1 {
        let combined: Rules = loaded.iter().flat_map(|rules| rules.iter()).collect();
        print(format!("together: {}", rules::describe_count(&combined)))?;
        print_counts_and_digest(&combined, combined.digest())?;
        for peer in combined.without_a_key() {
            print_note(&format!(
                "warning: the files pin no key in common for {peer}, so a node refuses it"
            ));
        }
    }
    if loaded.iter().all(|rules| rules.default.is_none()) {
        print("everyone else gets in, since there is no `*` line")?;
    }
    Ok(Exit::Passed)
}

/// Returns the file's rules, unless it is broken.
fn check_file(path: &Path) -> Result<Option<Arc<Rules>>, Fatal> {
    let bytes = rules::read(path)?;
    let checked = known_peers::decode(&bytes).and_then(|text| {
        let reading = Reading::new(&text);
        reading.check().map(|()| (text, reading))
    });
    let (text, reading) = match checked {
        Ok(checked) => checked,
        Err(error) => {
            for fault in error.faults() {
                print_about(path, fault)?;
            }
            return Ok(None);
        }
    };
    warnings::print_all(path, &text, &reading);

    let rules = reading.all_rules();
    // The digest is slow to work out, and `check` has just compared it with the header's.
    let header = rules.header.as_ref().filter(|_| reading.bans.is_empty());
    let digest = header.map_or_else(|| rules.digest(), |header| header.digest);
    print_about(path, rules::describe_count(&rules))?;
    print_counts_and_digest(&rules, digest)?;
    signed::describe(path, &text, &reading.bans)?;
    Ok(Some(rules))
}

fn print_counts_and_digest(rules: &Rules, digest: RulesDigest) -> Result<(), Fatal> {
    print(rules::describe_peers(rules))?;
    print(format!("digest: {digest}"))
}
