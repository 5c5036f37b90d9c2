//! `accept`: puts a signed list in force, if enough of the named signers have signed it.

use std::{collections::HashSet, num::NonZeroUsize, path::PathBuf, sync::Arc};

use libp2p_noise_hfs::{
    Fingerprint, ParseError,
    internal::known_peers::{self, Header, MAX_FILE_LEN, Network, Reading, Rules, Time, words},
};

use super::{
    changes::Changes,
    installed::{self, Installed},
    list::{SignedList, signature_line},
    print_bans, warn_of_expiry,
};
use crate::{
    exit::{Exit, Fatal, dry_run_suffix, print_about, warn_of},
    rules::{self, store::Store},
};

#[derive(clap::Args)]
#[group(skip)]
// The files come first, since `--signer` takes every word after it.
#[command(
    override_usage = "noise-hfs accept <LIVE> <NEW> --network <NAME> --threshold <N> \
                            --signer <FINGERPRINT>... [--dry-run]"
)]
#[command(after_help = "\
NEW must be for the network, have enough signatures, not have expired, and have a serial above \
that of LIVE. Otherwise LIVE is left as it is. Only what was signed is installed, and the \
`deny` lines that you have added to LIVE stay.

Exit status: 0 if NEW is in force, now or already, 1 if it is refused, 2 for bad arguments or a \
file that cannot be read or written, 130 after Ctrl-C.

Example:
  noise-hfs accept known_peers - --network consortium --threshold 2 --signer $A $B $C < list")]
pub struct Args {
    /// The known-peers file that the node reads. It may be missing or unsigned
    live: PathBuf,
    /// The signed list, or - for standard input
    new: PathBuf,
    /// The name of the network that the list must be for
    #[arg(long, value_name = "NAME")]
    network: Network,
    /// How many different signers must have signed
    #[arg(long, value_name = "N")]
    threshold: NonZeroUsize,
    /// The fingerprints of the keys that may sign
    #[arg(
        long = "signer",
        value_name = "FINGERPRINT",
        required = true,
        num_args = 1..,
        value_parser = parse_signers
    )]
    signers: Vec<HashSet<Fingerprint>>,
    /// Print what would change, and leave LIVE as it is
    #[arg(long)]
    dry_run: bool,
}

/// A list whose rules, network, signatures and expiry are all good.
struct Verified {
    header: Header,
    rules: Arc<Rules>,
    /// Those of the named signers.
    signature_lines: Vec<String>,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let signers = distinct_signers(args)?;
    let store = Store::find(&args.live)?;
    let not_replaced = |cause: String| Fatal::not_replaced(&args.live, cause);
    let new = verify(&rules::read(&args.new)?, args, &signers)
        .map_err(|cause| Fatal::refused(&args.new, cause))?;

    // LIVE is read under the lock, so that a slower run cannot put an older list over a newer one.
    let lock = store.lock_unless(args.dry_run)?;
    let live_bytes = store.read_or_empty()?;
    let live = match store.exists() {
        true => Installed::parse(&live_bytes, &args.network).map_err(not_replaced)?,
        false => Installed::default(),
    };
    let changes = Changes::between(&live.rules, &new.rules);
    if let Some(live_header) = &live.rules.header {
        check_serial(args, live_header, &new.header, &changes)?;
    }

    let own_lines = live.own_lines_under(&new.rules);
    let text = installed::render(
        &new.header,
        &new.rules,
        &new.signature_lines,
        &own_lines.text,
    );
    if text.len() as u64 > MAX_FILE_LEN {
        return Err(not_replaced(format!(
            "it would have over {} MiB",
            MAX_FILE_LEN >> 20
        )));
    }
    if let Some(lock) = lock
        && text.as_bytes() != live_bytes
    {
        store.replace(text.as_bytes(), lock)?;
    }

    for warning in &own_lines.warnings {
        warn_of(&args.live, warning);
    }
    warn_of_expiry(&args.live, &new.header);
    changes.print()?;
    print_bans(&Reading::new(&own_lines.text).rules)?;
    let serial = new.header.serial;
    if live.rules.header == Some(new.header) {
        if live.is_whole {
            print_about(&args.live, format!("serial {serial} is in force already"))?;
            return Ok(Exit::Passed);
        }
        let finding = "its rules were edited after they were accepted, and this undoes the edits: \
                       keep any rule but a `deny` in a second file";
        warn_of(&args.live, finding);
    }
    let summary = changes.summary();
    let suffix = dry_run_suffix(args.dry_run);
    print_about(
        &args.live,
        format!("accepted serial {serial}: {summary}{suffix}"),
    )?;
    Ok(Exit::Passed)
}

/// One argument may be a whole file of fingerprints, however that was saved.
fn parse_signers(text: &str) -> Result<HashSet<Fingerprint>, ParseError> {
    text.split(',').flat_map(words).map(str::parse).collect()
}

fn distinct_signers(args: &Args) -> Result<HashSet<Fingerprint>, Fatal> {
    let signers: HashSet<_> = args.signers.iter().flatten().copied().collect();
    if signers.len() < args.threshold.get() {
        return Err(Fatal::bad_input(format!(
            "--threshold is {}, but the number of different signers is {}",
            args.threshold,
            signers.len()
        )));
    }
    Ok(signers)
}

fn verify(bytes: &[u8], args: &Args, signers: &HashSet<Fingerprint>) -> Result<Verified, String> {
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    let text = known_peers::decode(bytes).map_err(|cause| cause.to_string())?;
    let list = SignedList::parse(&text)?.ok_or(
        "it is not a signed list: it was never signed, or is something else, such as a server's \
         error page",
    )?;
    let header = &list.header;
    if header.network != args.network {
        return Err(format!(
            "it is for the network {}, not for {}",
            header.network, args.network
        ));
    }
    let reading = Reading::of_new_list(&text);
    if let Some(faults) = rules::describe_faults(&reading) {
        return Err(format!("it was changed or cut short: {faults}"));
    }
    if header.digest != reading.rules.digest() {
        return Err("its rules are not those that were signed: it was changed or cut short".into());
    }
    if reading.rules.is_empty() {
        return Err("it has no rule, so no node would load it".into());
    }
    let signature_lines = trusted_signatures(&list, signers, args.threshold.get())?;
    if Time::now() >= header.expires {
        return Err(format!("it expired at {}", header.expires));
    }
    Ok(Verified {
        header: list.header,
        rules: reading.rules,
        signature_lines,
    })
}

/// The lines of the named signers' signatures, if there are enough.
fn trusted_signatures(
    list: &SignedList,
    named: &HashSet<Fingerprint>,
    threshold: usize,
) -> Result<Vec<String>, String> {
    let (trusted, others): (Vec<_>, Vec<_>) = list
        .valid_signatures()
        .into_iter()
        .partition(|signature| named.contains(&signature.signer()));
    if trusted.len() >= threshold {
        return Ok(trusted.into_iter().map(signature_line).collect());
    }
    let mut cause = format!(
        "it has too few signatures: {} of the {threshold} that are needed",
        trusted.len()
    );
    if let Some(other) = others.first() {
        cause += &format!(
            ". {} has signed, but is not named by --signer",
            other.signer()
        );
    }
    if let Some(line) = list.first_invalid_line() {
        cause += &format!(". The signature in line {line} does not verify");
    }
    Err(cause)
}

fn check_serial(args: &Args, live: &Header, new: &Header, changes: &Changes) -> Result<(), Fatal> {
    if new.serial > live.serial || new == live {
        return Ok(());
    }
    let cause = if new.serial == live.serial {
        changes.print()?;
        format!(
            "another list with the same serial, {}, is in force ({}). The governors must start \
             from the list in force, and make their changes to that",
            live.serial,
            changes.summary()
        )
    } else {
        format!(
            "its serial, {}, is older than the one in force, {}",
            new.serial, live.serial
        )
    };
    Err(Fatal::refused(&args.new, cause))
}
