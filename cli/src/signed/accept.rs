//! `accept`: installs a signed list, if enough of the signers in `--signer` have signed it.

use std::{collections::HashSet, num::NonZeroUsize, path::PathBuf, sync::Arc};

use libp2p::PeerId;
use libp2p_noise_hfs::{
    Fingerprint, ParseError,
    internal::known_peers::{self, Header, Network, Reading, RuleSet, Time, words},
};

use super::{
    changes::{Changes, denied_only_by},
    installed::{Installed, Replacement},
    list::{SignedList, signature_line},
    print_bans, warn_of_expiry,
};
use crate::{
    exit::{Exit, Fatal, dry_run_suffix, name_of, print_about, print_error, warn_of},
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
Installs NEW as LIVE if it is for the given network, has enough signatures, has not expired, and \
has a higher serial number than LIVE. Otherwise LIVE is not changed. Only what was signed is \
installed, and any lines that you have added below the list are kept.

Exit status: 0 if NEW is now installed, or already was. 1 if it is refused. 2 for bad arguments, a \
file that cannot be read or written, or an invalid line that you added to LIVE (in that last case, \
NEW is installed anyway). 3 if NEW is installed but the result cannot be printed. 130 after Ctrl-C.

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
    /// Print what would change, without changing LIVE
    #[arg(long)]
    dry_run: bool,
}

/// A list whose rules, network, signatures and expiry are all good.
struct Verified {
    header: Header,
    rules: Arc<RuleSet>,
    /// The signatures by signers in `--signer`.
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
        check_serial(live_header, &live.rules, &new, &changes)
            .map_err(|cause| Fatal::refused(&args.new, cause))?;
    }

    let replacement = live
        .with_list(&new.header, &new.rules, &new.signature_lines)
        .map_err(not_replaced)?;
    if let Some(lock) = lock
        && replacement.bytes != live_bytes
    {
        store.replace(&replacement.bytes, lock)?;
    }

    let printed = print_result(args, &live, &new.header, &changes, &replacement);
    if replacement.broken_lines.is_empty() {
        return printed.map(|()| Exit::Passed);
    }
    for line in &replacement.broken_lines {
        print_error(&format!("{}: {line}", name_of(&args.live)));
    }
    Err(Fatal::bad_file(
        &args.live,
        "correct or delete each line named above. Until then no node can start with this file, and \
         a running node applies only its `deny` lines",
    ))
}

fn print_result(
    args: &Args,
    live: &Installed,
    header: &Header,
    changes: &Changes,
    replacement: &Replacement,
) -> Result<(), Fatal> {
    for peer in &replacement.moved_bans {
        let finding = format!(
            "it was unsigned or had been edited, so the `deny` of {peer} is kept. The ban may have \
             come from an earlier list, and the new list does not have it. To lift it on this node \
             too, delete its line at the end of the file"
        );
        warn_of(&args.live, &finding);
    }
    warn_of_expiry(&args.live, header);
    changes.print()?;
    print_bans(&replacement.bans)?;
    let serial = header.serial;
    if live.rules.header.as_ref() == Some(header) {
        if live.matches_header {
            return print_about(&args.live, format!("serial {serial} is in force already"));
        }
        let finding = "its rules were edited after they were accepted, and this undoes the edits. \
                       Put local rules other than `deny` in a second file";
        warn_of(&args.live, finding);
    }
    let summary = changes.summary();
    let suffix = dry_run_suffix(args.dry_run);
    print_about(
        &args.live,
        format!("accepted serial {serial}: {summary}{suffix}"),
    )
}

/// One argument may be a whole file of fingerprints, with any line endings or byte order mark.
fn parse_signers(text: &str) -> Result<HashSet<Fingerprint>, ParseError> {
    text.split(',').flat_map(words).map(str::parse).collect()
}

fn distinct_signers(args: &Args) -> Result<HashSet<Fingerprint>, Fatal> {
    let signers: HashSet<_> = args.signers.iter().flatten().copied().collect();
    if signers.len() < args.threshold.get() {
        return Err(Fatal::bad_input(format!(
            "--threshold is {}, but the number of different signers is {}: add fingerprints to \
             --signer, or lower the threshold",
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
        return Err("it has no rules, so no node would load it".into());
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

fn check_serial(
    live: &Header,
    live_rules: &RuleSet,
    new: &Verified,
    changes: &Changes,
) -> Result<(), String> {
    let serial = new.header.serial;
    if serial > live.serial || new.header == *live {
        return Ok(());
    }
    if serial != live.serial {
        return Err(format!(
            "its serial, {serial}, is older than the one in force, {}",
            live.serial
        ));
    }
    let conflict = format!("another list with the same serial, {serial}, is in force");
    if new.header.digest == live.digest {
        return Err(format!(
            "{conflict}, with the same rules and a different expiry. The governors must renew the \
             list with the next serial number"
        ));
    }
    // The exit status must say that the list was refused, even if this cannot be printed.
    let _ = changes.print();
    Err(format!(
        "the list has forked: {conflict} ({}). Denied only by the list in force: {}. Denied only \
         by this list: {}. The governors must start from the list in force, and sign the next \
         serial number with the `deny` lines of both",
        changes.summary(),
        join_peers(&denied_only_by(live_rules, &new.rules)),
        join_peers(&denied_only_by(&new.rules, live_rules)),
    ))
}

fn join_peers(peers: &[PeerId]) -> String {
    if peers.is_empty() {
        return "nobody".into();
    }
    let names: Vec<_> = peers.iter().map(|peer| peer.to_base58()).collect();
    names.join(", ")
}
