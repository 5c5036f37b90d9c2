//! Signed lists: known-peers files with a network, a serial, an expiry and signatures.
//!
//! The library reads the header, and `list` the signatures. `sign` is one command: `serial` decides
//! what it signs, `lift` checks the bans that it drops, and `terminal` asks. `accept` is the other,
//! and `installed` is the file that it writes. `changes` compares the rules of two lists.

pub mod accept;
mod changes;
mod installed;
mod lift;
mod list;
mod serial;
pub mod sign;
mod terminal;

use std::path::Path;

use libp2p_noise_hfs::{
    Fingerprint,
    internal::known_peers::{Header, RuleSet, Time},
};

pub use self::installed::is_installed;
use self::list::SignedList;
#[cfg(fuzzing)]
pub use self::list::rewrite_signed_list;
use crate::exit::{Fatal, print, warn_of};

/// The start of 2025. A clock that shows an earlier time has not been set.
const EARLIEST_TRUE_TIME: Time = Time {
    unix_seconds: 1_735_689_600,
};

/// The part of `check` about a list. A node ignores the signatures, so each finding is a warning.
pub fn describe(path: &Path, text: &str, bans: &RuleSet) -> Result<(), Fatal> {
    let list = match SignedList::parse(text) {
        Ok(Some(list)) => list,
        Ok(None) => return Ok(()),
        Err(cause) => {
            warn_of(path, &format!("`accept` would refuse it: {cause}"));
            return Ok(());
        }
    };
    print_header(&list.header)?;
    warn_of_expiry(path, &list.header);
    if let Some(line) = list.first_invalid_line() {
        warn_of(path, &format!("line {line}: the signature does not verify"));
    }
    print_signers(&list.signers())?;
    print_bans(bans)
}

/// For a command that has changed these rules in their file.
pub fn remind_to_sign(path: &Path, rules: &RuleSet) {
    if rules.header.is_some() {
        let finding = "it is a signed list, and the change reaches other nodes only after `sign`. \
                       If a node reads this file directly, run `accept` before that node restarts";
        warn_of(path, finding);
    }
}

fn warn_of_expiry(path: &Path, header: &Header) {
    let now = Time::now();
    if let Some(finding) = check_clock(now)
        .err()
        .or_else(|| header.expiry_warning(now))
    {
        warn_of(path, &finding);
    }
}

fn check_clock(now: Time) -> Result<(), String> {
    if now < EARLIEST_TRUE_TIME {
        return Err(format!(
            "this machine's clock says {now}, so the expiry cannot be checked: set the clock"
        ));
    }
    Ok(())
}

fn print_header(header: &Header) -> Result<(), Fatal> {
    print(format!("network: {}", header.network))?;
    print(format!("serial: {}", header.serial))?;
    print(format!("expires: {}", header.expires))
}

fn print_signers(signers: &[Fingerprint]) -> Result<(), Fatal> {
    if signers.is_empty() {
        return print("signed by: nobody");
    }
    for signer in signers {
        print(format!("signed by: {signer}"))?;
    }
    Ok(())
}

fn print_bans(bans: &RuleSet) -> Result<(), Fatal> {
    let mut peers: Vec<String> = bans.denied().map(|peer| peer.to_base58()).collect();
    peers.sort_unstable();
    for peer in peers {
        print(format!("denied on this node: {peer}"))?;
    }
    Ok(())
}
