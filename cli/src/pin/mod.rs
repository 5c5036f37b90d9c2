//! `pin`: probes nodes, and adds their rules to a known-peers file.

mod plan;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use libp2p_noise_hfs::{
    Rule,
    internal::{holding, known_peers::Reading, rules_of},
};

use self::plan::{Change, Plan, Sighting};
use crate::{
    exit::{Exit, Fatal, dry_run_suffix, print, print_about, print_note},
    probe::{self, Address, Goal, Id, Options},
    rules::{
        self,
        edit::{Edit, Original},
        line::lines_of_peers,
        store::Store,
        warnings,
    },
    signed, text,
};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Writes each node's fingerprint, or `hybrid` if it has no ML-DSA key. Rules are only added or \
tightened. A node's lines are not changed if it presents a different key, no longer supports the \
hybrid handshake, or cannot be reached. No rule is added for a node that declines the hybrid \
handshake, because an attacker on the network path can fake that. A node requires a `*` line, \
which this command does not add, so run `add-default` on a new file.

Exit status: 0 if every node has a rule that it satisfies, 1 if one does not, 2 for bad input or a \
file that cannot be written, 130 after Ctrl-C.

Examples:
  noise-hfs pin known_peers --file fleet.txt
  noise-hfs pin known_peers --dry-run /dnsaddr/fleet.example")]
pub struct Args {
    /// The known-peers file. It is created if it does not exist
    file: PathBuf,
    /// Print what would change, without changing the file
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let path = &args.file;
    let ids = args.options.ids();
    if !ids.iter().copied().any(Id::is_hybrid) {
        return Err(Fatal::bad_input(
            "pin needs a hybrid attempt: add `hybrid` to --protocol, or leave that option out",
        ));
    }
    check_file_name(path)?;
    let store = Store::find(path)?;
    // The file is parsed before the scan, so that an error in it is reported at once.
    let bytes_before_scan = store.read_or_empty()?;
    let mut reading = parse(path, &bytes_before_scan)?;

    let mut sightings: Vec<Sighting> = Vec::new();
    let scan = probe::scan(&args.options, ids, None, Goal::Hybrid, &mut sightings)?;
    store.stop_if_interrupted()?;

    let lock = store.lock_unless(args.dry_run)?;
    // Another run may have changed the file during the scan.
    let mut bytes = store.read_or_empty()?;
    if bytes != bytes_before_scan {
        reading = parse(path, &bytes)?;
    }
    let rules = holding(reading.rules.clone());
    let plan = Plan::new(&rules, &sightings, &scan.tally);
    for note in &plan.notes {
        print_note(note);
    }
    store.stop_if_interrupted()?;
    if !plan.changes.is_empty() {
        bytes = apply(&bytes, &plan.changes).map_err(|cause| Fatal::not_replaced(path, cause))?;
        if let Some(lock) = lock {
            store.replace(&bytes, lock)?;
        }
    }

    print_changes(args, &plan)?;
    let text = text::decode(&bytes);
    warnings::print_all(path, &text, &reading);
    if store.exists() {
        let in_file = if args.dry_run {
            reading.rules.clone()
        } else {
            rules_of(&rules)
        };
        warnings::print_missing_default(path, &in_file);
    }
    if !plan.changes.is_empty() {
        signed::remind_to_sign(path, &reading.rules);
    }
    if plan.failures == 0 {
        scan.tally.require_a_probe()?;
    }
    Ok(scan.exit(plan.failures == 0))
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Reading, Fatal> {
    let text = rules::decode(path, bytes)?;
    if signed::is_installed(&text) {
        return Err(Fatal::not_replaced(
            path,
            "it is a signed list that `accept` has installed, so only `deny` lines may be added. \
             Put the pins in a second file, or in the copy that the governors sign",
        ));
    }
    rules::parse(path, &text)
}

fn check_file_name(path: &Path) -> Result<(), Fatal> {
    let name = path.to_string_lossy();
    if name == "-" {
        return Err(Fatal::bad_input(
            "pin edits a file, so give a path instead of `-`. To only print the lines, add \
             --dry-run",
        ));
    }
    if !path.exists() && name.parse::<Address>().is_ok() {
        return Err(Fatal::bad_file(
            path,
            "it is an address, and the known-peers file must come first",
        ));
    }
    Ok(())
}

/// The bytes of the file with the changes made.
fn apply(bytes: &[u8], changes: &[Change<'_>]) -> Result<Vec<u8>, String> {
    let file = Original::new(bytes)?;
    let tightened: HashSet<_> = changes
        .iter()
        .filter(|change| change.old.is_some())
        .map(|change| change.peer)
        .collect();
    let lines_by_peer = lines_of_peers(file.text(), &tightened);

    let mut edits = Vec::new();
    let mut appended = Vec::new();
    for change in changes {
        match lines_by_peer.get(&change.peer).map(Vec::as_slice) {
            // `any` cannot be combined with another rule, so it is replaced.
            Some(lines) if change.old == Some(Rule::Any) => {
                let set_rule = |line| Edit::set_rule(line, &change.new);
                edits.extend(lines.iter().filter_map(set_rule));
            }
            Some([.., last]) => edits.push(Edit::insert_after(last, change.line())),
            _ => appended.push(change.line()),
        }
    }
    // New peers come last, so that none appears between the lines of the file's last peer.
    edits.extend(Edit::add_rules(&file, appended));
    file.apply(edits)
}

fn print_changes(args: &Args, plan: &Plan<'_>) -> Result<(), Fatal> {
    let add_verb = if args.dry_run { "would add" } else { "added" };
    let tighten_verb = if args.dry_run {
        "would tighten"
    } else {
        "tightened"
    };
    let mut added = 0;
    let mut tightened = 0;
    for change in &plan.changes {
        if let Some(old) = &change.old {
            print(format!("{tighten_verb} `{old}` to {}", change.line()))?;
            tightened += 1;
        } else {
            print(format!("{add_verb} {}", change.line()))?;
            added += 1;
        }
    }
    let summary = format!(
        "{added} added, {tightened} tightened, {} unchanged, {} not pinned{}",
        plan.unchanged,
        plan.failures,
        dry_run_suffix(args.dry_run),
    );
    print_about(&args.file, summary)
}
