//! The addresses in a file that holds other things too, such as a chain spec or a node's settings.
//!
//! Every multiaddr counts. A *group* is the words after one key: if it has a multiaddr, its other
//! hosts count too. A *record* is the keys in one pair of braces, one section or one indented
//! block: if it has one peer id, that goes with its addresses.

use std::collections::{HashMap, HashSet};

use libp2p_noise_hfs::internal::parse_peer_id;

use super::{
    Entry, MAX_TARGETS,
    address::{Route, is_enr, parse_quietly},
    tokens::{Syntax, Token, Tokens, is_multiaddr, is_peer_id},
};

const MAX_DEPTH: usize = 128;
/// No key that the reader looks for is longer.
const MAX_KEY_LEN: usize = 128;
/// The multiaddrs under these keys, in chain specs and Kubo's settings, do not speak libp2p.
const OTHER_SERVICES: [&str; 3] = ["telemetryendpoints", "api", "gateway"];
const WILDCARD_HOSTS: [&str; 2] = ["/ip4/0.0.0.0/", "/ip6/::/"];

/// Takes lines with their numbers. Stops reading once it has over `MAX_TARGETS` entries.
pub(super) fn entries<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    syntax: Syntax,
) -> Vec<Entry> {
    let mut reader = Reader {
        syntax,
        ..Reader::default()
    };
    let result = reader.read(lines);
    if result == Err(Limit::Targets) {
        return reader.entries();
    }
    reader.start_group("");
    let mut entries = reader.entries();
    if result == Err(Limit::Depth) {
        let cause = format!("it is nested over {MAX_DEPTH} deep, and is read no further");
        entries.push(Entry {
            line: reader.line,
            address: Err(cause),
        });
    }
    entries
}

/// The limit that stopped the reader.
#[derive(PartialEq)]
enum Limit {
    Depth,
    Targets,
}

/// What precedes a token on its line.
#[derive(Clone, Copy, PartialEq)]
enum PrecededBy {
    Nothing,
    Bullets,
    Content,
}

#[derive(Clone, Copy, Default)]
struct Word<'a> {
    text: &'a str,
    line: usize,
}

/// A word that may be an address.
struct Candidate<'a> {
    word: Word<'a>,
    key: Word<'a>,
    /// The number of its record.
    record: usize,
    /// Its key, or one that it is nested under, is that of another service.
    is_other_service: bool,
}

#[derive(Clone, Copy, Default)]
struct Record<'a> {
    number: usize,
    /// Where its keys start, unless it is in braces.
    column: usize,
    is_braced: bool,
    /// The key that it is a value of.
    parent_key: &'a str,
    /// It is nested under the key of another service, however deep.
    is_other_service: bool,
}

/// The peer ids in a record.
#[derive(Clone, Copy)]
enum RecordPeers<'a> {
    One(Word<'a>),
    Several,
}

#[derive(Default)]
struct Reader<'a> {
    syntax: Syntax,
    line: usize,
    /// The key of the current group. Its text is empty if there is none.
    key: Word<'a>,
    candidates: Vec<Candidate<'a>>,
    /// Where in `candidates` the current group starts.
    group_start: usize,
    record: Record<'a>,
    /// The records that the current one is nested in.
    outer_records: Vec<Record<'a>>,
    record_count: usize,
    peers_by_record: HashMap<usize, RecordPeers<'a>>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, lines: impl Iterator<Item = (usize, &'a str)>) -> Result<(), Limit> {
        for (number, line) in lines {
            self.line = number;
            let mut preceded_by = PrecededBy::Nothing;
            for (column, token) in Tokens::new(line, self.syntax) {
                self.read_token(token, column, preceded_by);
                preceded_by = match token {
                    Token::Bullet if preceded_by != PrecededBy::Content => PrecededBy::Bullets,
                    _ => PrecededBy::Content,
                };
                if self.outer_records.len() > MAX_DEPTH {
                    return Err(Limit::Depth);
                }
                if self.candidates.len() > MAX_TARGETS {
                    return Err(Limit::Targets);
                }
            }
        }
        Ok(())
    }

    fn read_token(&mut self, token: Token<'a>, column: usize, preceded_by: PrecededBy) {
        match token {
            Token::Word(text) => self.read_word(text),
            Token::Key(key) => {
                if preceded_by != PrecededBy::Content && !self.record.is_braced {
                    self.follow_indent(column, preceded_by == PrecededBy::Bullets);
                }
                self.start_group(key);
            }
            Token::Section(name) => {
                self.start_group("");
                self.open_record(0, false);
                self.record.is_other_service = is_key_of_other_service(name);
                self.outer_records.clear();
            }
            Token::OpenBrace => self.open_record(column, true),
            Token::CloseBrace if self.record.is_braced => {
                self.start_group(self.record.parent_key);
                self.record = self.outer_records.pop().unwrap_or_default();
            }
            Token::CloseBrace | Token::OpenList | Token::Bullet => {}
        }
    }

    fn read_word(&mut self, text: &'a str) {
        let word = Word {
            text,
            line: self.line,
        };
        let has_inner_mark = text.trim_matches(['.', ':', '/']).contains(['.', ':', '/']);
        // After a peer's addresses, `lotus net peers` prints its agent, such as `lotus-1.2`.
        let is_agent = is_peer_id(self.key.text) && !text.contains(':');
        let may_be_host = has_inner_mark && !is_agent;
        let must_be_address = self.takes_only_addresses() && parse_peer_id(text).is_err();
        if may_be_host || is_multiaddr(text) || must_be_address {
            self.candidates.push(Candidate {
                word,
                key: self.key,
                record: self.record.number,
                is_other_service: self.is_in_other_service(),
            });
        } else if is_peer_id(text) && is_key_of_peer_id(self.key.text) {
            self.record_peer(word);
        }
    }

    /// Whether the group is a bare JSON array, or the addresses that `ipfs id` prints.
    fn takes_only_addresses(&self) -> bool {
        self.syntax == Syntax::Json && matches!(self.key.text, "" | "Addresses")
    }

    /// Ends the current group, and drops its candidates unless one is clearly an address.
    fn start_group(&mut self, key: &'a str) {
        let is_clearly_address = |candidate: &Candidate<'_>| {
            let text = candidate.word.text;
            // Under a key, a lone HOST:PORT is more likely a database or an RPC port.
            let is_bare_host = self.key.text.is_empty() && parse_quietly(text).is_ok();
            is_multiaddr(text) || is_enr(text) || is_bare_host
        };
        let group = &self.candidates[self.group_start..];
        if !self.takes_only_addresses() && !group.iter().any(is_clearly_address) {
            self.candidates.truncate(self.group_start);
        }
        self.group_start = self.candidates.len();
        self.key = Word {
            text: key,
            line: self.line,
        };
    }

    /// Closes and opens records for a key that starts its line at `column`, as in YAML.
    fn follow_indent(&mut self, column: usize, is_list_item: bool) {
        let mut parent_key = self.key.text;
        // A new list item also closes the item before it, which is at the same column.
        while (self.record.column > column || (is_list_item && self.record.column == column))
            && let Some(outer) = self.outer_records.pop()
        {
            parent_key = self.record.parent_key;
            self.record = outer;
        }
        if self.record.column < column {
            self.start_group(parent_key);
            self.open_record(column, false);
        }
    }

    fn open_record(&mut self, column: usize, is_braced: bool) {
        self.record_count += 1;
        self.outer_records.push(self.record);
        self.record = Record {
            number: self.record_count,
            column,
            is_braced,
            parent_key: self.key.text,
            is_other_service: self.is_in_other_service(),
        };
        if is_peer_id(self.key.text) {
            self.record_peer(self.key);
        }
    }

    fn is_in_other_service(&self) -> bool {
        self.record.is_other_service || is_key_of_other_service(self.key.text)
    }

    fn record_peer(&mut self, peer: Word<'a>) {
        let entry = self.peers_by_record.entry(self.record.number);
        let peers = entry.or_insert(RecordPeers::One(peer));
        if matches!(peers, RecordPeers::One(first) if first.text != peer.text) {
            *peers = RecordPeers::Several;
        }
    }

    fn entries(&self) -> Vec<Entry> {
        let records_with_multiaddr: HashSet<usize> = self
            .candidates
            .iter()
            .filter(|candidate| is_multiaddr(candidate.word.text))
            .map(|candidate| candidate.record)
            .collect();
        // A beacon node gives its addresses both as multiaddrs and as an ENR.
        let is_redundant_enr = |candidate: &Candidate<'_>| {
            is_enr(candidate.word.text)
                && normalize_key(candidate.key.text) == "enr"
                && records_with_multiaddr.contains(&candidate.record)
        };
        self.candidates
            .iter()
            .filter(|candidate| !is_redundant_enr(candidate))
            .map(|candidate| self.entry(candidate))
            .collect()
    }

    fn entry(&self, candidate: &Candidate<'a>) -> Entry {
        let Word { text, line } = candidate.word;
        let key = normalize_key(candidate.key.text);
        let mut address = match parse_quietly(text) {
            Ok(address) => address,
            Err(cause) => {
                let address = Err(explain_fault(text, &key, cause));
                return Entry { line, address };
            }
        };
        let is_wildcard = WILDCARD_HOSTS.iter().any(|host| text.starts_with(host));
        if candidate.is_other_service {
            address.route = Route::Unsupported("its setting is for another service than libp2p");
        } else if is_wildcard && !key.is_empty() {
            address.route =
                Route::Unsupported("it is an address to listen on, and not one to dial");
        } else if address.peer.is_none()
            && text.starts_with('/')
            && let Some(peer) = self.peer_of(candidate)
        {
            return entry_with_peer(candidate.word, peer);
        }
        let address = Ok(address);
        Entry { line, address }
    }

    /// The peer id that the document ties to an address.
    fn peer_of(&self, candidate: &Candidate<'a>) -> Option<Word<'a>> {
        if is_peer_id(candidate.key.text) {
            return Some(candidate.key);
        }
        // A node's own id goes with its `addresses`, but not with its `bootnodes`.
        if !normalize_key(candidate.key.text).contains("addr") {
            return None;
        }
        match self.peers_by_record.get(&candidate.record)? {
            RecordPeers::One(peer) => Some(*peer),
            RecordPeers::Several => None,
        }
    }
}

fn explain_fault(word: &str, key: &str, cause: String) -> String {
    if word == "null" && key == "addresses" {
        "`ipfs id` gave no addresses: is the daemon running?".into()
    } else if word.contains(['.', ':', '/']) {
        cause
    } else {
        "expected an address".into()
    }
}

fn entry_with_peer(address: Word<'_>, peer: Word<'_>) -> Entry {
    let start = address.text.trim_end_matches('/');
    match parse_peer_id(peer.text) {
        Ok(_) => Entry {
            line: address.line,
            address: parse_quietly(&format!("{start}/p2p/{}", peer.text)),
        },
        Err(_) => Entry {
            line: peer.line,
            address: Err(format!("the peer id of {start} is mistyped")),
        },
    }
}

/// A dotted key, as TOML has them, is nested too.
fn is_key_of_other_service(key: &str) -> bool {
    let mut parts = key.split('.').take(MAX_DEPTH);
    parts.any(|part| OTHER_SERVICES.contains(&normalize_key(part).as_str()))
}

fn is_key_of_peer_id(key: &str) -> bool {
    let name = normalize_key(key);
    matches!(name.as_str(), "id" | "peer" | "nodeid") || name.ends_with("peerid")
}

/// Gives `peer_id`, `PeerID` and `--peer-id` one spelling.
fn normalize_key(key: &str) -> String {
    key.chars()
        .take(MAX_KEY_LEN)
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}
