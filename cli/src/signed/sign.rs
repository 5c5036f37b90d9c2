//! `sign`: shows what a known-peers file changes, and adds one signature to it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use libp2p_noise_hfs::internal::{
    ListSignature,
    known_peers::{END_MARKER, Network, Reading, RuleSet, Time},
};

use super::{
    changes::Changes,
    lift::{self, Lift},
    list::{SignedList, header_line, is_end, is_header, is_signature, message, signature_line},
    print_header, print_signers,
    serial::{Request, Step},
    terminal::Terminal,
};
use crate::{
    exit::{Exit, Fatal, dry_run_suffix, print, print_about, print_note, warn_of},
    keys,
    rules::{
        self,
        edit::{Edit, Original},
        line::lines,
        store::Store,
        warnings,
    },
};

const MAX_DAYS: i64 = 36_500;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Prints how the rules differ from the list in force (the list that the nodes have installed), and \
asks for confirmation if run on a terminal. If the rules have changed since the last signature, or \
with --renew, it starts the next serial number and removes the old signatures. Otherwise it adds \
your signature to them.

The list must have a `*` line. If it removes a `deny` that the list in force has, or loosens the \
`*` rule, every signer must confirm that with --lift.

Exit status: 0 if the list is signed, 1 if you answer no, 2 for bad arguments or a list that \
cannot be signed.

Example:
  noise-hfs sign list --previous published --key governor.key --network consortium")]
pub struct Args {
    /// The known-peers file, which is changed in place
    file: PathBuf,
    /// The signer's ML-DSA key, from `keygen`, or - for standard input
    #[arg(long, value_name = "KEY", required_unless_present = "dry_run")]
    key: Option<PathBuf>,
    /// The name of the network that the list is for
    #[arg(long, value_name = "NAME")]
    network: Network,
    /// The list in force, such as the one on your own node. Required for serial numbers above 1
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// The number of days until the list expires [default: 30]. The first signer sets this. Later
    /// signers pass it only to sign a list that is valid for more than 400 days
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u16).range(1..=MAX_DAYS))]
    valid_for: Option<u16>,
    /// Start the next serial number, with a new expiry, even if the rules have not changed
    #[arg(long)]
    renew: bool,
    /// Allow the list to remove the `deny` of these peers. '*' allows a looser default rule
    #[arg(long, value_name = "PEER", num_args = 1.., value_delimiter = ',')]
    lift: Vec<Lift>,
    /// Confirm that the signatures in the file were never published, so that their serial number
    /// can be reused for different rules or a different expiry
    #[arg(long)]
    unpublished: bool,
    /// Print what would be signed, without changing the file
    #[arg(long)]
    dry_run: bool,
    /// Do not ask for confirmation
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let path = &args.file;
    let not_replaced = |cause: String| Fatal::not_replaced(path, cause);
    let store = Store::find(path)?;
    let key = args.key.as_deref().map(keys::load).transpose()?;
    let previous = load_previous(args)?;
    let terminal = find_terminal(args)?;
    let asks = terminal.is_some();
    // Nobody should have to wait for the lock while a person reads.
    let lock = store.lock_unless(args.dry_run || asks)?;

    let bytes = rules::read(path)?;
    let rules = parse_rules(path, &bytes)?;
    let file = Original::new(&bytes).map_err(|cause| not_replaced(cause.into()))?;
    let list = SignedList::parse(file.text()).map_err(not_replaced)?;
    let old_signatures = list.as_ref().map_or(0, |list| list.signatures.len());
    let request = Request {
        network: &args.network,
        digest: rules.digest(),
        previous: previous.header.as_ref(),
        renews: args.renew,
        is_unpublished: args.unpublished,
        valid_for: args.valid_for,
        now: Time::now(),
    };

    let step = request.choose_step(list).map_err(not_replaced)?;
    for name in lift::check(&previous, &rules, &args.lift).map_err(not_replaced)? {
        warn_of(
            path,
            &format!("--lift {name} has no effect, since this list does not lift it"),
        );
    }

    // A node would take this line for the end of the list.
    let ends = lines(file.text()).filter(is_end);
    let mut edits: Vec<_> = ends.map(|line| Edit::remove(&line)).collect();
    let (header, signers) = match step {
        Step::Start(header) => {
            if old_signatures > 0 {
                print_note(&format!(
                    "this starts a new serial number, so others must sign again. Signatures \
                     dropped: {old_signatures}"
                ));
            }
            let old_lines = lines(file.text()).filter(|line| is_header(line) || is_signature(line));
            edits.extend(old_lines.map(|line| Edit::remove(&line)));
            edits.push(Edit::prepend(header_line(&header)));
            (header, Vec::new())
        }
        Step::Join(list) => (list.header.clone(), list.signers()),
    };

    let changes = Changes::between(&previous, &rules);
    changes.print()?;
    print(rules::describe_peers(&rules))?;
    print(format!("digest: {}", header.digest))?;
    print_header(&header)?;
    print_signers(&signers)?;

    let serial = header.serial;
    let summary = format!("serial {serial}: {}", changes.summary());
    let Some(key) = key.filter(|_| !args.dry_run) else {
        print_about(
            path,
            format!("would sign {summary}{}", dry_run_suffix(true)),
        )?;
        return Ok(Exit::Passed);
    };
    if signers.contains(&key.fingerprint()) {
        print_about(path, format!("this key has signed serial {serial} already"))?;
        return Ok(Exit::Passed);
    }
    if let Some(terminal) = terminal
        && !terminal.confirms(&format!("Sign {summary}?"))?
    {
        print_about(path, "not signed")?;
        return Ok(Exit::Failed);
    }
    let lock = match lock {
        Some(lock) => lock,
        None => store.lock()?,
    };
    if asks && rules::read(path)? != bytes {
        return Err(not_replaced(
            "another program edited it after the rules were shown: run `sign` again".into(),
        ));
    }
    let signature = ListSignature::new(&key, &message(&header)).map_err(Fatal::local)?;
    edits.push(Edit::append(&file, signature_line(&signature)));
    store.replace(&file.apply(edits).map_err(not_replaced)?, lock)?;
    print_about(path, format!("signed {summary}"))?;
    Ok(Exit::Passed)
}

fn find_terminal(args: &Args) -> Result<Option<Terminal>, Fatal> {
    if args.yes || args.dry_run {
        return Ok(None);
    }
    let mut inputs = args.key.iter().chain(&args.previous);
    Terminal::find(inputs.any(|path| path == Path::new("-")))
}

/// The rules of the list in force, with its header. Without `--previous` there are none.
fn load_previous(args: &Args) -> Result<Arc<RuleSet>, Fatal> {
    let Some(path) = &args.previous else {
        return Ok(Arc::default());
    };
    let bad = |cause: &str| Fatal::bad_file(path, format!("it is not the list in force: {cause}"));
    if fs::canonicalize(path).is_ok_and(|it| fs::canonicalize(&args.file).ok() == Some(it)) {
        return Err(bad(
            "it is the file that is being signed, so pass a separate copy, such as your node's \
             installed list",
        ));
    }
    let reading = Reading::new(&rules::decode(path, &rules::read(path)?)?);
    reading.check().map_err(|cause| bad(&cause.to_string()))?;
    match &reading.rules.header {
        Some(header) if header.network == args.network => Ok(reading.rules),
        Some(header) => Err(bad(&format!("it is for the network {}", header.network))),
        None => Err(bad("it is unsigned. The first list needs no --previous")),
    }
}

/// Fails unless the rules are what a person sees in the file.
fn parse_rules(path: &Path, bytes: &[u8]) -> Result<Arc<RuleSet>, Fatal> {
    let text = rules::decode(path, bytes)?;
    let reading = rules::parse(path, &text)?;
    let refuse = |cause: &str| Err(Fatal::not_replaced(path, cause));
    if let Some(finding) = warnings::hidden_text(&text) {
        return refuse(&finding);
    }
    if let Some(number) = reading.joined_deny {
        return refuse(&format!(
            "line {number}: a `deny` has become part of a comment: start a new line before it"
        ));
    }
    let mut below_end = lines(&text).skip_while(|line| !is_end(line));
    if let Some(line) = below_end.find(|line| !line.has_no_rule()) {
        return refuse(&format!(
            "line {}: it is below the `{END_MARKER}` line, where an operator keeps local bans. \
             Delete it or, if it is meant for every node, move it above that line",
            line.number
        ));
    }
    if reading.rules.default.is_none() {
        for warning in &reading.warnings {
            warn_of(path, warning);
        }
        return refuse(
            "it has no `*` line. If that line was lost, start again from the list in force. \
             Otherwise add `* deny`, `* hybrid` or `* any` on a line of its own",
        );
    }
    warnings::print_all(path, &text, &reading);
    for finding in warnings::lines_without_effect(&text, &reading.rules) {
        warn_of(path, &finding);
    }
    Ok(reading.rules)
}
