//! The addresses in a file that holds other things too, such as a chain spec or a node's settings.
//!
//! Every multiaddr counts. A *group* is the words after one key: if it has a multiaddr, its other
//! hosts count too. A *record* is the keys in one pair of braces, one section or one indented
//! block: if it has one peer id, that goes with its addresses.

use std::collections::{HashMap, HashSet};

use libp2p_noise_hfs::internal::parse_peer_id;

use super::{
    address::{Address, Route, is_enr, parse_quietly},
    tokens::{Token, Tokens, is_multiaddr, is_peer_id},
};

const MAX_DEPTH: usize = 128;
/// The multiaddrs under these keys, in chain specs and Kubo's settings, do not speak libp2p.
const OTHER_SERVICES: [&str; 3] = ["telemetryendpoints", "api", "gateway"];

/// An address, or why it is none, with its line.
pub type Entry = (usize, Result<Address, String>);

/// Stops reading once it has over `limit` entries.
pub fn entries<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    is_json: bool,
    limit: usize,
) -> Vec<Entry> {
    let mut reader = Reader {
        is_json,
        ..Reader::default()
    };
    let mut too_deep = None;
    'lines: for (number, line) in lines {
        reader.line = number;
        let mut start = LineStart::Blank;
        for (column, token) in Tokens::new(line, is_json) {
            reader.take(token, column, start);
            start = match (start, token) {
                (LineStart::Blank | LineStart::Bullet, Token::Bullet) => LineStart::Bullet,
                _ => LineStart::Past,
            };
            if reader.outer.len() > MAX_DEPTH {
                too_deep = Some((
                    number,
                    Err(format!(
                        "it is nested over {MAX_DEPTH} deep, and is read no further"
                    )),
                ));
                break 'lines;
            } else if reader.found.len() > limit {
                return reader.resolve().collect();
            }
        }
    }
    reader.start_group("");
    reader.resolve().chain(too_deep).collect()
}

/// What has come before a token on its line.
#[derive(Clone, Copy, PartialEq)]
enum LineStart {
    Blank,
    Bullet,
    Past,
}

#[derive(Clone, Copy)]
struct Word<'a> {
    text: &'a str,
    line: usize,
}

struct Found<'a> {
    word: Word<'a>,
    key: Word<'a>,
    record: usize,
}

#[derive(Clone, Copy, Default)]
struct Record<'a> {
    number: usize,
    /// Where its keys start, unless it is in braces.
    column: usize,
    is_braced: bool,
    /// The key that it is a value of.
    under: &'a str,
}

#[derive(Default)]
struct Reader<'a> {
    is_json: bool,
    line: usize,
    key: &'a str,
    key_line: usize,
    found: Vec<Found<'a>>,
    /// Where in `found` the open group starts.
    group: usize,
    record: Record<'a>,
    outer: Vec<Record<'a>>,
    records: usize,
    /// By record, and `None` where there are several.
    peers: HashMap<usize, Option<Word<'a>>>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, token: Token<'a>, column: usize, start: LineStart) {
        match token {
            Token::Word(text) => self.take_word(text),
            Token::Key(key) => {
                if start != LineStart::Past && !self.record.is_braced {
                    self.follow_indent(column, start == LineStart::Bullet);
                }
                self.start_group(key);
            }
            Token::Section => {
                self.start_group("");
                self.open(0, false);
                self.outer.clear();
            }
            Token::OpenBrace => self.open(column, true),
            Token::CloseBrace if self.record.is_braced => {
                self.start_group(self.record.under);
                self.record = self.outer.pop().unwrap_or_default();
            }
            Token::CloseBrace | Token::OpenList | Token::Bullet => {}
        }
    }

    fn take_word(&mut self, text: &'a str) {
        let word = Word {
            text,
            line: self.line,
        };
        // After a peer's addresses, `lotus net peers` prints its agent, such as `lotus-1.2`.
        let is_host = text.trim_matches(['.', ':', '/']).contains(['.', ':', '/'])
            && (text.contains(':') || !is_peer_id(self.key));
        if is_host || is_multiaddr(text) || self.takes_only_addresses() {
            let key = Word {
                text: self.key,
                line: self.key_line,
            };
            self.found.push(Found {
                word,
                key,
                record: self.record.number,
            });
        } else if is_peer_id(text) && names_peer_id(self.key) {
            self.note_peer(word);
        }
    }

    /// A bare JSON array, or that of `ipfs id`.
    fn takes_only_addresses(&self) -> bool {
        self.is_json && matches!(self.key, "" | "Addresses")
    }

    fn start_group(&mut self, key: &'a str) {
        let is_address = |&Found { word, .. }: &Found<'_>| {
            // Under a key, a lone HOST:PORT is more likely a database or an RPC port.
            is_multiaddr(word.text)
                || is_enr(word.text)
                || (self.key.is_empty() && parse_quietly(word.text).is_ok())
        };
        if !self.takes_only_addresses() && !self.found[self.group..].iter().any(is_address) {
            self.found.truncate(self.group);
        }
        (self.group, self.key, self.key_line) = (self.found.len(), key, self.line);
    }

    fn follow_indent(&mut self, column: usize, is_item: bool) {
        let mut under = self.key;
        while self.record.column + usize::from(is_item) > column
            && let Some(outer) = self.outer.pop()
        {
            under = std::mem::replace(&mut self.record, outer).under;
        }
        if self.record.column < column {
            self.start_group(under);
            self.open(column, false);
        }
    }

    fn open(&mut self, column: usize, is_braced: bool) {
        self.records += 1;
        let record = Record {
            number: self.records,
            column,
            is_braced,
            under: self.key,
        };
        self.outer.push(std::mem::replace(&mut self.record, record));
        if is_peer_id(self.key) {
            self.note_peer(Word {
                text: self.key,
                line: self.key_line,
            });
        }
    }

    fn note_peer(&mut self, peer: Word<'a>) {
        let only = self.peers.entry(self.record.number).or_insert(Some(peer));
        *only = only.filter(|first| first.text == peer.text);
    }

    fn resolve(&self) -> impl Iterator<Item = Entry> {
        let with_multiaddr = self
            .found
            .iter()
            .filter(|found| is_multiaddr(found.word.text));
        let records: HashSet<_> = with_multiaddr.map(|found| found.record).collect();
        // A beacon node gives its addresses both ways.
        let is_repeated = move |found: &Found<'_>| {
            is_enr(found.word.text)
                && letters(found.key.text) == "enr"
                && records.contains(&found.record)
        };
        self.found
            .iter()
            .filter(move |found| !is_repeated(found))
            .map(|found| self.entry(found))
    }

    fn entry(&self, &Found { word, key, record }: &Found<'a>) -> Entry {
        let name = letters(key.text);
        let mut address = match parse_quietly(word.text) {
            Ok(address) => address,
            Err(_) if word.text == "null" && name == "addresses" => {
                return (
                    word.line,
                    Err("`ipfs id` gave no addresses: is the daemon running?".into()),
                );
            }
            Err(_) if !word.text.contains(['.', ':', '/']) => {
                return (word.line, Err("expected an address".into()));
            }
            Err(cause) => return (word.line, Err(cause)),
        };
        let is_wildcard = ["/ip4/0.0.0.0/", "/ip6/::/"]
            .iter()
            .any(|start| word.text.starts_with(start));
        if OTHER_SERVICES.contains(&name.as_str()) {
            address.route = Route::Unsupported("its setting is for another service than libp2p");
        } else if is_wildcard && !name.is_empty() {
            address.route =
                Route::Unsupported("it is an address to listen on, and not one to dial");
        } else if address.peer.is_none() && word.text.starts_with('/') {
            // A node's own id does not go with its `bootnodes`.
            let of_record = self.peers.get(&record).filter(|_| name.contains("addr"));
            let of_key = is_peer_id(key.text).then_some(key);
            if let Some(peer) = of_key.or(of_record.copied().flatten()) {
                return with_peer(word, peer);
            }
        }
        (word.line, Ok(address))
    }
}

fn with_peer(address: Word<'_>, peer: Word<'_>) -> Entry {
    let start = address.text.trim_end_matches('/');
    match parse_peer_id(peer.text) {
        Ok(_) => (
            address.line,
            parse_quietly(&format!("{start}/p2p/{}", peer.text)),
        ),
        Err(_) => (
            peer.line,
            Err(format!("the peer id of {start} is mistyped")),
        ),
    }
}

fn names_peer_id(key: &str) -> bool {
    let name = letters(key);
    matches!(name.as_str(), "id" | "peer" | "nodeid") || name.ends_with("peerid")
}

/// One spelling for `peer_id`, `PeerID` and `--peer-id`. No name that matters is long.
fn letters(key: &str) -> String {
    key.chars()
        .take(128)
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}
