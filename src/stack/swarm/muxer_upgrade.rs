//! Puts the user's muxer on a secured connection.

use std::{error::Error as StdError, io, sync::Mutex};

use futures::{
    AsyncRead, AsyncWrite, FutureExt,
    future::{BoxFuture, Either},
};

use super::version::{
    core::{
        Endpoint, Negotiated, StreamMuxer,
        muxing::StreamMuxerBox,
        upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
    },
    select::{NegotiationError, Version, dialer_select_proto, listener_select_proto},
};
use crate::{error::Error, lock::lock, stream::Output, upgrade::Secured};

/// What a muxer runs on, after it was agreed inside the handshake or negotiated.
pub(super) type MuxerSocket<S> = Either<Output<S>, Negotiated<Output<S>>>;

type Applying = BoxFuture<'static, Result<StreamMuxerBox, Error>>;

/// A muxer's upgrade with its types erased, for connections over the socket `S`.
pub(super) struct MuxerUpgrade<S> {
    /// In the order of the upgrade's own list.
    pub(super) ids: Vec<String>,
    pub(super) apply: Box<dyn Fn(Secured<S>, Endpoint) -> Applying + Send + Sync>,
}

impl<S: AsyncRead + AsyncWrite + Send + Unpin + 'static> MuxerUpgrade<S> {
    pub(super) fn new<U, M, E>(upgrade: U) -> Self
    where
        U: InboundConnectionUpgrade<MuxerSocket<S>, Output = M, Error = E, Future: Send>,
        U: OutboundConnectionUpgrade<MuxerSocket<S>, Output = M, Error = E, Future: Send>,
        U: Clone + Send + 'static,
        U::Info: Send,
        M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
        E: StdError + Send + Sync + 'static,
    {
        let ids = upgrade
            .protocol_info()
            .into_iter()
            .map(|id| id.as_ref().to_owned())
            .collect();
        // The mutex lets the connections share an upgrade that is not `Sync`.
        let upgrade = Mutex::new(upgrade);
        let apply = move |secured, role| {
            let upgrade = lock(&upgrade).clone();
            let ids: Vec<_> = upgrade.protocol_info().into_iter().collect();
            async move {
                let (id, socket) = select(secured, role, ids).await?;
                let muxer = match role {
                    Endpoint::Dialer => upgrade.upgrade_outbound(socket, id).await,
                    Endpoint::Listener => upgrade.upgrade_inbound(socket, id).await,
                };
                Ok(StreamMuxerBox::new(muxer.map_err(io::Error::other)?))
            }
            .boxed()
        };
        Self {
            ids,
            apply: Box::new(apply),
        }
    }
}

/// Takes the muxer that the handshake agreed on, or else negotiates one as `SwarmBuilder` does.
async fn select<S: AsyncRead + AsyncWrite + Unpin, I: AsRef<str> + Clone>(
    Secured { output, muxer, .. }: Secured<S>,
    role: Endpoint,
    mut ids: Vec<I>,
) -> Result<(I, MuxerSocket<S>), Error> {
    let negotiated = match (muxer, role) {
        (Some(index), _) => return Ok((ids.swap_remove(index), Either::Left(output))),
        (None, Endpoint::Dialer) => dialer_select_proto(output, ids, Version::V1Lazy).await,
        (None, Endpoint::Listener) => listener_select_proto(output, ids).await,
    };
    match negotiated {
        Ok((id, socket)) => Ok((id, Either::Right(socket))),
        // multistream-select reports a refusal and a hang-up alike.
        Err(NegotiationError::Failed) => Err(io::Error::other(
            "the peer hung up, or has none of this node's stream muxers",
        )
        .into()),
        Err(cause) => Err(io::Error::from(cause).into()),
    }
}
