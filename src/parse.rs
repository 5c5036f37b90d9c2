//! The error for text that cannot be parsed, and the text form of the settings.

/// The error of parsing a setting, a rule, a fingerprint or a peer id from text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseError {
    text: String,
    expected: String,
}

impl ParseError {
    /// The message shows no more than this of a long text.
    const SHOWN_CHARS: usize = 80;

    pub(crate) fn new(text: &str, expected: impl Into<String>) -> Self {
        let mut shown: String = text.chars().take(Self::SHOWN_CHARS).collect();
        if shown.len() < text.len() {
            shown.push('…');
        }
        Self {
            text: shown,
            expected: expected.into(),
        }
    }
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
                    _ => {
                        let names = [$($name),+].join(", ");
                        Err(Self::Err::new(text, format!("one of {names}")))
                    }
                }
            }
        }
    };
}

pub(crate) use named;
