//! What an observer is told.

use std::time::Duration;

use libp2p_core::Endpoint;
use libp2p_identity::PeerId;

use crate::{
    error::Error,
    noise::Protocol,
    security::{Negotiated, Security},
};

/// How one handshake ended. See [`Config::with_observer`](crate::Config::with_observer).
#[derive(Clone, Copy, Debug)]
pub struct HandshakeEvent<'a> {
    pub(super) negotiated: Negotiated,
    pub(super) peer: Option<PeerId>,
    pub(super) security: Option<Security>,
    pub(super) duration: Duration,
    pub(super) outcome: Outcome<'a>,
}

/// The result in a [`HandshakeEvent`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Outcome<'a> {
    /// The connection is secured. libp2p may still drop it, for example if a dial reached the wrong
    /// peer.
    Established,
    /// The connection is secured, but its negotiation was tampered with and
    /// [`DowngradeCheck::Warn`](crate::DowngradeCheck::Warn) let it pass. Holds the
    /// [`Error::Downgrade`] that `Enforce` would have failed with.
    Downgraded(&'a Error),
    /// The handshake failed.
    Failed(&'a Error),
    /// The handshake was dropped before it ended: it timed out, or its dial was cancelled.
    Abandoned,
}

impl<'a> HandshakeEvent<'a> {
    /// This node's role. The `Dialer` sends the first message. In hole punching, libp2p overrides
    /// the role, so a node can be the `Listener` on a connection that it opened.
    pub fn role(&self) -> Endpoint {
        self.negotiated.role
    }

    /// The handshake that ran.
    pub fn protocol(&self) -> Protocol {
        self.negotiated.protocol
    }

    /// The protocol id that was negotiated, which may be an alias.
    pub fn protocol_id(&self) -> &'static str {
        self.negotiated.id
    }

    /// The peer, if the handshake got as far as verifying its identity.
    pub fn peer(&self) -> Option<PeerId> {
        self.peer
    }

    /// How the connection is secured, if the peer was authenticated and admitted. A later step may
    /// still have failed, so check the [outcome](Self::outcome) too.
    pub fn security(&self) -> Option<Security> {
        self.security
    }

    /// How long the handshake took, including the time spent waiting for the network.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// How the handshake ended.
    pub fn outcome(&self) -> Outcome<'a> {
        self.outcome
    }
}
