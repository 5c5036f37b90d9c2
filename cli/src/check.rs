//! `check`. It loads the file with the call that a node uses, so the two cannot disagree.

use std::{error::Error, path::Path};

use libp2p_noise_hfs::KnownPeers;

use crate::exit::{Exit, Fatal, escape, print};

pub fn run(path: &Path) -> Result<Exit, Fatal> {
    let report = |finding: String| print(escape(&format!("{}: {finding}", path.display())));
    match KnownPeers::load(path).map(|peers| peers.len()) {
        Ok(1) => report("1 rule".into()).map(|()| Exit::Passed),
        Ok(count) => report(format!("{count} rules")).map(|()| Exit::Passed),
        Err(error) if error.source().is_some() => Err(Fatal::bad_input(error)),
        Err(error) => error.faults().try_for_each(report).map(|()| Exit::Failed),
    }
}
