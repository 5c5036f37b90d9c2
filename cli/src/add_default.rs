//! `add-default`: adds the `*` line to a known-peers file that has none.

use std::path::PathBuf;

use libp2p_noise_hfs::{Rule, internal::known_peers::Reading};

use crate::{
    exit::{Exit, Fatal, print_about},
    rules::{
        self,
        edit::{Edit, Original},
        store::Store,
        warnings,
    },
};

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
The line is added at the end. Comments, the encoding and line endings are preserved. A signed \
list, and a file that already has a `*` line, are left unchanged.

Release 0.2 treated a file without `*` as if it had `* any`. If the file has lost its `*` line by \
accident, restore the file instead: it may have lost other rules too.

Exit status: 0 if the line was added or is not needed, 2 for bad arguments or a file that cannot \
be read, parsed or written, 130 after Ctrl-C.

Example:
  noise-hfs add-default known_peers any")]
pub struct Args {
    /// The known-peers file. It must exist
    file: PathBuf,
    /// The default rule, for peers that have no line of their own: deny, hybrid or any
    #[arg(value_parser = parse_rule)]
    rule: Rule,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let Args { file: path, rule } = args;
    let not_replaced = |cause: &str| Fatal::not_replaced(path, cause);
    let store = Store::find(path)?;
    let lock = store.lock()?;
    let bytes = rules::read(path)?;
    let text = rules::decode(path, &bytes)?;
    let reading = Reading::new(&text);
    // A line that cannot be parsed may be a mistyped `*` line.
    if let Some(faults) = rules::describe_faults(&reading) {
        return Err(not_replaced(&faults));
    }
    if reading.rules.header.is_some() {
        print_about(path, "unchanged: it is a signed list")?;
        return Ok(Exit::Passed);
    }
    if let Some(existing) = &reading.rules.default {
        print_about(path, format!("unchanged: it already has `* {existing}`"))?;
        return Ok(Exit::Passed);
    }
    // No release loads an empty file, so migrating a fleet must not turn one into an open node.
    if reading.rules.is_empty() && *rule != Rule::Deny {
        return Err(not_replaced(&format!(
            "it has no rules, so it may have been emptied by accident. Restore it or, if it is \
             meant to be empty, write the line `* {rule}` into it yourself"
        )));
    }

    let file = Original::new(&bytes).map_err(not_replaced)?;
    let new = file.apply(vec![Edit::append(&file, format!("* {rule}"))]);
    let new = new.map_err(|cause| not_replaced(&cause))?;
    store.replace(&new, lock)?;
    warnings::print_all(path, &rules::decode(path, &new)?, &reading);
    let count = rules::describe_count(&reading.rules);
    print_about(path, format!("added `* {rule}` after {count}"))?;
    Ok(Exit::Passed)
}

fn parse_rule(text: &str) -> Result<Rule, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "deny" => Ok(Rule::Deny),
        "hybrid" => Ok(Rule::Hybrid),
        "any" => Ok(Rule::Any),
        _ => Err("expected deny, hybrid or any"),
    }
}
