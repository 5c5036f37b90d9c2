//! The failures of `crypto` and `noise`. The crate's public error explains each of them.

#[derive(Debug)]
pub(crate) enum Error {
    InvalidKemKey,
    LowOrderKey,
    BadHandshakeTag,
    BadFrameTag,
    MessageTooShort {
        received: usize,
        minimum: usize,
    },
    NonceExhausted,
    /// This node's random number generator or crypto library has failed.
    Local {
        action: &'static str,
        reason: String,
    },
}

impl Error {
    /// For `map_err`: says that this node could not do `action`.
    pub(crate) fn local<E: ToString>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::Local {
            action,
            reason: cause.to_string(),
        }
    }
}
