//! The little that JSON, YAML, TOML, `.env` files and command lines have in common: names, values
//! and nesting. Nothing here knows which of them it reads.

use super::address::is_enr;

#[derive(Clone, Copy)]
pub enum Token<'a> {
    /// Names the words after it: `name:`, `name =`, `--name`, or a peer id that starts a line.
    Key(&'a str),
    Word(&'a str),
    /// The `-` of a list item.
    Bullet,
    /// The start of `[name]` or `[[name]]` on a line of its own.
    Section,
    OpenList,
    OpenBrace,
    CloseBrace,
}

/// The tokens of one line, each with its column.
pub struct Tokens<'a> {
    line: &'a str,
    at: usize,
    is_json: bool,
    is_quoted: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str, is_json: bool) -> Self {
        Self {
            line,
            at: 0,
            is_json,
            is_quoted: false,
        }
    }

    fn word(&mut self, rest: &'a str) -> Token<'a> {
        let host = ip6_length(rest).unwrap_or(0);
        let length = rest[host..]
            .find(is_separator)
            .map_or(rest.len(), |end| host + end);
        let (escaped, after) = rest.split_at(length);
        let word = escaped.trim_end_matches('\\');
        let escapes_quote = (length - word.len()) % 2 == 1 && after.starts_with('"');
        let is_first = self.at == 0;
        self.at += length + usize::from(escapes_quote);

        let is_flag = word
            .strip_prefix("--")
            .is_some_and(|name| name.starts_with(char::is_alphabetic));
        let mark = after.trim_start_matches(['"', '\'', ' ', '\t']);
        match word {
            _ if is_multiaddr(word) || is_enr(word) => Token::Word(word),
            _ if starts_with_lone_colon(mark) && after.starts_with(['"', '\'']) => Token::Key(word),
            _ if self.is_json => Token::Word(word),
            "-" | "*" => Token::Bullet,
            _ if mark.starts_with('=') || mark.starts_with(": ") || is_flag => Token::Key(word),
            _ if is_first && is_peer_id(word) && after.contains('/') => Token::Key(word),
            // With a dot, it is a host that has lost its port.
            _ => match word.strip_suffix(':') {
                Some(name) if !name.contains('.') => Token::Key(name),
                _ => Token::Word(word),
            },
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = (usize, Token<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (column, rest) = (self.at, &self.line[self.at..]);
            let first = rest.chars().next()?;
            if ip6_length(rest).is_some() || !(is_separator(first) || starts_with_lone_colon(rest))
            {
                return Some((column, self.word(rest)));
            }
            self.at += first.len_utf8();
            let starts_name = || {
                rest.trim_start_matches('[')
                    .starts_with(char::is_alphabetic)
            };
            match first {
                '"' => self.is_quoted = !self.is_quoted,
                _ if self.is_quoted => {}
                '#' => self.at = self.line.len(),
                '[' if column == 0 && !self.is_json && starts_name() => {
                    return Some((column, Token::Section));
                }
                '[' => return Some((column, Token::OpenList)),
                '{' => return Some((column, Token::OpenBrace)),
                '}' => return Some((column, Token::CloseBrace)),
                _ => {}
            }
        }
    }
}

fn is_separator(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            ',' | ';'
                | '='
                | '#'
                | '"'
                | '\''
                | '`'
                | '|'
                | '('
                | ')'
                | '<'
                | '>'
                | '['
                | ']'
                | '{'
                | '}'
                | '\u{feff}'
        )
}

fn starts_with_lone_colon(text: &str) -> bool {
    text.starts_with(':') && !text.starts_with("::")
}

/// Of the `[::1]` in `[::1]:4001`, at the start of `text`.
fn ip6_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('[')?;
    let end = inside.find(|c: char| !c.is_ascii_alphanumeric() && !":.%".contains(c))?;
    (inside[..end].contains(':') && inside[end..].starts_with("]:")).then_some(end + 2)
}

/// Whether `word` is meant as a multiaddr, and not as a path, a URL or a protocol id. Any one of
/// the host, the port and the peer id tells, so that a typo in another does not hide it.
pub fn is_multiaddr(word: &str) -> bool {
    if !word.contains(['/', '\\']) || word.contains("://") {
        return false;
    }
    let parts = word.split(['/', '\\']);
    let mut pairs = parts
        .clone()
        .zip(parts.skip(1))
        .filter(|(name, _)| !name.is_empty())
        .enumerate();
    pairs.any(
        |(place, (name, value))| match name.to_ascii_lowercase().as_str() {
            "ip4" | "ip6" | "ipv4" | "ipv6" | "dns" | "dns4" | "dns6" | "dnsaddr" => place == 0,
            "tcp" | "udp" => value.starts_with(|c: char| c.is_ascii_digit()),
            "p2p" => is_peer_id(value),
            other => {
                place == 0
                    && word.starts_with('/')
                    && other.starts_with("dns")
                    && value.contains('.')
            }
        },
    )
}

/// Whether `word` is meant as a peer id, and not as a name or a hash in hex.
pub fn is_peer_id(word: &str) -> bool {
    let is_long =
        (40..=70).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric());
    let is_hex = || {
        word.trim_start_matches("0x")
            .chars()
            .all(|c| c.is_ascii_hexdigit())
    };
    word.starts_with("12D3K") || word.starts_with("16Uiu") || (is_long && !is_hex())
}
