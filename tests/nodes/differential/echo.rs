//! A request and response protocol with a fallback. A client offers `/echo/2` and then `/echo/1`, and
//! a server has only the second.

use std::{
    collections::VecDeque,
    convert::Infallible,
    io,
    task::{Context, Poll},
};

use futures::{AsyncReadExt, AsyncWriteExt, channel::oneshot};
use libp2p::{
    Multiaddr, PeerId, Stream, StreamProtocol,
    core::{
        Endpoint,
        transport::PortUse,
        upgrade::{ReadyUpgrade, SelectUpgrade},
    },
    swarm::{
        ConnectionDenied, ConnectionHandler, ConnectionHandlerEvent, ConnectionId, FromSwarm,
        NetworkBehaviour, NotifyHandler, SubstreamProtocol, ToSwarm, handler::ConnectionEvent,
    },
};

const NEW: StreamProtocol = StreamProtocol::new("/echo/2");
const OLD: StreamProtocol = StreamProtocol::new("/echo/1");
const MESSAGE: [u8; 256] = [7; 256];

/// Gets a message if the request was answered, and is dropped otherwise.
pub type Answered = oneshot::Sender<()>;

#[derive(Default)]
pub struct Echo {
    requests: VecDeque<ToSwarm<Infallible, Answered>>,
}

impl Echo {
    pub fn request(&mut self, peer_id: PeerId, connection: ConnectionId, answered: Answered) {
        self.requests.push_back(ToSwarm::NotifyHandler {
            peer_id,
            handler: NotifyHandler::One(connection),
            event: answered,
        });
    }
}

impl NetworkBehaviour for Echo {
    type ConnectionHandler = Handler;
    type ToSwarm = Infallible;

    fn handle_established_inbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: &Multiaddr,
    ) -> Result<Handler, ConnectionDenied> {
        Ok(Handler::default())
    }

    fn handle_established_outbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: Endpoint,
        _: PortUse,
    ) -> Result<Handler, ConnectionDenied> {
        Ok(Handler::default())
    }

    fn on_swarm_event(&mut self, _: FromSwarm<'_>) {}

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, _: Infallible) {}

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<ToSwarm<Infallible, Answered>> {
        self.requests.pop_front().map_or(Poll::Pending, Poll::Ready)
    }
}

#[derive(Default)]
pub struct Handler {
    requests: VecDeque<Answered>,
}

type Offer = SelectUpgrade<ReadyUpgrade<StreamProtocol>, ReadyUpgrade<StreamProtocol>>;

impl ConnectionHandler for Handler {
    type FromBehaviour = Answered;
    type ToBehaviour = Infallible;
    type InboundProtocol = ReadyUpgrade<StreamProtocol>;
    type OutboundProtocol = Offer;
    type InboundOpenInfo = ();
    type OutboundOpenInfo = Answered;

    fn listen_protocol(&self) -> SubstreamProtocol<Self::InboundProtocol> {
        SubstreamProtocol::new(ReadyUpgrade::new(OLD), ())
    }

    fn poll(
        &mut self,
        _: &mut Context<'_>,
    ) -> Poll<ConnectionHandlerEvent<Offer, Answered, Infallible>> {
        let Some(answered) = self.requests.pop_front() else {
            return Poll::Pending;
        };
        let offer = SelectUpgrade::new(ReadyUpgrade::new(NEW), ReadyUpgrade::new(OLD));
        let protocol = SubstreamProtocol::new(offer, answered);
        Poll::Ready(ConnectionHandlerEvent::OutboundSubstreamRequest { protocol })
    }

    fn on_behaviour_event(&mut self, answered: Answered) {
        self.requests.push_back(answered);
    }

    fn on_connection_event(
        &mut self,
        event: ConnectionEvent<'_, Self::InboundProtocol, Offer, (), Answered>,
    ) {
        match event {
            ConnectionEvent::FullyNegotiatedInbound(inbound) => {
                tokio::spawn(answer(inbound.protocol));
            }
            ConnectionEvent::FullyNegotiatedOutbound(outbound) => {
                tokio::spawn(ask(outbound.protocol.into_inner(), outbound.info));
            }
            _ => {}
        }
    }
}

async fn ask(mut stream: Stream, answered: Answered) -> io::Result<()> {
    stream.write_all(&MESSAGE).await?;
    stream.close().await?;
    let mut response = Vec::new();
    stream.read_to_end(&mut response).await?;
    if response == MESSAGE {
        answered.send(()).ok();
    }
    Ok(())
}

async fn answer(mut stream: Stream) -> io::Result<()> {
    let mut request = Vec::new();
    stream.read_to_end(&mut request).await?;
    stream.write_all(&request).await?;
    stream.close().await
}
