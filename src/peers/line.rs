//! One line of a known-peers file.

use libp2p_identity::PeerId;

use super::Rule;
use crate::parse::{ParseError, parse_peer_id};

pub(super) type Fault = Box<dyn std::error::Error>;

/// Who, with `None` for `*`, and the rule. Nothing, for a blank line or a comment.
pub fn parse(line: &str) -> Result<Option<(Option<PeerId>, Rule)>, Fault> {
    if line.contains('\0') {
        return Err("it has a NUL character, as UTF-16 without a byte order mark does".into());
    }
    let line = line.split_once('#').map_or(line, |(before, _)| before);
    // Files that were joined have byte order marks inside.
    let words = line.split(|c: char| c.is_whitespace() || c == '\u{feff}');
    match Vec::from_iter(words.filter(|word| !word.is_empty()).take(3))[..] {
        [] => Ok(None),
        [who, rule] => Ok(Some((parse_who(who)?, parse_rule(rule)?))),
        // A lone word is not quoted. In a file given by mistake, it may be a secret key.
        [_] => Err("it has one word, where a peer and then a rule are needed".into()),
        _ => {
            Err("it has over two words: give each rule a line, and start a comment with `#`".into())
        }
    }
}

fn parse_who(word: &str) -> Result<Option<PeerId>, ParseError> {
    let parts = match word.strip_prefix('/') {
        Some(address) => Vec::from_iter(address.trim_end_matches('/').split('/')),
        None if word == "*" => return Ok(None),
        None => return parse_peer_id(word).map(Some),
    };
    // The address is only a note. But every id in it must read, so that none is lost to a typo.
    let mut last = None;
    for pair in parts.windows(2) {
        let names_peer = ["p2p", "ipfs"]
            .iter()
            .any(|name| pair[0].eq_ignore_ascii_case(name));
        last = names_peer.then(|| parse_peer_id(pair[1])).transpose()?;
    }
    last.map(Some)
        .ok_or_else(|| ParseError::new(word, "an address that ends in /p2p/ and a peer id"))
}

fn parse_rule(word: &str) -> Result<Rule, Fault> {
    match word.to_ascii_lowercase().as_str() {
        "any" => Ok(Rule::Any),
        "hybrid" => Ok(Rule::Hybrid),
        "deny" => Ok(Rule::Deny),
        lower if lower.starts_with("ml-dsa") => match cfg!(feature = "ml-dsa") {
            true => Ok(Rule::MlDsa(vec![word.parse()?])),
            false => Err("a fingerprint needs the feature `ml-dsa` of libp2p-noise-hfs".into()),
        },
        _ => Err(ParseError::new(word, "a rule: `any`, `hybrid`, `deny` or a fingerprint").into()),
    }
}
