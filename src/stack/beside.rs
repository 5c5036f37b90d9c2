//! This crate's protocols and another one, as one security upgrade.

use std::{error::Error as StdError, io};

use futures::{
    AsyncRead, AsyncWrite, FutureExt, TryFutureExt,
    future::{BoxFuture, Either},
};

use super::{
    Config,
    libp2p::{
        PeerId, convert,
        core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo},
    },
};
use crate::{error::Error, protocol::CLASSICAL_ID, stream::Output};

/// The security upgrade that [`Config::beside`] makes.
#[derive(Clone, Debug)]
pub struct Beside<U> {
    config: Config,
    other: U,
}

impl Config {
    /// One security upgrade that offers the hybrid protocol, then `other`, then `/noise`. `other`
    /// is in practice TLS, which a peer without hybrid then gets in place of `/noise`.
    ///
    /// Under any [`Policy`](crate::Policy), `other` stands just before `/noise`, or last if that
    /// is not offered. A forced `/noise` is still refused as a downgrade. A connection over `other`
    /// meets only [`Rule::Any`](crate::Rule::Any), and no observer hears of it. For a change of
    /// the rules to close such a connection, the node needs [`Config::guard`].
    ///
    #[cfg_attr(not(doctest), doc = super::example!(include_str!("../doc_examples/beside.rs")))]
    #[must_use]
    pub fn beside<U: UpgradeInfo>(self, other: U) -> Beside<U> {
        Beside {
            config: self,
            other,
        }
    }
}

impl<U: UpgradeInfo> UpgradeInfo for Beside<U> {
    type Info = String;
    type InfoIter = std::vec::IntoIter<String>;

    fn protocol_info(&self) -> Self::InfoIter {
        let mut ids: Vec<String> = self.config.protocol_info().map(String::from).collect();
        let other_ids: Vec<String> = self
            .other
            .protocol_info()
            .into_iter()
            .map(|id| id.as_ref().to_owned())
            .filter(|id| !ids.contains(id))
            .collect();
        let classical_index = ids.iter().position(|id| id == CLASSICAL_ID);
        let index = classical_index.unwrap_or(ids.len());
        ids.splice(index..index, other_ids);
        ids.into_iter()
    }
}

type Upgraded<S> = Result<(PeerId, S), Error>;

impl<U: UpgradeInfo> Beside<U> {
    /// Runs `ours` or `theirs`, whichever has `id`.
    fn run<T, A, B, S, E>(
        self,
        socket: T,
        id: &str,
        ours: fn(Config, T, &'static str) -> A,
        theirs: fn(U, T, U::Info) -> B,
    ) -> BoxFuture<'static, Upgraded<Either<Output<T>, S>>>
    where
        A: Future<Output = Upgraded<Output<T>>> + Send + 'static,
        B: Future<Output = Result<(PeerId, S), E>> + Send + 'static,
        E: StdError + Send + Sync + 'static,
    {
        if let Some(id) = self.config.protocol_info().find(|own| *own == id) {
            let upgrade = ours(self.config, socket, id);
            return upgrade
                .map_ok(|(peer, output)| (peer, Either::Left(output)))
                .boxed();
        }
        let info = self
            .other
            .protocol_info()
            .into_iter()
            .find(|info| info.as_ref() == id);
        let Some(info) = info else {
            let error = io::Error::other(format!("the protocol id {id:?} is not offered"));
            return async { Err(error.into()) }.boxed();
        };
        let upgrade = theirs(self.other, socket, info);
        let admission = self.config.settings().admission().clone();
        async move {
            let (peer, output) = upgrade.await.map_err(Error::of_transport)?;
            admission.check_beside(convert(peer))?;
            Ok((peer, Either::Right(output)))
        }
        .boxed()
    }
}

impl<T, U, S> InboundConnectionUpgrade<T> for Beside<U>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    U: InboundConnectionUpgrade<T, Output = (PeerId, S), Future: Send + 'static>,
    U::Error: StdError + Send + Sync + 'static,
{
    type Output = (PeerId, Either<Output<T>, S>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<Self::Output, Error>>;

    fn upgrade_inbound(self, socket: T, id: String) -> Self::Future {
        self.run(socket, &id, Config::upgrade_inbound, U::upgrade_inbound)
    }
}

impl<T, U, S> OutboundConnectionUpgrade<T> for Beside<U>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    U: OutboundConnectionUpgrade<T, Output = (PeerId, S), Future: Send + 'static>,
    U::Error: StdError + Send + Sync + 'static,
{
    type Output = (PeerId, Either<Output<T>, S>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<Self::Output, Error>>;

    fn upgrade_outbound(self, socket: T, id: String) -> Self::Future {
        self.run(socket, &id, Config::upgrade_outbound, U::upgrade_outbound)
    }
}
