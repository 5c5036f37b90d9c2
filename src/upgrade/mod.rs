//! libp2p's upgrade traits.

mod driver;

use std::pin::Pin;

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::{
    Endpoint, UpgradeInfo,
    upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
};
use libp2p_identity::PeerId;

#[cfg(feature = "_swarm")]
pub(crate) use self::driver::Secured;
pub(crate) use self::driver::{Handshake, Terms};
use crate::{
    config::{Config, IsUpgrade},
    crypto::{Entropy, SystemEntropy},
    error::Error,
    security::Negotiated,
    stream::Output,
};

impl<S: IsUpgrade> UpgradeInfo for Config<S> {
    type Info = &'static str;
    type InfoIter = std::vec::IntoIter<&'static str>;

    fn protocol_info(&self) -> Self::InfoIter {
        self.settings.offered_ids().into_iter()
    }
}

impl<S: IsUpgrade, T> InboundConnectionUpgrade<T> for Config<S>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Error>> + Send>>;

    fn upgrade_inbound(self, socket: T, id: &'static str) -> Self::Future {
        Box::pin(upgrade(self, socket, Endpoint::Listener, id, SystemEntropy))
    }
}

impl<S: IsUpgrade, T> OutboundConnectionUpgrade<T> for Config<S>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Error>> + Send>>;

    fn upgrade_outbound(self, socket: T, id: &'static str) -> Self::Future {
        Box::pin(upgrade(self, socket, Endpoint::Dialer, id, SystemEntropy))
    }
}

pub(crate) fn upgrade<T: AsyncRead + AsyncWrite + Unpin>(
    config: Config<impl IsUpgrade>,
    socket: T,
    role: Endpoint,
    id: &'static str,
    entropy: impl Entropy,
) -> impl Future<Output = Result<(PeerId, Output<T>), Error>> {
    // Outside the future, so that one which is dropped before its first poll is reported too.
    let is_offered = config.settings.offered_ids().contains(&id);
    let terms = Terms::of(&config.settings);
    let mut handshake = Handshake::start(config.settings, Negotiated::new(role, id), terms);
    async move {
        let result = match role {
            _ if !is_offered => Err(Error::NotOffered { id }),
            Endpoint::Dialer => handshake.dial(socket, entropy).await,
            Endpoint::Listener => handshake.listen(socket, entropy).await,
        };
        let secured = handshake.finish(result)?;
        Ok((secured.peer, secured.output))
    }
}
