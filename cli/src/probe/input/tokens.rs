//! Splits a line into what JSON, YAML, TOML, `.env` files and command lines have in common: keys,
//! values and nesting.

use super::address::is_enr;

/// White space, as it is written inside a string.
const ESCAPED_SPACES: [&str; 3] = ["\\n", "\\r", "\\t"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Syntax {
    /// Only a quoted word can be a key.
    Json,
    #[default]
    Other,
}

#[derive(Clone, Copy)]
pub enum Token<'a> {
    /// Names the words after it: `name:`, `name =`, `--name`, or a peer id that starts a line.
    Key(&'a str),
    Word(&'a str),
    /// The `-` of a list item.
    Bullet,
    /// The start of `[name]` or `[[name]]` on a line of its own, with that name.
    Section(&'a str),
    OpenList,
    OpenBrace,
    CloseBrace,
}

impl<'a> Token<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Key(text) | Self::Word(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Unquoted,
    /// Inside double quotes.
    String,
    /// Inside double quotes that hold `\n`. That is an embedded file, with keys and comments.
    EmbeddedFile,
}

/// The tokens of one line, each with its column.
pub struct Tokens<'a> {
    line: &'a str,
    position: usize,
    syntax: Syntax,
    quoting: Quoting,
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str, syntax: Syntax) -> Self {
        Self {
            line,
            position: 0,
            syntax,
            quoting: Quoting::Unquoted,
        }
    }

    fn rest(&self) -> &'a str {
        &self.line[self.position..]
    }

    fn read_word(&mut self) -> Token<'a> {
        let is_first = self.position == 0;
        let (with_backslashes, after) = self.rest().split_at(word_length(self.rest()));
        let word = with_backslashes.trim_end_matches('\\');
        self.position += with_backslashes.len();
        // An escaped quote does not end the string, so it is skipped with the word.
        let backslashes = with_backslashes.len() - word.len();
        if backslashes % 2 == 1 && after.starts_with('"') {
            self.position += 1;
        }
        self.classify(word, after, is_first)
    }

    /// `after` is the rest of the line, and `is_first` tells whether the word starts the line.
    fn classify(&self, word: &'a str, after: &str, is_first: bool) -> Token<'a> {
        if is_multiaddr(word) || is_enr(word) {
            return Token::Word(word);
        }
        let next_mark = after.trim_start_matches(['"', '\'', ' ', '\t']);
        if after.starts_with(['"', '\'']) && starts_with_lone_colon(next_mark) {
            return Token::Key(word);
        }
        if self.syntax == Syntax::Json && self.quoting != Quoting::EmbeddedFile {
            return Token::Word(word);
        }
        if word == "-" || word == "*" {
            return Token::Bullet;
        }
        let is_assigned = next_mark.starts_with('=') || next_mark.starts_with(": ");
        let leads_its_addresses = is_first && is_peer_id(word) && after.contains('/');
        if is_assigned || is_flag(word) || leads_its_addresses {
            return Token::Key(word);
        }
        match word.strip_suffix(':') {
            Some(name) => Token::Key(name),
            None => Token::Word(word),
        }
    }

    /// Steps over a character that is no part of a word.
    fn read_mark(&mut self, mark: char) -> Option<Token<'a>> {
        if self.position == 0 && mark == '[' && self.syntax != Syntax::Json {
            let inside = self.line.trim_start_matches('[');
            if inside.starts_with(char::is_alphabetic) {
                self.position += 1;
                return inside.split(']').next().map(Token::Section);
            }
        }
        self.position += mark.len_utf8();
        match (self.quoting, mark) {
            (Quoting::Unquoted, '[') => return Some(Token::OpenList),
            (Quoting::Unquoted, '{') => return Some(Token::OpenBrace),
            (Quoting::Unquoted, '}') => return Some(Token::CloseBrace),
            (Quoting::Unquoted, '#') => self.position = self.line.len(),
            (Quoting::Unquoted, '"') if has_embedded_line_end(self.rest()) => {
                self.quoting = Quoting::EmbeddedFile;
            }
            (Quoting::Unquoted, '"') => self.quoting = Quoting::String,
            (_, '"') => self.quoting = Quoting::Unquoted,
            (Quoting::EmbeddedFile, '#') => self.position += embedded_line_length(self.rest()),
            _ => {}
        }
        None
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, Token<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let column = self.position;
            let rest = self.rest();
            let first = rest.chars().next()?;
            let is_mark = is_separator(first) || starts_with_lone_colon(rest);
            if self.quoting == Quoting::Unquoted && rest.starts_with("// ") {
                return None;
            } else if starts_with_escaped_space(rest) {
                self.position += 2;
            } else if !is_mark || bracketed_ip6_length(rest).is_some() {
                return Some((column, self.read_word()));
            } else if let Some(token) = self.read_mark(first) {
                return Some((column, token));
            }
        }
    }
}

/// The length of the word at the start of `text`.
fn word_length(text: &str) -> usize {
    let host_length = bracketed_ip6_length(text).unwrap_or(0);
    text.char_indices()
        .skip(host_length)
        .find(|&(index, c)| is_separator(c) || starts_with_escaped_space(&text[index..]))
        .map_or(text.len(), |(index, _)| index)
}

/// `string` is the inside of a string and what follows it. This is its length up to the first
/// `\n` or the closing quote.
fn embedded_line_length(string: &str) -> usize {
    let bytes = string.as_bytes();
    let mut index = 0;
    loop {
        match bytes[index..] {
            [] | [b'"', ..] | [b'\\', b'n', ..] => return index,
            [b'\\', _, ..] => index += 2,
            _ => index += 1,
        }
    }
}

fn has_embedded_line_end(string: &str) -> bool {
    string[embedded_line_length(string)..].starts_with("\\n")
}

fn starts_with_escaped_space(text: &str) -> bool {
    text.starts_with('\\') && ESCAPED_SPACES.iter().any(|escape| text.starts_with(escape))
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || ",;=#\"'`|()<>[]{}\u{feff}".contains(character)
}

/// `--name`, or `-name` as programs in Go have it.
fn is_flag(word: &str) -> bool {
    let name = word.strip_prefix("--").or(word.strip_prefix('-'));
    name.is_some_and(|name| name.starts_with(char::is_alphabetic))
}

/// Two colons start an IPv6 address.
fn starts_with_lone_colon(text: &str) -> bool {
    text.starts_with(':') && !text.starts_with("::")
}

/// If `text` starts like `[::1]:4001`, the length of the `[::1]`.
fn bracketed_ip6_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('[')?;
    let end = inside.find(|c: char| !c.is_ascii_alphanumeric() && !":.%".contains(c))?;
    let (ip, after) = inside.split_at(end);
    (ip.contains(':') && after.starts_with("]:")).then_some(ip.len() + "[]".len())
}

/// Whether `word` is meant as a multiaddr, and not as a path, a URL or a protocol id. A host, a
/// port or a peer id is each enough, so that an address with one typo is still reported.
pub fn is_multiaddr(word: &str) -> bool {
    if !word.contains(['/', '\\']) || word.contains("://") {
        return false;
    }
    let parts = word.split(['/', '\\']);
    let mut pairs = parts
        .clone()
        .zip(parts.skip(1))
        .filter(|(name, _)| !name.is_empty())
        .map(|(name, value)| (name.to_ascii_lowercase(), value));
    let Some((first_name, first_value)) = pairs.next() else {
        return false;
    };
    let is_mistyped_dns =
        word.starts_with('/') && first_name.starts_with("dns") && first_value.contains('.');
    is_host_protocol(&first_name)
        || is_mistyped_dns
        || is_port_or_peer(&first_name, first_value)
        || pairs.any(|(name, value)| is_port_or_peer(&name, value))
}

fn is_host_protocol(name: &str) -> bool {
    matches!(
        name,
        "ip4" | "ip6" | "ipv4" | "ipv6" | "dns" | "dns4" | "dns6" | "dnsaddr"
    )
}

fn is_port_or_peer(name: &str, value: &str) -> bool {
    match name {
        "tcp" | "udp" => value.starts_with(|c: char| c.is_ascii_digit()),
        "p2p" => is_peer_id(value),
        _ => false,
    }
}

/// Whether `word` may be meant as a peer id, and not as a name or a hash in hex.
pub fn is_peer_id(word: &str) -> bool {
    let is_long =
        (40..=70).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric());
    let is_hex = || {
        let digits = word.trim_start_matches("0x");
        digits.chars().all(|c| c.is_ascii_hexdigit())
    };
    starts_like_peer_id(word) || (is_long && !is_hex())
}

/// Whether `word` starts as the peer id of an Ed25519, a secp256k1 or a hashed key does in base58.
pub fn starts_like_peer_id(word: &str) -> bool {
    let is_like_hash = word.starts_with("Qm") && (40..=50).contains(&word.len());
    word.starts_with("12D3K") || word.starts_with("16Uiu") || is_like_hash
}
