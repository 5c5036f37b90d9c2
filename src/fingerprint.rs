//! The name of an ML-DSA-65 key.

use std::{fmt, str::FromStr};

use data_encoding::HEXLOWER_PERMISSIVE as HEX;

use crate::parse::ParseError;

/// The SHA-256 of an ML-DSA-65 public key. As text it is `ml-dsa-65:` and 64 hex digits, and
/// letter case does not matter. Needs the feature `ml-dsa`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(crate) [u8; 32]);

const PREFIX: &str = "ml-dsa-65:";

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{PREFIX}{}", HEX.encode(&self.0)))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Fingerprint {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.trim().to_ascii_lowercase();
        lower
            .strip_prefix(PREFIX)
            .and_then(|digits| HEX.decode(digits.as_bytes()).ok()?.try_into().ok())
            .map(Self)
            .ok_or_else(|| ParseError::new(text, "a fingerprint: `ml-dsa-65:` and 64 hex digits"))
    }
}
