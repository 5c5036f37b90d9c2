//! The header of a signed list. `spec/signed-list.md` has the format, and only the tool verifies
//! signatures.

use std::{
    fmt,
    str::FromStr,
    time::{Duration, UNIX_EPOCH},
};

use data_encoding::HEXLOWER;

use super::{
    digest::RulesDigest,
    line::{lines, words},
};

pub const HEADER_MARKER: &str = "noise-hfs-list";
/// Marks the end of a list that `accept` has installed. The operator's own `deny` lines follow it.
pub const END_MARKER: &str = "noise-hfs-end";

const MAX_NETWORK_LEN: usize = 64;
const SECONDS_PER_DAY: u64 = 24 * 60 * 60;
const DAYS_OF_WARNING: u16 = 3;

/// Whether the line is only a comment, with `marker` as its first word.
pub fn has_marker(line: &str, marker: &str) -> bool {
    let (before, comment) = line.split_once('#').unwrap_or_default();
    let first = words(comment).next().unwrap_or_default();
    words(before).next().is_none() && first.eq_ignore_ascii_case(marker)
}

/// The first few words after a line's marker and its version, in lower case. A second `#` starts a
/// note.
pub fn marked_words(line: &str) -> Result<Vec<String>, &'static str> {
    let content = line.split('#').nth(1).unwrap_or_default();
    let words: Vec<_> = words(content)
        .skip(1)
        .take(6)
        .map(str::to_ascii_lowercase)
        .collect();
    match &words[..] {
        [version, fields @ ..] if version == "v1" => Ok(fields.to_vec()),
        [_, _, ..] => Err("its version is not v1, so it may need a newer release"),
        _ => Err("it is damaged or cut short"),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub network: Network,
    pub serial: u64,
    pub expires: Time,
    pub digest: RulesDigest,
}

impl Header {
    /// The header of a file, if it has one. No error quotes the file.
    pub fn find(text: &str) -> Result<Option<Self>, String> {
        let is_header = |(_, line): &(usize, &str)| has_marker(line, HEADER_MARKER);
        let mut headers = (1..).zip(lines(text)).filter(is_header);
        let Some((number, line)) = headers.next() else {
            return Ok(None);
        };
        if let Some((number, _)) = headers.next() {
            return Err(format!("line {number}: it is a second header"));
        }
        let header =
            Self::parse(line).map_err(|cause| format!("line {number}: the header: {cause}"))?;
        Ok(Some(header))
    }

    fn parse(line: &str) -> Result<Self, &'static str> {
        const LAYOUT: &str = "it must have network=, serial=, expires= and digest=, in this order";
        let [network, serial, expires, digest] = &marked_words(line)?[..] else {
            return Err(LAYOUT);
        };
        let network = network.strip_prefix("network=").ok_or(LAYOUT)?;
        let serial = serial.strip_prefix("serial=").ok_or(LAYOUT)?;
        let expires = expires.strip_prefix("expires=").ok_or(LAYOUT)?;
        let digest = digest.strip_prefix("digest=").ok_or(LAYOUT)?;
        Ok(Self {
            network: network.parse()?,
            serial: parse_serial(serial).ok_or("the serial must be a number from 1 to 2^64 - 1")?,
            expires: Time::parse(expires).ok_or("the expiry must be like 2030-01-31T12:00:00Z")?,
            digest: parse_digest(digest).ok_or("the digest must be 64 hex digits")?,
        })
    }

    /// What to say of a list that has expired, or is about to.
    pub fn expiry_warning(&self, now: Time) -> Option<String> {
        let tense = if now >= self.expires {
            "expired"
        } else {
            "expires"
        };
        (now.plus_days(DAYS_OF_WARNING) >= self.expires).then(|| {
            format!(
                "the list {tense} at {}. Its rules stay in force where it was accepted, but a \
                 newer one is due: see that the governors renew it, and that nobody withholds it",
                self.expires
            )
        })
    }
}

fn parse_serial(text: &str) -> Option<u64> {
    if text.starts_with(['0', '+']) {
        return None;
    }
    text.parse().ok()
}

fn parse_digest(text: &str) -> Option<RulesDigest> {
    HEXLOWER
        .decode(text.as_bytes())
        .ok()?
        .try_into()
        .ok()
        .map(RulesDigest)
}

/// The name of a network, in lower case. It is safe to print.
#[derive(Clone, Debug, PartialEq)]
pub struct Network(String);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-:/".contains(&byte);
        if name.is_empty() || name.len() > MAX_NETWORK_LEN || !name.bytes().all(is_allowed) {
            return Err("a network's name has 1 to 64 ASCII letters, digits or any of . _ - : /");
        }
        Ok(Self(name.to_ascii_lowercase()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A moment, to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub unix_seconds: u64,
}

impl Time {
    /// The end of the year 9999. A later time cannot be written.
    pub const LAST: Self = Self {
        unix_seconds: 253_402_300_799,
    };

    pub fn now() -> Self {
        let since_1970 = web_time::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            unix_seconds: since_1970.as_secs(),
        }
    }

    pub fn plus_days(self, days: u16) -> Self {
        Self {
            unix_seconds: self.unix_seconds + u64::from(days) * SECONDS_PER_DAY,
        }
    }

    /// Takes only the spelling that `Display` gives, in any letter case.
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_uppercase();
        let since_1970 = humantime::parse_rfc3339(&text)
            .ok()?
            .duration_since(UNIX_EPOCH)
            .ok()?;
        let time = Self {
            unix_seconds: since_1970.as_secs(),
        };
        (time.to_string() == text).then_some(time)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = UNIX_EPOCH + Duration::from_secs(self.min(&Self::LAST).unix_seconds);
        humantime::format_rfc3339_seconds(time).fmt(f)
    }
}
