//! The fingerprint of an ML-DSA-65 key.

use std::{fmt, str::FromStr};

use data_encoding::HEXLOWER_PERMISSIVE as HEX;

use crate::parse::ParseError;

/// The SHA-256 of an ML-DSA-65 public key. As text it is `ml-dsa-65:` and 64 hex digits, and
/// letter case does not matter.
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
        let error = || ParseError::new(text, "a fingerprint: `ml-dsa-65:` and 64 hex digits");
        let lower_case = text.trim().to_ascii_lowercase();
        let digits = lower_case.strip_prefix(PREFIX).ok_or_else(error)?;
        let bytes = HEX.decode(digits.as_bytes()).map_err(|_| error())?;
        let hash = bytes.try_into().map_err(|_| error())?;
        Ok(Self(hash))
    }
}
