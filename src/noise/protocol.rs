//! The two handshakes, and their names.

use std::fmt;

pub(crate) const HYBRID_ID: &str = "/noise-mlkem768-hfs/0.2.0";
pub(crate) const CLASSICAL_ID: &str = "/noise";

/// Which handshake secures a connection. It displays as `hybrid` or `classical`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protocol {
    /// `Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256`, with the id `/noise-mlkem768-hfs/0.2.0` or
    /// an [alias](crate::Config::with_hybrid_alias). Traffic stays secret as long as either X25519
    /// or ML-KEM-768 is unbroken.
    Hybrid,
    /// `Noise_XX_25519_ChaChaPoly_SHA256`, with the id `/noise`. Secrecy depends on X25519 alone.
    Classical,
}

impl Protocol {
    /// The libp2p protocol id: `/noise-mlkem768-hfs/0.2.0` or `/noise`.
    pub const fn id(self) -> &'static str {
        match self {
            Self::Hybrid => HYBRID_ID,
            Self::Classical => CLASSICAL_ID,
        }
    }

    /// The protocol that runs under an id that this node offers. Any id but `/noise` is hybrid.
    pub(crate) fn under(id: &str) -> Self {
        match id {
            CLASSICAL_ID => Self::Classical,
            _ => Self::Hybrid,
        }
    }

    pub(crate) fn noise_name(self) -> &'static str {
        match self {
            Self::Hybrid => "Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256",
            Self::Classical => "Noise_XX_25519_ChaChaPoly_SHA256",
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Hybrid => "hybrid",
            Self::Classical => "classical",
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}
