//! A byte transport with this crate's security and a muxer on top.

use std::{
    error::Error as StdError,
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite, FutureExt, future::BoxFuture};

use super::{
    Config,
    guard::{Guard, map_event, peer_in},
    libp2p::{
        PeerId, carry, carry_back,
        core::{
            ConnectedPoint, Endpoint, Multiaddr, StreamMuxer, Transport,
            muxing::StreamMuxerBox,
            transport::{Boxed, DialOpts, ListenerId, PortUse, TransportError, TransportEvent},
            upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
        },
    },
    muxing::{MuxerSocket, Muxing},
};
use crate::{
    error::Error,
    negotiation::{Agreed, Negotiation, Plan},
    peers::Rule,
    settings::Settings,
    upgrade::Terms,
};

impl Config {
    /// Secures the connections of the byte transport `inner`, and puts `muxer` on them. Needs the
    /// feature `swarm`, or on libp2p 0.56 `swarm-0_56`.
    ///
    /// Unlike an upgrade, a transport sees whom it dials:
    ///
    /// - It sends the first handshake message without asking, if the peer has a rule that needs
    ///   hybrid or was met before, or if nearly all recent strangers were classical. That saves a
    ///   round trip. After a wrong guess it dials once more, so the outcome is always the same.
    /// - A dial that reaches another peer than its `/p2p/…` fails with [`Error::WrongPeer`],
    ///   before this node shows its identity.
    /// - The muxer is agreed inside the handshake, with peers that can do that.
    /// - [`Config::behaviour`] can tell how its connections are secured.
    ///
    /// It has no timer; `SwarmBuilder` adds one. Its errors have an [`Error`]
    /// [inside](io::Error::get_ref).
    ///
    /// ```
    #[doc = super::imports!()]
    /// use libp2p::{SwarmBuilder, identity::Keypair, tcp, yamux};
    ///
    /// let identity = Keypair::generate_ed25519();
    /// let config = Config::new(&identity)?;
    /// let swarm = SwarmBuilder::with_existing_identity(identity)
    ///     .with_tokio()
    ///     .with_other_transport(|_| {
    ///         config.transport(tcp::tokio::Transport::default(), yamux::Config::default())
    ///     })?
    ///     .with_behaviour(|_| config.behaviour())?
    ///     .build();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn transport<T, U, M, E>(&self, inner: T, muxer: U) -> Boxed<(PeerId, StreamMuxerBox)>
    where
        T: Transport<Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>
            + Send
            + Unpin
            + 'static,
        T::Output: AsyncRead + AsyncWrite + Send + Unpin + 'static,
        U: InboundConnectionUpgrade<MuxerSocket<T::Output>, Output = M, Error = E, Future: Send>,
        U: OutboundConnectionUpgrade<MuxerSocket<T::Output>, Output = M, Error = E, Future: Send>,
        U: Clone + Send + 'static,
        U::Info: Send,
        M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
        E: StdError + Send + Sync + 'static,
    {
        let secure = SecureTransport {
            settings: self.settings().clone(),
            inner: Arc::new(Mutex::new(inner)),
            muxing: Arc::new(Muxing::new(muxer)),
        };
        Guard::new(self.settings(), secure).boxed()
    }
}

type Connection = (PeerId, StreamMuxerBox);

struct SecureTransport<T: Transport> {
    settings: Arc<Settings>,
    /// Shared with the dials, which may need it a second time.
    inner: Arc<Mutex<T>>,
    muxing: Arc<Muxing<T::Output>>,
}

impl<T: Transport> Clone for SecureTransport<T> {
    fn clone(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            inner: self.inner.clone(),
            muxing: self.muxing.clone(),
        }
    }
}

impl<T> SecureTransport<T>
where
    T: Transport<Error: Send + Sync + 'static>,
    T::Output: AsyncRead + AsyncWrite + Unpin,
{
    fn inner(&self) -> MutexGuard<'_, T> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn negotiation(
        &self,
        ids: Vec<&'static str>,
        peer: Option<libp2p_identity::PeerId>,
    ) -> Negotiation {
        let (settings, muxers) = (self.settings.clone(), self.muxing.ids.clone());
        Negotiation {
            settings,
            terms: Terms { ids, peer, muxers },
        }
    }

    async fn outbound(
        self,
        dial: T::Dial,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Connection, Error> {
        let socket = dial.await.map_err(io::Error::other)?;
        let peer = peer_in(&address).map(carry);
        let point = ConnectedPoint::Dialer {
            address,
            role_override: options.role,
            port_use: options.port_use,
        };
        let agreed = match options.role {
            Endpoint::Dialer => self.propose(socket, peer, &point).await?,
            Endpoint::Listener => {
                let negotiation = self.negotiation(self.settings.offered_ids(), peer);
                negotiation.answer(socket).await?
            }
        };
        self.establish(agreed, options.role, point).await
    }

    async fn inbound(
        self,
        accept: T::ListenerUpgrade,
        point: ConnectedPoint,
    ) -> Result<Connection, Error> {
        let socket = accept.await.map_err(io::Error::other)?;
        let negotiation = self.negotiation(self.settings.offered_ids(), None);
        let agreed = negotiation.answer(socket).await?;
        self.establish(agreed, Endpoint::Listener, point).await
    }

    async fn propose(
        &self,
        socket: T::Output,
        peer: Option<libp2p_identity::PeerId>,
        point: &ConnectedPoint,
    ) -> Result<Agreed<T::Output>, Error> {
        let rule = peer.map_or(Rule::Any, |peer| self.settings.known_peers.rule(&peer));
        let (plan, is_stranger) = {
            let (hints, peer) = (self.settings.hints(), peer.as_ref());
            // A punched hole is open just once. Its dialer's only sign is the relay before it.
            let can_dial_again = point.is_relayed() || !hints.was_relayed(peer);
            let offered = self.settings.offered_ids();
            let plan = Plan::new(offered, &rule, hints.likely_id(peer), can_dial_again);
            (plan, rule == Rule::Any && hints.is_stranger(peer))
        };
        let negotiation = self.negotiation(plan.ids, peer);
        let agreed = match plan.guess {
            None => negotiation.ask(socket).await?,
            Some(place) => match negotiation.guess(socket, place).await? {
                Some(agreed) => agreed,
                None => negotiation.ask(self.dial_again(point).await?).await?,
            },
        };
        if is_stranger {
            self.settings.hints().count_stranger(agreed.0);
        }
        Ok(agreed)
    }

    async fn dial_again(&self, point: &ConnectedPoint) -> io::Result<T::Output> {
        // The first connection's pair of ports is not free yet.
        let options = DialOpts {
            role: Endpoint::Dialer,
            port_use: PortUse::New,
        };
        let dial = self
            .inner()
            .dial(point.get_remote_address().clone(), options);
        dial.map_err(io::Error::other)?
            .await
            .map_err(io::Error::other)
    }

    async fn establish(
        &self,
        (id, secured): Agreed<T::Output>,
        role: Endpoint,
        point: ConnectedPoint,
    ) -> Result<Connection, Error> {
        let peer = secured.peer;
        self.settings.hints().learn(&peer, id, point.is_relayed());
        let muxer = (self.muxing.apply)(secured, role).await?;
        Ok((carry_back(peer), muxer))
    }
}

impl<T> Transport for SecureTransport<T>
where
    T: Transport<Error: Send + Sync, Dial: Send, ListenerUpgrade: Send> + Send + Unpin + 'static,
    T::Output: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    type Output = Connection;
    type Error = Error;
    type ListenerUpgrade = BoxFuture<'static, Result<Connection, Error>>;
    type Dial = Self::ListenerUpgrade;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<Error>> {
        self.inner()
            .listen_on(id, address)
            .map_err(|error| error.map(Error::of_transport))
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.inner().remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<Error>> {
        let dial = self.inner().dial(address.clone(), options);
        let dial = dial.map_err(|error| error.map(Error::of_transport))?;
        Ok(self.clone().outbound(dial, address, options).boxed())
    }

    fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, Error>> {
        let event = std::task::ready!(Pin::new(&mut *self.inner()).poll(cx));
        Poll::Ready(map_event(event, |upgrade, point| {
            (*self).clone().inbound(upgrade, point).boxed()
        }))
    }
}
