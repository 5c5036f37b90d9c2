//! A byte transport with this crate's security and a muxer on top.

use std::{
    error::Error as StdError,
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite, FutureExt, future::BoxFuture};

use super::{
    Config, Connection,
    address::{self, map_event, peer_in},
    guarded_muxer::GuardedMuxer,
    muxer_upgrade::{MuxerSocket, MuxerUpgrade},
    version::{
        PeerId, convert, convert_back,
        core::{
            ConnectedPoint, Endpoint, Multiaddr, StreamMuxer, Transport,
            muxing::StreamMuxerBox,
            transport::{Boxed, DialOpts, ListenerId, PortUse, TransportError, TransportEvent},
            upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
        },
    },
};
use crate::{
    config::{IsUpgrade, Settings},
    error::Error,
    lock::lock,
    rules::admission::HybridDemand,
    stack::{
        hints::{Hints, Likely},
        negotiation::{Agreed, Negotiation, Plan, Prediction},
    },
    upgrade::Secured,
};

impl<S> Config<S> {
    /// Secures the connections of the byte transport `inner`, and puts `muxer` on them. Needs the
    /// feature `swarm`, or on libp2p 0.56 `swarm-0_56`.
    ///
    /// Unlike an upgrade, a transport knows which peer it is dialing. That has these effects:
    ///
    /// - If it can predict the protocol, it sends the first handshake message together with its
    ///   proposal, which saves a round trip. The prediction comes from the policy, the peer's rule,
    ///   the last connection to that peer, or what other new peers have used. If it is wrong, the
    ///   transport dials again, so the negotiated protocol is the same either way.
    /// - A dial that reaches a different peer from the one in its address fails with
    ///   [`Error::WrongPeer`]. In the dialer's role, that happens before this node reveals its
    ///   identity.
    /// - The muxer is agreed inside the handshake, if the peer supports that.
    ///
    /// The transport has no timeout, but a stack or `SwarmBuilder` adds one. Call
    /// [`io::Error::get_ref`] on its errors to get an [`Error`]. A node with rules calls this
    /// method inside [`with_other_transport`](super::StackBuilder::with_other_transport).
    pub fn transport<T, U, M, E>(&self, inner: T, muxer: U) -> Boxed<(PeerId, StreamMuxerBox)>
    where
        S: IsUpgrade,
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
        let secure = Secure {
            settings: self.settings().clone(),
            hints: self.settings().hints.clone(),
            inner: Mutex::new(inner),
            muxer_upgrade: MuxerUpgrade::new(muxer),
        };
        SecureTransport(Arc::new(secure)).boxed()
    }
}

/// Shared with the dials, which may need the byte transport a second time.
struct SecureTransport<T: Transport>(Arc<Secure<T>>);

struct Secure<T: Transport> {
    settings: Arc<Settings>,
    hints: Arc<Mutex<Hints>>,
    inner: Mutex<T>,
    muxer_upgrade: MuxerUpgrade<T::Output>,
}

impl<T> Secure<T>
where
    T: Transport<Error: Send + Sync + 'static>,
    T::Output: AsyncRead + AsyncWrite + Unpin,
{
    async fn outbound(
        self: Arc<Self>,
        dial: T::Dial,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Connection, Error> {
        let socket = dial.await.map_err(Error::of_transport)?;
        let peer = peer_in(&address).map(convert);
        let point = address::outbound(address, options);
        let secured = match options.role {
            Endpoint::Dialer => self.propose(socket, peer, &point).await?,
            Endpoint::Listener => self.answer(socket, peer).await?,
        };
        self.establish(secured, options.role, point).await
    }

    async fn inbound(
        self: Arc<Self>,
        accept: T::ListenerUpgrade,
        point: ConnectedPoint,
    ) -> Result<Connection, Error> {
        let socket = accept.await.map_err(Error::of_transport)?;
        let secured = self.answer(socket, None).await?;
        self.establish(secured, Endpoint::Listener, point).await
    }

    async fn answer(
        &self,
        socket: T::Output,
        peer: Option<libp2p_identity::PeerId>,
    ) -> Result<Secured<T::Output>, Error> {
        let negotiation =
            Negotiation::of_listener(self.settings.clone(), peer, &self.muxer_upgrade.ids);
        let (id, secured) = negotiation.answer(socket).await?;
        let mut hints = lock(&self.hints);
        let key = hints.key(secured.peer);
        // The peer's order picked this id. This node's own dial may end on another, so the id
        // replaces an earlier hint only if it is this node's first choice.
        if hints.is_new_peer(key) || self.settings.offered_ids().first() == Some(&id) {
            hints.expect(key, Likely::Id(id));
        }
        Ok(secured)
    }

    async fn propose(
        &self,
        socket: T::Output,
        peer: Option<libp2p_identity::PeerId>,
        point: &ConnectedPoint,
    ) -> Result<Secured<T::Output>, Error> {
        let settings = &self.settings;
        let demand = match peer {
            Some(peer) => settings.admission().hybrid_demand(peer),
            None => HybridDemand::None,
        };
        let (plan, key, is_new_peer) = {
            let hints = lock(&self.hints);
            let key = match peer {
                Some(peer) => hints.key(peer),
                None => hints.key(point.get_remote_address()),
            };
            // A direct dial after a relayed connection may be a hole punch, which works only once.
            let can_dial_again = point.is_relayed() || !hints.was_relayed(key);
            let likely = hints.likely(key);
            let plan = Plan::choose(settings.offered_ids(), demand, likely, can_dial_again);
            let is_new_peer = demand == HybridDemand::None && hints.is_new_peer(key);
            (plan, key, is_new_peer)
        };
        let negotiation =
            Negotiation::of_dialer(settings.clone(), plan.ids, peer, &self.muxer_upgrade.ids);
        let (id, secured) = match plan.prediction {
            None => negotiation.ask(socket).await?,
            Some(index) => match negotiation.propose_optimistically(socket, index).await? {
                Prediction::Right(agreed) => agreed,
                Prediction::Wrong(wrong) => {
                    lock(&self.hints).expect(key, Likely::MustAsk);
                    // Boxed, since it is rare and would make every dial's future larger.
                    let correcting =
                        Box::pin(self.correct(&negotiation, wrong.next_prediction, point));
                    correcting.await.map_err(|error| wrong.explain(error))?
                }
            },
        };
        let mut hints = lock(&self.hints);
        for key in [key, hints.key(secured.peer)] {
            hints.expect(key, Likely::Id(id));
        }
        if is_new_peer {
            hints.count_first_contact(id);
        }
        Ok(secured)
    }

    /// Dials again after a wrong prediction. Another node may answer at the same address this time,
    /// so `next_prediction` can be wrong too. The third connection then negotiates normally.
    async fn correct(
        &self,
        negotiation: &Negotiation,
        next_prediction: Option<usize>,
        point: &ConnectedPoint,
    ) -> Result<Agreed<T::Output>, Error> {
        if let Some(index) = next_prediction {
            let socket = self.dial_again(point).await?;
            if let Prediction::Right(agreed) =
                negotiation.propose_optimistically(socket, index).await?
            {
                return Ok(agreed);
            }
        }
        negotiation.ask(self.dial_again(point).await?).await
    }

    /// Dials from the same port as before if it can, because identify assumes that the port which
    /// the peer observes is the one that the swarm asked for.
    async fn dial_again(&self, point: &ConnectedPoint) -> io::Result<T::Output> {
        let address = point.get_remote_address();
        let reuses_port = matches!(
            point,
            ConnectedPoint::Dialer {
                port_use: PortUse::Reuse,
                ..
            }
        );
        // Some systems fail this while they still remember the first connection.
        if reuses_port && let Ok(socket) = self.connect(address, PortUse::Reuse).await {
            return Ok(socket);
        }
        self.connect(address, PortUse::New).await
    }

    async fn connect(&self, address: &Multiaddr, port_use: PortUse) -> io::Result<T::Output> {
        let role = Endpoint::Dialer;
        let dial = lock(&self.inner).dial(address.clone(), DialOpts { role, port_use });
        let dial = dial.map_err(io::Error::other)?;
        dial.await.map_err(io::Error::other)
    }

    async fn establish(
        &self,
        secured: Secured<T::Output>,
        role: Endpoint,
        point: ConnectedPoint,
    ) -> Result<Connection, Error> {
        let peer = secured.peer;
        lock(&self.hints).set_relayed(&peer, point.is_relayed());
        let permit = secured.output.handle.permit().clone();
        let mut muxer = (self.muxer_upgrade.apply)(secured, role).await?;
        if self.settings.access.is_noise_only {
            // There is no stack to guard the streams.
            muxer = StreamMuxerBox::new(GuardedMuxer::new(muxer, permit));
        }
        Ok((convert_back(peer), muxer))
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
        lock(&self.0.inner)
            .listen_on(id, address)
            .map_err(|error| error.map(Error::of_transport))
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        lock(&self.0.inner).remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<Error>> {
        let dial = lock(&self.0.inner).dial(address.clone(), options);
        let dial = dial.map_err(|error| error.map(Error::of_transport))?;
        Ok(self.0.clone().outbound(dial, address, options).boxed())
    }

    fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, Error>> {
        let event = std::task::ready!(Pin::new(&mut *lock(&self.0.inner)).poll(cx));
        Poll::Ready(map_event(event, |upgrade, point| {
            self.0.clone().inbound(upgrade, point).boxed()
        }))
    }
}
