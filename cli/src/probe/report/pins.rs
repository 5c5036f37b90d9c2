//! The findings, as a known-peers file. Everything else goes to standard error.

use std::{
    collections::HashSet,
    io::{self, Write},
};

use libp2p::PeerId;
use libp2p_noise_hfs::Rule;

use super::Format;
use crate::probe::node::{Node, strictest_rule};

#[derive(Default)]
pub struct Pins {
    printed: HashSet<(PeerId, String)>,
    /// The peers that have a line of `hybrid` or a fingerprint.
    hybrid: HashSet<PeerId>,
    /// These wait for the end, because `any` beside another rule would make the file invalid.
    classical: Vec<(PeerId, String)>,
}

impl Pins {
    fn print(&mut self, peer: PeerId, rule: &Rule, name: &str) -> io::Result<()> {
        if self.printed.insert((peer, rule.to_string())) {
            writeln!(io::stdout(), "{peer} {rule}  # {name}")?;
        }
        Ok(())
    }
}

impl Format for Pins {
    fn node(&mut self, node: &Node) -> io::Result<()> {
        let pin = node.handshake_to_pin();
        match pin.map(|(peer, security)| (peer, strictest_rule(security))) {
            Ok((peer, Rule::Any)) => self.classical.push((peer, node.name())),
            Ok((peer, rule)) => {
                self.hybrid.insert(peer);
                self.print(peer, &rule, &node.name())?;
            }
            Err(reason) => no_line(&node.name(), reason)?,
        }
        Ok(())
    }

    fn end(&mut self, summary: &str) -> io::Result<()> {
        for (peer, name) in std::mem::take(&mut self.classical) {
            if self.hybrid.contains(&peer) {
                no_line(&name, "it is classical here, but hybrid at another address")?;
            } else {
                self.print(peer, &Rule::Any, &name)?;
            }
        }
        writeln!(io::stderr(), "{summary}")
    }
}

fn no_line(name: &str, reason: &str) -> io::Result<()> {
    writeln!(io::stderr(), "{name}: not pinned: {reason}")
}
