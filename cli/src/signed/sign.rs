//! `sign`: shows what a known-peers file changes, and adds one signature to it.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use libp2p_noise_hfs::internal::{
    ListSignature,
    known_peers::{Header, Network, Reading, Rules, Time},
};

use super::{
    changes::Changes,
    list::{SignedList, is_end, is_header, is_signature, signature_line},
    print_header, print_signers,
    serial::{Request, Step},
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
It first prints how the rules differ from the list in force, and on a terminal it asks. If the \
rules have changed since the last signature, or with --renew, it starts the next serial and drops \
the old signatures. Otherwise it joins them.

Exit status: 0 if the list is signed, 1 if you answer no, 2 if it is not fit to sign.

Example:
  noise-hfs sign list --previous published --key governor.key --network consortium")]
pub struct Args {
    /// The known-peers file, which is changed in place
    file: PathBuf,
    /// The signer's ML-DSA key, from `keygen`; - is standard input
    #[arg(long, value_name = "KEY", required_unless_present = "dry_run")]
    key: Option<PathBuf>,
    /// The name of the network that the list is for
    #[arg(long, value_name = "NAME")]
    network: Network,
    /// The list that is in force, such as your own node's. Needed above serial 1
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// For how many days `accept` takes a new serial [default: 30]. To join a list that is valid
    /// for over 400 days, this must reach its expiry
    #[arg(long, value_name = "DAYS", value_parser = clap::value_parser!(u16).range(1..=MAX_DAYS))]
    valid_for: Option<u16>,
    /// Start the next serial although the rules are the same
    #[arg(long)]
    renew: bool,
    /// Print what would be signed, and leave the file as it is
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let path = &args.file;
    let not_replaced = |cause: String| Fatal::not_replaced(path, cause);
    let store = Store::find(path)?;
    let key = args.key.as_deref().map(keys::load).transpose()?;
    let previous = load_previous(args)?;
    // Nobody should have to wait for the lock while a person reads.
    let asks = !args.yes && io::stdin().is_terminal();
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
        valid_for: args.valid_for,
        now: Time::now(),
    };

    // A node would take this line for the end of the list.
    let ends = lines(file.text()).filter(is_end);
    let mut edits: Vec<_> = ends.map(|line| Edit::remove(&line)).collect();
    let (header, signers) = match request.choose_step(list).map_err(not_replaced)? {
        Step::Start(header) => {
            if old_signatures > 0 {
                print_note(&format!(
                    "a new serial starts, so others must sign again. Signatures dropped: {old_signatures}"
                ));
            }
            let old_lines = lines(file.text()).filter(|line| is_header(line) || is_signature(line));
            edits.extend(old_lines.map(|line| Edit::remove(&line)));
            edits.push(Edit::prepend(header.to_string()));
            (header, Vec::new())
        }
        Step::Join(list) => {
            warn_if_expiry_is_later(args, &list.header);
            (list.header.clone(), list.signers())
        }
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
    let lock = match lock {
        Some(lock) => lock,
        None if is_confirmed(&summary)? => store.lock()?,
        None => {
            print_about(path, "not signed")?;
            return Ok(Exit::Failed);
        }
    };
    if asks && rules::read(path)? != bytes {
        return Err(not_replaced("it has changed since it was shown".into()));
    }
    let signature = ListSignature::new(&key, &header.message()).map_err(Fatal::local)?;
    edits.push(Edit::append(&file, signature_line(&signature)));
    store.replace(&file.apply(edits).map_err(not_replaced)?, lock)?;
    print_about(path, format!("signed {summary}"))?;
    Ok(Exit::Passed)
}

/// The rules of the list in force, with its header. Without `--previous` there are none.
fn load_previous(args: &Args) -> Result<Arc<Rules>, Fatal> {
    let Some(path) = &args.previous else {
        return Ok(Arc::default());
    };
    let bad = |cause: &str| Fatal::bad_file(path, format!("it is not the list in force: {cause}"));
    if fs::canonicalize(path).is_ok_and(|it| fs::canonicalize(&args.file).ok() == Some(it)) {
        return Err(bad(
            "it is the file that is being signed, which cannot vouch for itself",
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
fn parse_rules(path: &Path, bytes: &[u8]) -> Result<Arc<Rules>, Fatal> {
    let text = rules::decode(path, bytes)?;
    let reading = rules::parse(path, &text)?;
    let refuse = |cause: &str| Err(Fatal::not_replaced(path, cause));
    if let Some(finding) = warnings::hidden_text(&text) {
        return refuse(&finding);
    }
    if let Some(number) = reading.joined_deny {
        return refuse(&format!(
            "line {number}: a `deny` has run into its comment: start a new line before it"
        ));
    }
    if reading.rules.is_empty() {
        return refuse("it has no rules. To lift all rules, sign a file with the line `* any`");
    }
    warnings::print_all(path, &text, &reading);
    for finding in warnings::lines_without_effect(&text, &reading.rules) {
        warn_of(path, &finding);
    }
    Ok(reading.rules)
}

fn is_confirmed(summary: &str) -> Result<bool, Fatal> {
    write!(io::stderr(), "Sign {summary}? [y/N] ").map_err(Fatal::output)?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(Fatal::local)?;
    Ok(matches!(
        answer.trim().to_ascii_lowercase().as_str(),
        "y" | "yes"
    ))
}

/// The first signer of a serial sets its expiry, so `--valid-for` cannot shorten it.
fn warn_if_expiry_is_later(args: &Args, header: &Header) {
    if let Some(days) = args.valid_for
        && header.expires > Time::now().plus_days(days)
    {
        let finding = format!(
            "this serial is valid until {}, longer than --valid-for says: --renew starts one with \
             your expiry",
            header.expires
        );
        warn_of(&args.file, &finding);
    }
}
