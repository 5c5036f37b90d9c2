//! The file that `accept` writes: what was signed, a line that ends the list, and below that the
//! operator's own `deny` lines.

use std::sync::Arc;

use libp2p_noise_hfs::{
    Rule,
    internal::known_peers::{self, END_MARKER, Entry, Header, Network, Reading, Rules, parse_line},
};

use super::list::{is_end, is_header, is_signature, parse_header};
use crate::rules::{describe_faults, line::lines};

/// The file that is in force. Its signatures are not verified: it was accepted under the signers
/// of its day, and whoever can write it needs no signature.
#[derive(Default)]
pub struct Installed {
    /// Those above the end of the list. They have no header if the file is missing or unsigned.
    pub rules: Arc<Rules>,
    /// Whether they are the rules that the header names.
    pub is_whole: bool,
    /// The lines below the end of the list.
    own_lines: Vec<String>,
}

/// What stands below the end of a new list.
pub struct OwnLines {
    pub text: String,
    /// What the operator should know of how they came about.
    pub warnings: Vec<String>,
}

pub fn is_installed(text: &str) -> bool {
    lines(text).any(|line| is_end(&line)) && matches!(Header::find(text), Ok(Some(_)))
}

impl Installed {
    pub fn parse(bytes: &[u8], network: &Network) -> Result<Self, String> {
        // Taking a damaged or an emptied file as unsigned would let any old list in.
        let unknown = |cause| {
            format!("its serial is unknown: {cause}. Restore it, or remove it to start afresh")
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
            return Ok(Self {
                rules: reading.rules,
                ..Self::default()
            });
        };
        if header.network != *network {
            return Err(format!(
                "it is a list of the network {}, not of {network}. To change networks, remove it",
                header.network
            ));
        }
        let below_end = lines(&text).skip_while(|line| !is_end(line)).skip(1);
        let own_lines = below_end.filter(|line| !is_header(line) && !is_signature(line));
        Ok(Self {
            is_whole: header.digest == reading.rules.digest(),
            rules: reading.rules,
            own_lines: own_lines
                .map(|line| line.text.trim().to_owned())
                .filter(|line| !line.is_empty())
                .collect(),
        })
    }

    /// No `deny` of the operator's is lost, nor any that may be.
    pub fn own_lines_under(&self, new: &Rules) -> OwnLines {
        let mut text = String::new();
        let mut warnings = Vec::new();
        for line in &self.own_lines {
            if !matches!(
                parse_line(line),
                Ok(Entry::Nothing | Entry::Peer(_, Rule::Deny))
            ) {
                warnings
                    .push("a line below the list is no peer's `deny`, and is now a comment".into());
                text += "# ";
            }
            text += line;
            text += "\n";
        }
        let is_lost = |peer: &_| !self.is_whole && new.peers.get(peer) != Some(&Rule::Deny);
        let mut in_doubt: Vec<String> = self
            .rules
            .denied()
            .filter(is_lost)
            .map(|it| it.to_base58())
            .collect();
        in_doubt.sort_unstable();
        for peer in in_doubt {
            text += &format!("{peer} deny\n");
            warnings.push(format!(
                "it was no whole list, so the `deny` of {peer} is kept. That may have been the \
                 governors', who have lifted it: to lift it too, delete its line at the end of the file"
            ));
        }
        OwnLines { text, warnings }
    }
}

/// Has nothing that a carrier could have added to the list.
pub fn render(
    header: &Header,
    rules: &Rules,
    signature_lines: &[String],
    own_lines: &str,
) -> String {
    let mut text = format!("{header}\n{}", rules.canonical_lines().concat());
    for line in signature_lines {
        text += line;
        text += "\n";
    }
    text + &format!(
        "# {END_MARKER} # To deny a peer on this node alone, add a line below.\n{own_lines}"
    )
}
