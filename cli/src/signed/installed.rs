//! The file that `accept` writes: what was signed, a line that ends the list, and below that the
//! operator's own lines.

use std::sync::Arc;

use libp2p::PeerId;
use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{
        self, END_MARKER, Entry, Header, Network, Reading, RuleSet, canonical_text,
        missing_default, parse_line, words,
    },
};

use super::{
    changes::denied_only_by,
    list::{header_line, is_end, is_header, is_signature, parse_header},
};
use crate::rules::{
    describe_faults,
    edit::{Edit, Original},
    line::{Line, lines},
};

/// The file that is in force. Its signatures are not verified: the set of signers may have changed
/// since it was accepted, and an attacker who can write to it does not need a signature.
#[derive(Default)]
pub struct Installed {
    /// The rules above the end marker. They have no header if the file is missing or unsigned.
    pub rules: Arc<RuleSet>,
    /// Whether the rules match the digest in the header.
    pub matches_header: bool,
    /// Whether some line cannot be parsed.
    has_faults: bool,
    /// `None` if the file is missing or unsigned, and so has no lines to carry over.
    file: Option<Original>,
}

/// The installed file with a new list in it.
pub struct Replacement {
    pub bytes: Vec<u8>,
    /// The peers that the operator's own lines deny.
    pub bans: RuleSet,
    /// The peers whose `deny` was moved below the list, since it may be the operator's.
    pub moved_bans: Vec<PeerId>,
    /// One message for each of the operator's lines that a node cannot load.
    pub broken_lines: Vec<String>,
}

pub fn is_installed(text: &str) -> bool {
    lines(text).any(|line| is_end(&line)) && matches!(Header::find(text), Ok(Some(_)))
}

impl Installed {
    pub fn parse(bytes: &[u8], network: &Network) -> Result<Self, String> {
        // If a damaged or emptied file counted as unsigned, any old list would be accepted.
        let unknown = |cause| {
            format!(
                "its serial is unknown: {cause}. Restore it, or delete it to accept a list with \
                 any serial number"
            )
        };
        let text = known_peers::decode(bytes).map_err(|cause| unknown(cause.to_string()))?;
        let header = parse_header(&text).map_err(unknown)?;
        let reading = Reading::new(&text);
        let Some(header) = header else {
            // It may be some other file that was named by mistake.
            if let Some(faults) = describe_faults(&reading) {
                return Err(format!("it is not a known-peers file: {faults}"));
            }
            if reading.rules.is_empty() {
                return Err(unknown("it is empty".into()));
            }
            if reading.rules.needs_default() {
                let cause = missing_default(reading.rules.len());
                return Err(format!("its serial is unknown: {cause}"));
            }
            return Ok(Self {
                rules: reading.rules,
                ..Self::default()
            });
        };
        if header.network != *network {
            return Err(format!(
                "it is a list for the network {}, not for {network}. To change networks, remove it",
                header.network
            ));
        }
        Ok(Self {
            matches_header: header.digest == reading.rules.digest(),
            has_faults: !reading.faults.is_empty(),
            file: Some(Original::new(bytes)?),
            rules: reading.rules,
        })
    }

    /// Replaces the list, and keeps the operator's own lines byte for byte. The new list has
    /// nothing that could have been added to it in transit.
    pub fn with_list(
        &self,
        header: &Header,
        rules: &RuleSet,
        signature_lines: &[String],
    ) -> Result<Replacement, String> {
        let mut list = format!("{}\n{}", header_line(header), canonical_text(rules.iter()));
        for line in signature_lines {
            list += line;
            list += "\n";
        }
        list += &format!("# {END_MARKER} # To deny a peer on this node alone, add a line below.\n");
        let list_length = lines(&list).count();

        let empty = Original::new(&[])?;
        let file = self.file.as_ref().unwrap_or(&empty);
        let mut edits = vec![Edit::Replace(0..0, list)];
        let mut own_text = String::new();
        let mut is_below_end = false;
        for line in lines(file.text()) {
            let is_own = match is_below_end {
                true => !is_header(&line) && !is_signature(&line),
                false => self.has_faults && may_be_a_mistyped_ban(&line),
            };
            match is_own {
                true => own_text += line.text,
                false => edits.push(Edit::remove(&line)),
            }
            is_below_end |= is_end(&line);
        }
        let moved_bans = self.bans_in_doubt(rules);
        edits.extend(
            moved_bans
                .iter()
                .map(|peer| Edit::append(file, format!("{peer} deny"))),
        );

        let mut bans = RuleSet::default();
        let own_rules = Reading::of_new_list(&own_text).rules;
        let denied = own_rules.denied().chain(moved_bans.iter().copied());
        bans.peers.extend(denied.map(|peer| (peer, Rule::Deny)));
        let describe = |line: Line<'_>| {
            let cause = check_own_line(line.text).err()?;
            Some(format!("line {}: {cause}", list_length + line.number))
        };
        Ok(Replacement {
            bytes: file.apply(edits)?,
            bans,
            moved_bans,
            broken_lines: lines(&own_text).filter_map(describe).collect(),
        })
    }

    /// In a file that is unsigned or was edited, any `deny` may be the operator's.
    fn bans_in_doubt(&self, new: &RuleSet) -> Vec<PeerId> {
        if self.matches_header {
            return Vec::new();
        }
        denied_only_by(&self.rules, new)
    }
}

/// Whether a line inside the list cannot be parsed, and may have been meant to deny a peer. A last
/// line without a line end is what remains of a write that was cut short.
fn may_be_a_mistyped_ban(line: &Line<'_>) -> bool {
    !line.end().is_empty() && words(line.text).next() != Some("*") && parse_line(line.text).is_err()
}

fn check_own_line(line: &str) -> Result<(), String> {
    match parse_line(line).map_err(|cause| cause.to_string())? {
        Entry::Nothing | Entry::Peer(_, Rule::Deny) => Ok(()),
        _ => Err("only a peer's `deny` may follow the list: put this in a second file".into()),
    }
}
