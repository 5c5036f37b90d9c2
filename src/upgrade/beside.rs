//! This crate's protocols and another one, as one security upgrade.

use std::{error::Error as StdError, io};

use futures::{
    AsyncRead, AsyncWrite, FutureExt, TryFutureExt,
    future::{BoxFuture, Either},
};

use super::{
    Config,
    version::{
        PeerId, convert,
        core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo},
    },
};
use crate::{
    config::{AccessControl, Change, IsUpgrade, Policy, Settings},
    error::Error,
    layers::Access,
    noise::CLASSICAL_ID,
    security::SecuredBy,
    stream::Output,
};

/// The security upgrade that [`Config::beside`] makes.
#[derive(Clone, Debug)]
pub struct Beside<U> {
    config: Config,
    other: U,
}

impl<S> Config<S> {
    /// Combines this upgrade with another one, usually TLS. The result offers the hybrid protocol,
    /// then `other`, then `/noise`, so a peer without hybrid gets `other` if it supports that.
    ///
    /// `other` always comes just before `/noise`, and [`Policy::RequireHybrid`] offers neither of
    /// them. A downgrade to `/noise` is still detected. A connection over `other` satisfies only
    /// the rule `any`, and is not reported to observers. A node with rules calls this method inside
    /// its stack's `with_other_transport`.
    ///
    /// # Panics
    ///
    /// If `assume_noise_only` was called, since `other` contradicts it.
    #[must_use]
    #[track_caller]
    pub fn beside<U: UpgradeInfo>(self, other: U) -> Beside<U>
    where
        S: IsUpgrade,
    {
        let mut settings = Settings::clone(self.settings());
        Access::on_change(&mut settings, Change::OtherProtocol);
        let config = Config::from_settings(settings.into());
        Beside { config, other }
    }
}

impl<U: UpgradeInfo> UpgradeInfo for Beside<U> {
    type Info = String;
    type InfoIter = std::vec::IntoIter<String>;

    fn protocol_info(&self) -> Self::InfoIter {
        let mut ids: Vec<String> = self.config.protocol_info().map(String::from).collect();
        let other_ids: Vec<String> = self
            .other_ids()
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
    fn other_ids(&self) -> impl Iterator<Item = U::Info> {
        let is_offered = self.config.settings().policy != Policy::RequireHybrid;
        self.other
            .protocol_info()
            .into_iter()
            .filter(move |_| is_offered)
    }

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
        let info = self.other_ids().find(|info| info.as_ref() == id);
        let Some(info) = info else {
            let error = io::Error::other(format!("the protocol id {id:?} is not offered"));
            return async { Err(error.into()) }.boxed();
        };
        let upgrade = theirs(self.other, socket, info);
        let settings = self.config.settings().clone();
        async move {
            let (peer, output) = upgrade.await.map_err(Error::of_transport)?;
            // A stack checks again. Failing here lets a resolver inside it try its next record.
            Access::check(&settings, convert(peer), SecuredBy::OtherProtocol)?;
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
