//! Runs libp2p-noise-hfs in place of litep2p's Noise, on TCP and WebSocket.
//!
//! This file is not part of litep2p: libp2p-noise-hfs's `patch/litep2p/apply` added it. It
//! converts keys, peer ids and errors between litep2p and the adapter crate.
#![forbid(unsafe_code)]
// The patched manifest allows these, because litep2p's own Noise is left unused.
#![warn(dead_code, unused_imports)]

use std::{io::ErrorKind, time::Duration};

use futures::{AsyncRead, AsyncWrite};
use libp2p_noise_hfs_litep2p::{self as adapter, Endpoint, Error, Output};

use crate::{
    PeerId,
    config::{Litep2pConfig, Role},
    crypto::ed25519::Keypair,
    error::{NegotiationError, ParseError},
};

/// A yamux connection over the encrypted socket `S`.
pub type Muxer<S> = crate::yamux::ControlledConnection<Output<S>>;

/// The security upgrade of one identity.
pub struct Upgrade(adapter::Upgrade);

impl Upgrade {
    /// Returns an upgrade for the node to keep while it runs, so that all its connections share one
    /// `Config`. Fails if the node has rules and also has QUIC or WebRTC.
    pub fn for_node(node: &Litep2pConfig) -> crate::Result<Self> {
        let upgrade = upgrade_of(&node.keypair).map_err(startup_error)?;
        for transport in unguarded_transports(node) {
            upgrade.check_unguarded(transport).map_err(startup_error)?;
        }
        Ok(Self(upgrade))
    }

    /// The upgrade of the node that has this key pair.
    pub fn for_connection(keypair: &Keypair) -> Result<Self, NegotiationError> {
        let upgrade = upgrade_of(keypair).map_err(|error| convert_error(error, None))?;
        Ok(Self(upgrade))
    }

    /// The protocol ids to negotiate, most preferred first.
    pub fn ids(&self) -> Vec<&'static str> {
        self.0.ids()
    }

    /// Runs the handshake that was negotiated. The caller must check that the returned peer is the
    /// one that it dialed.
    pub async fn handshake<S>(
        &self,
        socket: S,
        role: Role,
        negotiated_id: &str,
        dialed_peer: Option<PeerId>,
        timeout: Duration,
    ) -> Result<(Output<S>, PeerId), NegotiationError>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let Some(id) = self.ids().into_iter().find(|id| *id == negotiated_id) else {
            return Err(NegotiationError::StateMismatch);
        };
        let role = match role {
            Role::Dialer => Endpoint::Dialer,
            Role::Listener => Endpoint::Listener,
        };
        let handshake = self.0.handshake(socket, role, id);
        let Ok(result) = tokio::time::timeout(timeout, handshake).await else {
            return Err(NegotiationError::Timeout);
        };
        let (peer, output) = result.map_err(|error| convert_error(error, dialed_peer))?;
        Ok((output, convert_peer(&peer)?))
    }
}

fn upgrade_of(keypair: &Keypair) -> Result<adapter::Upgrade, Error> {
    adapter::Upgrade::of_identity(keypair.public().to_bytes(), || keypair.to_bytes())
}

/// The node's transports that have their own security and do not run this upgrade.
#[allow(unused_variables, reason = "a build may have neither transport")]
fn unguarded_transports(node: &Litep2pConfig) -> impl Iterator<Item = &'static str> {
    let transports: [Option<&str>; _] = [
        #[cfg(feature = "quic")]
        node.quic.is_some().then_some("QUIC"),
        // litep2p leaves WebRTC off if it has no address to listen on.
        #[cfg(feature = "webrtc")]
        node.webrtc
            .as_ref()
            .is_some_and(|webrtc| webrtc.is_valid())
            .then_some("WebRTC"),
    ];
    transports.into_iter().flatten()
}

fn startup_error(cause: impl ToString) -> crate::Error {
    crate::Error::Other(cause.to_string())
}

fn convert_peer(peer: &adapter::PeerId) -> Result<PeerId, ParseError> {
    PeerId::from_bytes(&peer.to_bytes()).map_err(|_| ParseError::InvalidPublicKey)
}

/// Picks the error that litep2p's Noise uses for the same failure. litep2p's errors carry no text,
/// so the full cause is only in the log of libp2p-noise-hfs.
fn convert_error(error: Error, dialed_peer: Option<PeerId>) -> NegotiationError {
    match error {
        Error::Io(cause) => NegotiationError::IoError(cause.kind()),
        Error::Closed { .. } => NegotiationError::IoError(ErrorKind::UnexpectedEof),
        Error::BadSignature => NegotiationError::BadSignature,
        Error::BadHandshakeTag => NegotiationError::SnowError(snow::Error::Decrypt),
        Error::MessageTooShort { .. } => NegotiationError::SnowError(snow::Error::Input),
        Error::InvalidKemKey | Error::LowOrderKey => NegotiationError::SnowError(snow::Error::Dh),
        Error::InvalidKey(_) | Error::RsaKeySize { .. } => ParseError::InvalidPublicKey.into(),
        Error::InvalidPayload { .. } | Error::InvalidProtocolList { .. } => {
            ParseError::InvalidData.into()
        }
        Error::Refused { peer, .. } => refusal(&peer, dialed_peer),
        Error::Downgrade { peer, .. } => refusal(&peer, dialed_peer),
        _ => NegotiationError::IoError(ErrorKind::Other),
    }
}

/// Converts a refusal. If a dial reached the wrong peer, reports `PeerIdMismatch` instead.
fn refusal(peer: &adapter::PeerId, dialed_peer: Option<PeerId>) -> NegotiationError {
    match (dialed_peer, convert_peer(peer)) {
        (Some(dialed), Ok(reached)) if dialed != reached => {
            NegotiationError::PeerIdMismatch(dialed, reached)
        }
        _ => NegotiationError::IoError(ErrorKind::PermissionDenied),
    }
}
