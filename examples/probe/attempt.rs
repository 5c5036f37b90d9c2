//! One connection that proposes one protocol id.

use std::time::{Duration, Instant};

use libp2p::{PeerId, core::upgrade::OutboundConnectionUpgrade};
use libp2p_noise_hfs::Config;
use multistream_select::{NegotiationError, Version, dialer_select_proto};
use serde::Serialize;
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::target::Target;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Completed,
    /// The node answered that it does not speak the id.
    Declined,
    Failed,
}

#[derive(Serialize)]
pub struct Attempt {
    pub protocol: &'static str,
    pub status: Status,
    pub peer_id: Option<String>,
    /// From before the TCP connection to the end of the handshake.
    pub milliseconds: f64,
    pub error: Option<String>,
}

pub async fn run(config: &Config, target: &Target, id: &'static str, limit: Duration) -> Attempt {
    let started = Instant::now();
    let result = tokio::time::timeout(limit, handshake(config, target, id))
        .await
        .unwrap_or_else(|_| Err(format!("no answer within {limit:?}")));
    let (status, peer, error) = match (result, target.expected_peer) {
        (Ok(Some(peer)), Some(expected)) if peer != expected => {
            let error = format!("wrong peer id: expected {expected}");
            (Status::Failed, Some(peer), Some(error))
        }
        (Ok(Some(peer)), _) => (Status::Completed, Some(peer), None),
        (Ok(None), _) => (Status::Declined, None, None),
        (Err(error), _) => (Status::Failed, None, Some(error)),
    };
    Attempt {
        protocol: id,
        status,
        peer_id: peer.map(|peer| peer.to_string()),
        milliseconds: started.elapsed().as_micros() as f64 / 1000.0,
        error,
    }
}

/// `None` if the node declines the id.
async fn handshake(
    config: &Config,
    target: &Target,
    id: &'static str,
) -> Result<Option<PeerId>, String> {
    let socket = target.connect().await;
    let socket = socket.map_err(|cause| format!("cannot connect: {cause}"))?;
    let socket = match dialer_select_proto(socket.compat(), [id], Version::V1).await {
        Ok((_, socket)) => socket,
        Err(NegotiationError::Failed) => return Ok(None),
        Err(cause) => return Err(format!("multistream-select failed: {cause}")),
    };
    match config.clone().upgrade_outbound(socket, id).await {
        Ok((peer, _)) => Ok(Some(peer)),
        Err(cause) => Err(cause.to_string()),
    }
}
