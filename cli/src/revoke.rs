//! `revoke`: denies peers in a known-peers file.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use libp2p::PeerId;
use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{Reading, RuleSet, words},
};

use crate::{
    exit::{Exit, Fatal, print, print_about, warn_of},
    rules::{
        self,
        edit::{Edit, Original},
        line::{Line, lines, lines_of_peers, parse_peer},
        store::Store,
        warnings,
    },
    signed,
};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Changes the rule on each of the peer's lines to `deny`, and keeps the comments. If the peer has no \
line, one is added. In a file that `accept` has installed, the `deny` is added below the signed \
list, and is kept when a new list is installed.

Example:
  noise-hfs revoke known_peers 12D3KooWRs1jKGYoTMLAHF9vRWebvwBSpnwXTrci6hjY71wkBQDx")]
pub struct Args {
    /// The known-peers file. It must exist
    file: PathBuf,
    /// A peer id, or a multiaddr that ends in one
    #[arg(value_name = "PEER", required = true, value_delimiter = ',', value_parser = parse_argument)]
    peers: Vec<PeerId>,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let path = &args.file;
    let store = Store::find(path)?;
    let lock = store.lock()?;
    // A missing file is an error. Creating it would hide a mistyped name, and revoke nobody.
    let bytes = rules::read(path)?;
    rules::decode(path, &bytes)?;
    let file = Original::new(&bytes).map_err(|cause| Fatal::not_replaced(path, cause))?;
    let reading = Reading::new(file.text());
    let faults = rules::describe_faults(&reading);
    if let Some(faults) = &faults
        && !has_a_rule_line(file.text())
    {
        let cause = format!("it is not a known-peers file: {faults}");
        return Err(Fatal::not_replaced(path, cause));
    }
    warnings::print_all(path, file.text(), &reading);
    let rules = reading.all_rules();

    let mut peers = args.peers.clone();
    let mut distinct = HashSet::new();
    peers.retain(|peer| distinct.insert(*peer));
    // An installed list must stay as it was signed.
    let is_installed = signed::is_installed(file.text());
    let lines = match is_installed {
        true => HashMap::new(),
        false => lines_of_peers(file.text(), &distinct),
    };
    let mut edits = Vec::new();
    let mut new_lines = Vec::new();
    for peer in &peers {
        match lines.get(peer) {
            Some(lines) => edits.extend(lines.iter().filter_map(deny)),
            None if reading.bans.peers.contains_key(peer) => {}
            None => new_lines.push(format!("{peer} {}", Rule::Deny)),
        }
    }
    edits.extend(Edit::add_rules(&file, new_lines));
    if !edits.is_empty() {
        let new = file.apply(edits);
        let new = new.map_err(|cause| Fatal::not_replaced(path, cause))?;
        store.replace(&new, lock)?;
    }

    let old_rules = peers.iter().map(|peer| (*peer, rules.peers.get(peer)));
    let revoked = print_changes(path, old_rules)?;
    let unchanged = peers.len() - revoked;
    print_about(path, format!("{revoked} revoked, {unchanged} unchanged"))?;
    if let Some(faults) = faults {
        let finding = format!(
            "{faults}. A running node applies the `deny` anyway, but no node can start with this \
             file until you fix the error"
        );
        warn_of(path, &finding);
    } else if rules.needs_default() {
        let mut revised = RuleSet::clone(&rules);
        revised
            .peers
            .extend(peers.iter().map(|peer| (*peer, Rule::Deny)));
        warnings::print_missing_default(path, &revised);
    }
    if revoked > 0 && !is_installed {
        signed::remind_to_sign(path, &rules);
    }
    Ok(Exit::Passed)
}

/// Whether some line begins with a peer or `*`, whatever follows.
fn has_a_rule_line(text: &str) -> bool {
    let mut first_words = lines(text).filter_map(|line| words(line.text).next());
    first_words.any(|who| who == "*" || parse_peer(who).is_some())
}

/// `deny` replaces the old rule. If both were kept, deleting the `deny` would restore a stolen key.
fn deny(line: &Line<'_>) -> Option<Edit> {
    match line.peer_and_rule()? {
        (_, Rule::Deny) => None,
        _ => Edit::set_rule(line, &Rule::Deny),
    }
}

/// Returns how many of the peers were not denied before.
fn print_changes<'a>(
    path: &Path,
    old_rules: impl Iterator<Item = (PeerId, Option<&'a Rule>)>,
) -> Result<usize, Fatal> {
    let mut revoked = 0;
    for (peer, old) in old_rules {
        match old {
            Some(Rule::Deny) => continue,
            Some(old) => print(format!("revoked {peer}, which had `{old}`"))?,
            None => {
                print(format!("revoked {peer}"))?;
                let finding =
                    format!("{peer} had no line in the file: check that the peer id is correct");
                warn_of(path, &finding);
            }
        }
        revoked += 1;
    }
    Ok(revoked)
}

fn parse_argument(text: &str) -> Result<PeerId, &'static str> {
    parse_peer(text).ok_or(
        "expected a peer id, or a multiaddr that ends in /p2p/ and a peer id, after the file",
    )
}
