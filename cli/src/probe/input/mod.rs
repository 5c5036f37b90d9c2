//! The list of addresses to probe, from arguments and files.

pub mod address;
pub mod swarm_key;

use std::{collections::HashSet, fmt::Display, path::Path};

use serde_json::{Deserializer, Value};

use self::address::Address;
use crate::{exit::Fatal, text};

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
        let parsed = argument.parse();
        self.add(parsed.map_err(|cause| format!("{argument}: {cause}")))
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), Fatal> {
        let content = without_comment_lines(&text::read(path, MAX_FILE_BYTES)?);
        let name = match path.to_str() {
            Some("-") => "standard input".into(),
            _ => path.to_string_lossy(),
        };
        if content.contains('\0') {
            let cause = "it is not text, or is UTF-16 with no byte order mark: save it as UTF-8";
            self.add(Err(format!("{name}: {cause}")))
        } else if is_json(&content) {
            self.add_json(&name, &content)
        } else {
            self.add_lines(&name, &content)
        }
    }

    fn add_lines(&mut self, file: &str, content: &str) -> Result<(), Fatal> {
        for (number, line) in (1..).zip(content.lines()) {
            let place = format_args!("{file}: line {number}");
            let line = line.split('#').next().unwrap_or_default();
            for field in line.split([',', ';', '\t']) {
                let field = field.trim().trim_matches(['"', '\'']);
                // A sentence is one fault, and an address that it mentions is not a target.
                let mut words = field.split_whitespace();
                if words.clone().all(|word| word.contains([':', '/'])) {
                    words.try_for_each(|word| self.add_entry(place, word))?;
                } else {
                    self.add_entry(place, field)?;
                }
            }
        }
        Ok(())
    }

    /// Several documents may follow each other, as from a loop over `ipfs id`.
    fn add_json(&mut self, file: &str, content: &str) -> Result<(), Fatal> {
        let before = self.entries;
        for document in Deserializer::from_str(content).into_iter() {
            match document {
                Ok(value) => self.add_value(file, before, &value)?,
                Err(cause) => return self.add(Err(format!("{file}: not valid JSON: {cause}"))),
            }
        }
        Ok(())
    }

    fn add_value(&mut self, file: &str, before: usize, value: &Value) -> Result<(), Fatal> {
        let place = format!("{file}: entry {}", self.entries - before + 1);
        match (value, value.get("Addresses")) {
            (Value::String(entry), _) => self.add_entry(place, entry),
            (Value::Array(list), _) | (_, Some(Value::Array(list))) => list
                .iter()
                .try_for_each(|value| self.add_value(file, before, value)),
            (_, Some(Value::Null)) => self.add(Err(format!(
                "{place}: `ipfs id` gave no addresses: is the daemon running?"
            ))),
            _ => self.add(Err(format!(
                "{place}: expected an address, or an object with \"Addresses\""
            ))),
        }
    }

    fn add_entry(&mut self, place: impl Display, entry: &str) -> Result<(), Fatal> {
        self.add(entry.parse().map_err(|cause| {
            // No line of a key has either mark, so a key file that is given by mistake stays secret.
            if entry.contains(['.', ':']) {
                format!("{place}: {entry:.100}: {cause}")
            } else {
                format!("{place}: expected HOST:PORT or a multiaddr")
            }
        }))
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

/// `[::1]:4001` starts with a bracket too.
fn is_json(content: &str) -> bool {
    let content = content.trim_start();
    let starts_ip6 = |c: char| c == ':' || c.is_ascii_hexdigit();
    match content.strip_prefix('[') {
        Some(rest) => !rest.starts_with(starts_ip6),
        None => content.starts_with('{'),
    }
}
