//! Settings and peer ids as text, for flags and configuration files.

use libp2p_identity::PeerId;

/// Decoding takes time in the square of the length, and no peer id comes near this one.
const MAX_PEER_ID_LEN: usize = 128;

/// Text that names no value of the type that it was parsed as.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseError {
    text: String,
    expected: String,
}

impl ParseError {
    /// Enough to know the text by, however long it is.
    const SHOWN_CHARS: usize = 80;

    pub(crate) fn new(text: &str, expected: impl Into<String>) -> Self {
        let mut shown = String::from_iter(text.chars().take(Self::SHOWN_CHARS));
        if shown.len() < text.len() {
            shown.push('…');
        }
        Self {
            text: shown,
            expected: expected.into(),
        }
    }
}

/// Reads base58, or a CID in any base.
pub fn parse_peer_id(word: &str) -> Result<PeerId, ParseError> {
    let from_cid = || match &multibase::decode(word).ok()?.1[..] {
        // Version 1, and the codec `libp2p-key`.
        [0x01, 0x72, multihash @ ..] => PeerId::from_bytes(multihash).ok(),
        _ => None,
    };
    let expected = "a peer id: base58, in which letter case matters, or a CID";
    (word.len() <= MAX_PEER_ID_LEN)
        .then(|| word.parse().ok().or_else(from_cid))
        .flatten()
        .ok_or_else(|| ParseError::new(word, expected))
}

/// Implements `Display` and `FromStr` for an enum, from one list of its names.
macro_rules! named {
    ($type:ty, $($variant:ident = $name:literal),+) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name),+
                })
            }
        }

        /// Letter case and white space around the name do not matter.
        impl std::str::FromStr for $type {
            type Err = crate::parse::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(Self::Err::new(text, format!("one of {}", [$($name),+].join(", ")))),
                }
            }
        }
    };
}

pub(crate) use named;
