//! The result of proposing one protocol id.

use std::fmt;

use libp2p::PeerId;
use libp2p_noise_hfs::{Fingerprint, Security};

use super::ids::Id;
use crate::exit::escape;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Completed,
    /// The node answered that it does not speak the id.
    Declined,
    Failed,
    Skipped,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Completed => "completed",
            Self::Declined => "declined",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}

#[derive(Clone)]
pub struct Attempt {
    pub id: Id,
    pub status: Status,
    /// Why the attempt failed or was skipped. It is escaped, and so safe to print.
    pub error: Option<String>,
    /// Whether the system reported that it could not make the TCP connection.
    pub is_unreachable: bool,
    /// Whether a failure here is what a private network, or the wrong key for one, would cause.
    pub may_be_private: bool,
    /// The time from before the TCP connection to the end of the handshake.
    pub milliseconds: f64,
    pub peer: Option<PeerId>,
    /// What a Noise handshake established.
    pub security: Option<Security>,
    /// The name of the group that a TLS handshake used.
    pub key_exchange: Option<String>,
}

impl Attempt {
    pub fn new(id: Id, status: Status) -> Self {
        Self {
            id,
            status,
            error: None,
            is_unreachable: false,
            may_be_private: false,
            milliseconds: 0.0,
            peer: None,
            security: None,
            key_exchange: None,
        }
    }

    pub fn end(&mut self, status: Status, cause: &str) {
        self.status = status;
        self.error = Some(escape(cause));
    }

    pub fn is_completed(&self) -> bool {
        self.status == Status::Completed
    }

    pub fn is_completed_hybrid(&self) -> bool {
        self.is_completed() && self.id.is_hybrid()
    }

    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.security.as_ref()?.fingerprint()
    }

    /// Whether the key exchange was post-quantum. `None` if there was no key exchange.
    pub fn is_post_quantum(&self) -> Option<bool> {
        match &self.key_exchange {
            Some(group) => Some(group.contains("MLKEM")),
            None => self.security.is_some().then(|| self.id.is_hybrid()),
        }
    }
}
