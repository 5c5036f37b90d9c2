//! The addresses in a plain list. Everything in a list must be an address or a peer id.

use std::iter;

use libp2p_noise_hfs::internal::parse_peer_id;

use super::{
    Entry, MAX_TARGETS,
    address::{Address, parse_quietly},
    document,
    tokens::{Syntax, Token, Tokens, is_multiaddr},
};

/// A heading or a mistyped line does not make a list a document, where it would go unreported.
pub(super) fn is_list(content: &str) -> bool {
    !content.lines().any(has_markup) || content.lines().any(starts_with_address)
}

/// Stops reading once it has over `MAX_TARGETS` entries.
pub(super) fn entries(content: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (number, line) in (1..).zip(content.lines()) {
        if has_markup(line) && has_multiaddr(line) {
            entries.extend(document::entries(iter::once((number, line)), Syntax::Other));
        } else {
            let line = without_comment(line).replace("\\n", ",");
            // A peer id alone is not a target. `NamedPeers` takes it.
            let items = items(&line).filter(|item| parse_peer_id(item).is_err());
            entries.extend(items.take(MAX_TARGETS + 1).map(|item| Entry {
                line: number,
                address: parse_quietly(item),
            }));
        }
        if entries.len() > MAX_TARGETS {
            break;
        }
    }
    entries
}

/// The parts of a line that should each be an address.
fn items(line: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    // A setting such as `rpc: 127.0.0.1:8545` is one error, and its value is not a target.
    if tokens(line).any(|token| matches!(token, Token::Key(_))) {
        return Box::new(iter::once(line.trim()));
    }
    Box::new(line.split([',', ';', '\t']).flat_map(items_of_field))
}

fn items_of_field(field: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    let field = field.trim().trim_matches(['"', '\'']);
    let words = field.split_whitespace();
    if words.clone().all(|word| word.contains([':', '/'])) {
        Box::new(words)
    } else {
        // A sentence is one error, and an address that it mentions is not a target.
        Box::new(iter::once(field))
    }
}

fn without_comment(line: &str) -> &str {
    let line = line.split_once('#').map_or(line, |(before, _)| before);
    line.split_once(" // ").map_or(line, |(before, _)| before)
}

fn starts_with_address(line: &str) -> bool {
    match Tokens::new(line, Syntax::Other).next() {
        Some((0, Token::Word(word))) => word.parse::<Address>().is_ok(),
        _ => false,
    }
}

fn has_markup(line: &str) -> bool {
    tokens(line).any(|token| !matches!(token, Token::Word(_)))
}

fn has_multiaddr(line: &str) -> bool {
    tokens(line).any(|token| matches!(token, Token::Word(word) if is_multiaddr(word)))
}

fn tokens(line: &str) -> impl Iterator<Item = Token<'_>> {
    Tokens::new(line, Syntax::Other).map(|(_, token)| token)
}
