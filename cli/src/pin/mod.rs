//! `pin`: adds what the nodes show to a known-peers file.
//!
//! `plan` decides what changes, `edit` makes the new bytes, and `store` puts them in place.

mod edit;
mod plan;
mod store;

use std::path::{Path, PathBuf};

use self::{
    plan::{Plan, Sighting},
    store::Store,
};
use crate::{
    exit::{Exit, Fatal, escape, print, print_note},
    probe::{self, Address, Goal, Id, Options},
    rules,
};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
A rule is only ever added or tightened. A node that has another key, was rolled back or cannot be \
reached keeps its lines.

Exit status: 0 if every node has a rule that it meets, 1 if one does not, 2 for bad input or a \
file that cannot be written, 130 after Ctrl-C.

Examples:
  noise-hfs pin known_peers --file fleet.txt
  noise-hfs pin known_peers --dry-run /dnsaddr/fleet.example")]
pub struct Args {
    /// The known-peers file. It is created if need be
    file: PathBuf,
    /// Print what would change, and leave the file as it is
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let (path, ids) = (&args.file, args.options.ids(false));
    if !ids.iter().copied().any(Id::is_hybrid) {
        return Err(Fatal::bad_input(
            "pin needs a hybrid attempt, which --protocol leaves out",
        ));
    }
    refuse_if_no_file_name(path)?;
    let store = Store::find(path)?;
    // So that a fault shows before the wait for the nodes.
    if store.exists() {
        rules::load(path)?;
    }

    let mut sightings: Vec<Sighting> = Vec::new();
    let scan = probe::scan(&args.options, ids, None, Goal::HybridPin, &mut sightings)?;
    if scan.is_interrupted {
        print_note(&format!("interrupted: {} is left as it is", path.display()));
        return Ok(Exit::Interrupted);
    }

    // Another run may have written meanwhile, so the plan is made from what is there now.
    let lock = (!args.dry_run).then(|| store.lock()).transpose()?;
    let old = if store.exists() {
        rules::read(path)?
    } else {
        Vec::new()
    };
    let plan = Plan::new(rules::parse(path, &old)?, &sightings, &scan.tally);
    plan.notes.iter().for_each(|note| print_note(note));
    if !plan.changes.is_empty() {
        let left_alone =
            |cause: String| Fatal::bad_file(path, format!("it is left as it is: {cause}"));
        let new = edit::apply(&old, &plan.changes).map_err(left_alone)?;
        if let Some(lock) = lock {
            store
                .replace(&new, lock)
                .map_err(|cause| left_alone(format!("cannot write it: {cause}")))?;
        }
    }

    print_changes(args, &plan)?;
    if plan.failures == 0 {
        scan.tally.require_a_probe()?;
    }
    Ok(match plan.failures {
        _ if scan.has_bad_entry => Exit::BadInput,
        0 => Exit::Passed,
        _ => Exit::Failed,
    })
}

fn refuse_if_no_file_name(path: &Path) -> Result<(), Fatal> {
    let name = path.to_string_lossy();
    if name == "-" {
        return Err(Fatal::bad_input(
            "pin edits a file: name one, or use `probe --pin` to print lines",
        ));
    } else if !path.exists() && name.parse::<Address>().is_ok() {
        return Err(Fatal::bad_file(
            path,
            "it is an address, and the known-peers file must come first",
        ));
    }
    Ok(())
}

fn print_changes(args: &Args, plan: &Plan<'_>) -> Result<(), Fatal> {
    let (added, tightened) = match args.dry_run {
        true => ("would add", "would tighten"),
        false => ("added", "tightened"),
    };
    for change in &plan.changes {
        match &change.old {
            Some(old) => print(format!("{tightened} `{old}` to {}", change.line()))?,
            None => print(format!("{added} {}", change.line()))?,
        }
    }
    let new = plan
        .changes
        .iter()
        .filter(|change| change.old.is_none())
        .count();
    print(escape(&format!(
        "{}: {new} added, {} tightened, {} unchanged, {} not pinned{}",
        args.file.display(),
        plan.changes.len() - new,
        plan.unchanged,
        plan.failures,
        if args.dry_run {
            " (a dry run: nothing was written)"
        } else {
            ""
        },
    )))
}
