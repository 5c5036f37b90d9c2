//! The known-peers file, version 1. `docs/known-peers.md` has the format.

use std::{
    collections::HashMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use libp2p_identity::PeerId;

use super::{Rule, line};

/// The most bytes that a file may have.
pub const MAX_FILE_LEN: u64 = 32 << 20;
const TOO_LARGE: &str = "it has over 32 MiB";
const MAX_FAULTS: usize = 100_000;

/// Whatever an editor may show as a line end, so that no rule hides in the comment above it.
const LINE_ENDS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Default)]
pub(super) struct Rules {
    pub(super) peers: HashMap<PeerId, Rule>,
    pub(super) default: Option<Rule>,
}

/// In both, `None` is `*`.
impl Rules {
    pub(super) fn own(&self, who: Option<&PeerId>) -> Option<&Rule> {
        who.map_or(self.default.as_ref(), |peer| self.peers.get(peer))
    }

    /// The peer's own rule, or else the one for everyone else.
    pub(super) fn of(&self, who: Option<&PeerId>) -> &Rule {
        self.own(who).or(self.own(None)).unwrap_or(&Rule::Any)
    }
}

/// Why rules were not accepted. It displays the first fault, and how many more there are.
#[derive(thiserror::Error)]
pub struct KnownPeersError {
    path: Option<PathBuf>,
    faults: Vec<String>,
    source: Option<io::Error>,
}

impl KnownPeersError {
    pub(super) fn new(fault: impl ToString) -> Self {
        Self {
            path: None,
            faults: vec![fault.to_string()],
            source: None,
        }
    }

    /// Every fault. That of a line reads `line 7: ` and the cause.
    pub fn faults(&self) -> impl Iterator<Item = String> + '_ {
        self.faults.iter().cloned()
    }
}

impl From<io::Error> for KnownPeersError {
    fn from(cause: io::Error) -> Self {
        let error = Self::new(&cause);
        Self {
            source: Some(cause),
            ..error
        }
    }
}

impl fmt::Display for KnownPeersError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        match &self.faults[..] {
            [first, more @ ..] if !more.is_empty() => {
                write!(f, "{first} (and {} more)", more.len())
            }
            faults => f.write_str(&faults.concat()),
        }
    }
}

/// As `Display`, since `main` prints this form, and the faults may be many.
impl fmt::Debug for KnownPeersError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KnownPeersError({self})")
    }
}

pub(super) fn load(path: &Path) -> Result<Rules, KnownPeersError> {
    read(path).map_err(|error| KnownPeersError {
        path: Some(path.into()),
        ..error
    })
}

fn read(path: &Path) -> Result<Rules, KnownPeersError> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_LEN {
        return Err(KnownPeersError::new(TOO_LARGE));
    }
    // A pipe has no length to ask for, so the read has a limit too.
    file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes)?;
    decode(&bytes)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Rules, KnownPeersError> {
    if bytes.len() as u64 > MAX_FILE_LEN {
        return Err(KnownPeersError::new(TOO_LARGE));
    }
    parse(&encoding_rs::UTF_8.decode(bytes).0)
}

/// The lines of a file, each with its line end.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.split_inclusive(LINE_ENDS).next()?;
        let is_half = first.ends_with('\r') && text[first.len()..].starts_with('\n');
        let line;
        (line, text) = text.split_at(first.len() + usize::from(is_half));
        Some(line)
    })
}

pub(super) fn parse(text: &str) -> Result<Rules, KnownPeersError> {
    let (mut rules, mut faults) = (Rules::default(), Vec::new());
    for (number, line) in (1..).zip(lines(text)) {
        if let Err(cause) = add(&mut rules, line) {
            faults.push(format!("line {number}: {cause}"));
        }
        if faults.len() == MAX_FAULTS {
            faults.push(format!("line {number}: too many faults to read on"));
            break;
        }
    }
    for rule in rules.peers.values_mut() {
        if let Rule::MlDsa(pinned) = rule {
            let mut seen = std::collections::HashSet::new();
            pinned.retain(|fingerprint| seen.insert(*fingerprint));
        }
    }
    if faults.is_empty() {
        return Ok(rules);
    }
    Err(KnownPeersError {
        path: None,
        faults,
        source: None,
    })
}

pub(super) fn write(rules: &Rules, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut lines = Vec::from_iter(
        rules
            .peers
            .iter()
            .map(|(peer, rule)| (peer.to_string(), rule)),
    );
    lines.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    lines.extend(rules.default.iter().map(|rule| ("*".into(), rule)));
    for (who, rule) in lines {
        for word in rule.words() {
            writeln!(out, "{who} {word}")?;
        }
    }
    Ok(())
}

pub(super) fn check_default(rule: &Rule) -> Result<(), &'static str> {
    if matches!(rule, Rule::Any | Rule::Hybrid | Rule::Deny) {
        return Ok(());
    }
    Err("`*` cannot have a fingerprint, since a key belongs to one peer")
}

/// Lines for one peer add up.
fn add(rules: &mut Rules, line: &str) -> Result<(), line::Fault> {
    let Some((who, new)) = line::parse(line)? else {
        return Ok(());
    };
    let rule = match who {
        Some(peer) => rules.peers.entry(peer).or_insert_with(|| new.clone()),
        None => {
            check_default(&new)?;
            rules.default.get_or_insert_with(|| new.clone())
        }
    };
    let beside_another = |word| {
        let who = who.map_or("`*`".into(), |peer| peer.to_string());
        Err(format!("{who} has `{word}` beside another rule").into())
    };
    match (rule, new) {
        (Rule::Any, Rule::Any) | (Rule::Deny, Rule::Deny) => {}
        (Rule::Deny, _) | (_, Rule::Deny) => return beside_another("deny"),
        (Rule::Any, _) | (_, Rule::Any) => return beside_another("any"),
        (_, Rule::Hybrid) => {}
        (rule @ Rule::Hybrid, pinned) => *rule = pinned,
        (Rule::MlDsa(pinned), Rule::MlDsa(new)) => pinned.extend(new),
    }
    Ok(())
}
