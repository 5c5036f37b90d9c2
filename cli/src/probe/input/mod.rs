//! The targets to probe, from arguments and files.
//!
//! A file is a `list`, in which everything must be an address, or a `document`, which has other
//! things too. `tokens` splits the lines of both.

pub mod address;
mod document;
mod list;
pub mod named_peers;
pub mod secrets;
mod tokens;

use std::{collections::HashMap, path::Path, sync::Arc};

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use self::{address::Address, named_peers::NamedPeers, tokens::Syntax};
use crate::{
    exit::{Fatal, name_of},
    text,
};

const MAX_TARGETS: usize = 100_000;
const MAX_FILE_LEN: usize = 64 << 20;
/// A line that starts with one of these is a comment, or the fence of a block in Markdown.
const COMMENT_MARKS: [&str; 4] = ["#", "//", ";", "```"];

pub struct Target {
    pub address: Address,
    /// For an address with no peer id: the peer ids of each file that contains this address, and
    /// also peer ids that are not part of an address.
    pub named_peers: Vec<Arc<NamedPeers>>,
}

#[derive(Default)]
pub struct Targets {
    pub targets: Vec<Target>,
    /// One message for each entry that is not an address.
    pub faults: Vec<String>,
    index_by_address: HashMap<String, usize>,
    /// Counts duplicates and errors too.
    entry_count: usize,
}

/// An address in a file, or the reason why an entry is not an address.
struct Entry {
    line: usize,
    address: Result<Address, String>,
}

impl Targets {
    pub fn add_argument(&mut self, argument: &str) -> Result<(), Fatal> {
        for entry in argument.trim_end().trim_end_matches(',').split(',') {
            match entry.parse() {
                Ok(address) => self.add_address(address, None)?,
                Err(cause) => self.add_fault(format!("{entry}: {cause}"))?,
            }
        }
        Ok(())
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), Fatal> {
        self.add_text(&name_of(path), &text::read(path, MAX_FILE_LEN)?)
    }

    fn add_text(&mut self, file: &str, text: &str) -> Result<(), Fatal> {
        let content = blank_comment_lines(text);
        if content.contains('\0') {
            let cause = "it is not text, or is UTF-16 with no byte order mark: save it as UTF-8";
            return self.add_fault(format!("{file}: {cause}"));
        }
        let count_before = self.entry_count;
        if is_json(&content) {
            self.add_json(file, &content)?;
        } else if list::is_list(&content) {
            self.add_entries(file, &content, Syntax::Other, list::entries(&content))?;
        } else {
            let entries = document::entries((1..).zip(content.lines()), Syntax::Other);
            self.add_entries(file, &content, Syntax::Other, entries)?;
        }
        // A file such as `[]` is an empty list, and not an error.
        if self.entry_count == count_before && content.contains(char::is_alphanumeric) {
            self.add_fault(format!("{file}: it has no multiaddr"))?;
        }
        Ok(())
    }

    /// Several documents may follow each other, as from a loop over `ipfs id`.
    fn add_json(&mut self, file: &str, content: &str) -> Result<(), Fatal> {
        let unescaped = content.replace("\\/", "/");
        let mut entries = document::entries((1..).zip(unescaped.lines()), Syntax::Json);
        // JSON is often all on one line, so the line alone does not locate an error.
        for (number, entry) in (1..).zip(&mut entries) {
            if let Err(cause) = &mut entry.address {
                *cause = format!("entry {number}: {cause}");
            }
        }
        self.add_entries(file, &unescaped, Syntax::Json, entries)?;
        // The reader of documents does not notice JSON that was cut short.
        let mut documents = Deserializer::from_str(content).into_iter::<IgnoredAny>();
        match documents.find_map(Result::err) {
            Some(cause) => self.add_fault(format!("{file}: not valid JSON: {cause}")),
            None => Ok(()),
        }
    }

    fn add_entries(
        &mut self,
        file: &str,
        content: &str,
        syntax: Syntax,
        entries: Vec<Entry>,
    ) -> Result<(), Fatal> {
        check_count(self.entry_count + entries.len())?;
        let named_peers = NamedPeers::find(file, content, syntax).map(Arc::new);
        for Entry { line, address } in entries {
            match address {
                Ok(address) => self.add_address(address, named_peers.clone())?,
                Err(cause) => self.add_fault(format!("{file}: line {line}: {cause}"))?,
            }
        }
        Ok(())
    }

    fn add_address(
        &mut self,
        address: Address,
        named_peers: Option<Arc<NamedPeers>>,
    ) -> Result<(), Fatal> {
        self.count_entry()?;
        let named_peers = named_peers.filter(|_| address.peer.is_none());
        let next_index = self.targets.len();
        let text = address.text.clone();
        let index = *self.index_by_address.entry(text).or_insert(next_index);
        if index == next_index {
            self.targets.push(Target {
                address,
                named_peers: Vec::new(),
            });
        }
        self.targets[index].named_peers.extend(named_peers);
        Ok(())
    }

    fn add_fault(&mut self, fault: String) -> Result<(), Fatal> {
        self.count_entry()?;
        self.faults.push(fault);
        Ok(())
    }

    fn count_entry(&mut self) -> Result<(), Fatal> {
        self.entry_count += 1;
        check_count(self.entry_count)
    }
}

fn check_count(entries: usize) -> Result<(), Fatal> {
    if entries > MAX_TARGETS {
        return Err(Fatal::bad_input(
            "there are more than 100,000 targets: split the list",
        ));
    }
    Ok(())
}

/// For the fuzzer: the targets in a file with this text, and how many errors it has.
#[cfg(fuzzing)]
pub fn read_targets(text: &str) -> Option<(Vec<String>, usize)> {
    let mut read = Targets::default();
    read.add_text("file", text).ok()?;
    let addresses = read.targets.into_iter().map(|target| target.address.text);
    Some((addresses.collect(), read.faults.len()))
}

/// Empties each comment line, so that the other lines keep their numbers. JSON has such lines too,
/// when it was annotated or pasted from Markdown.
fn blank_comment_lines(content: &str) -> String {
    let mut kept = String::with_capacity(content.len());
    for line in content.lines().flat_map(|line| line.split('\r')) {
        let start = line.trim_start();
        if !COMMENT_MARKS.iter().any(|mark| start.starts_with(mark)) {
            kept.push_str(line);
        }
        kept.push('\n');
    }
    kept
}

/// A bracket alone does not tell, since `[::1]:4001`, `[section]` and `[/ip4/…]` start with one.
fn is_json(content: &str) -> bool {
    let inside = content.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    let is_array = content.trim_start().starts_with('[');
    inside.starts_with('{') || (is_array && inside.starts_with(['"', ']']))
}
