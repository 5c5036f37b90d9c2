//! The list of addresses to probe, from arguments and files.

pub mod address;
mod document;
pub mod secrets;
mod tokens;

use std::{collections::HashSet, iter, path::Path};

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use self::{
    address::{Address, parse_quietly},
    tokens::{Token, Tokens, is_multiaddr},
};
use crate::{
    exit::{Fatal, name_of},
    text,
};

const MAX_TARGETS: usize = 100_000;
const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Targets {
    pub addresses: Vec<Address>,
    /// One message for each entry that is no address.
    pub faults: Vec<String>,
    seen: HashSet<String>,
    entries: usize,
}

impl Targets {
    pub fn add_argument(&mut self, argument: &str) -> Result<(), Fatal> {
        for entry in argument.trim_end().trim_end_matches(',').split(',') {
            self.add(entry.parse().map_err(|cause| format!("{entry}: {cause}")))?;
        }
        Ok(())
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), Fatal> {
        self.add_text(&name_of(path), &text::read(path, MAX_FILE_BYTES)?)
    }

    fn add_text(&mut self, file: &str, text: &str) -> Result<(), Fatal> {
        let content = without_comment_lines(text);
        let before = self.entries;
        if content.contains('\0') {
            let cause = "it is not text, or is UTF-16 with no byte order mark: save it as UTF-8";
            return self.add(Err(format!("{file}: {cause}")));
        } else if is_json(&content) {
            self.add_json(file, &content)?;
        } else if is_list(&content) {
            return self.add_list(file, &content);
        } else {
            self.add_document(file, (1..).zip(content.lines()))?;
        }
        // An empty array is a list like any other.
        if self.entries == before && content.contains(char::is_alphanumeric) {
            self.add(Err(format!("{file}: it has no multiaddr")))?;
        }
        Ok(())
    }

    /// Everything in a list must be an address.
    fn add_list(&mut self, file: &str, content: &str) -> Result<(), Fatal> {
        for (number, line) in (1..).zip(content.lines()) {
            if has_markup(line) && words(line).any(is_multiaddr) {
                self.add_document(file, iter::once((number, line)))?;
                continue;
            }
            let mut add = |entry| {
                self.add(
                    parse_quietly(entry).map_err(|cause| format!("{file}: line {number}: {cause}")),
                )
            };
            let line = line.split('#').next().unwrap_or_default();
            for field in line.split([',', ';', '\t']) {
                let field = field.trim().trim_matches(['"', '\'']);
                // A sentence is one fault, and an address that it mentions is not a target.
                let mut words = field.split_whitespace();
                if words.clone().all(|word| word.contains([':', '/'])) {
                    words.try_for_each(&mut add)?;
                } else {
                    add(field)?;
                }
            }
        }
        Ok(())
    }

    fn add_document<'a>(
        &mut self,
        file: &str,
        lines: impl Iterator<Item = (usize, &'a str)>,
    ) -> Result<(), Fatal> {
        for (line, entry) in document::entries(lines, false, MAX_TARGETS) {
            self.add(entry.map_err(|cause| format!("{file}: line {line}: {cause}")))?;
        }
        Ok(())
    }

    /// Several documents may follow each other, as from a loop over `ipfs id`.
    fn add_json(&mut self, file: &str, content: &str) -> Result<(), Fatal> {
        let unescaped = content.replace("\\/", "/");
        let entries = document::entries((1..).zip(unescaped.lines()), true, MAX_TARGETS);
        // JSON is often all on one line.
        for (number, (line, entry)) in (1..).zip(entries) {
            self.add(
                entry.map_err(|cause| format!("{file}: line {line}: entry {number}: {cause}")),
            )?;
        }
        // It may have been cut short.
        let mut documents = Deserializer::from_str(content).into_iter::<IgnoredAny>();
        match documents.find_map(Result::err) {
            Some(cause) => self.add(Err(format!("{file}: not valid JSON: {cause}"))),
            None => Ok(()),
        }
    }

    fn add(&mut self, entry: Result<Address, String>) -> Result<(), Fatal> {
        self.entries += 1;
        if self.entries > MAX_TARGETS {
            return Err(Fatal::bad_input("over 100,000 targets: split the list"));
        }
        match entry {
            Ok(address) if self.seen.insert(address.text.clone()) => self.addresses.push(address),
            Ok(_) => {}
            Err(fault) => self.faults.push(fault),
        }
        Ok(())
    }
}

/// For the fuzzer: the targets in a file with this text, and how many faults it has.
#[cfg(fuzzing)]
pub fn read_targets(text: &str) -> Option<(Vec<String>, usize)> {
    let mut targets = Targets::default();
    targets.add_text("file", text).ok()?;
    let addresses = targets.addresses.into_iter().map(|address| address.text);
    Some((addresses.collect(), targets.faults.len()))
}

/// Keeps the line numbers. JSON gets such lines too, when it is annotated or pasted from Markdown.
fn without_comment_lines(content: &str) -> String {
    let mut kept = String::with_capacity(content.len());
    for line in content.lines().flat_map(|line| line.split('\r')) {
        let starts_with = |mark| line.trim_start().starts_with(mark);
        if !["#", "//", "```"].into_iter().any(starts_with) {
            kept.push_str(line);
        }
        kept.push('\n');
    }
    kept
}

/// `[::1]:4001`, `[section]` and `[/ip4/…]` start with a bracket too.
fn is_json(content: &str) -> bool {
    let inside = content.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    let is_array = content.trim_start().starts_with('[');
    inside.starts_with('{') || (is_array && inside.starts_with(['"', ']']))
}

/// A heading or a mistyped line does not make a list a document, in which it would go unreported.
fn is_list(content: &str) -> bool {
    let starts_with_address = |line| matches!(Tokens::new(line, false).next(), Some((0, Token::Word(word))) if word.parse::<Address>().is_ok());
    !content.lines().any(has_markup) || content.lines().any(starts_with_address)
}

fn has_markup(line: &str) -> bool {
    Tokens::new(line, false).any(|(_, token)| !matches!(token, Token::Word(_)))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    Tokens::new(line, false).filter_map(|(_, token)| match token {
        Token::Word(word) => Some(word),
        _ => None,
    })
}
