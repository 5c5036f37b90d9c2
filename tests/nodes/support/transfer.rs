//! Revokes a peer in the middle of a transfer, between two swarms that are built as a program likes.

use std::{
    convert::Infallible,
    io,
    task::{Context, Poll},
};

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, channel::mpsc};
use libp2p::{
    Multiaddr, PeerId, Stream, StreamProtocol, Swarm,
    core::{Endpoint, transport::PortUse, upgrade::ReadyUpgrade},
    swarm::{
        self, ConnectionDenied, ConnectionHandler, ConnectionHandlerEvent, ConnectionId, FromSwarm,
        NetworkBehaviour, SubstreamProtocol, SwarmEvent, ToSwarm, handler::ConnectionEvent,
    },
};
use libp2p_noise_hfs::{Rule, Security};
use tokio::{task::JoinHandle, time::timeout};

use super::{PATIENCE, Stack, Who, causes, until, with_free_port};
use crate::{Behaviour, Event};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/test/transfer");
/// Each of these streams is left in another state.
const STREAMS: usize = 3;
const CHUNK: usize = 20_000;

/// Hands out bare streams, as libp2p-stream does for one version of libp2p. The dialer opens them.
#[derive(Clone)]
struct Streams {
    to_open: usize,
    opened: mpsc::UnboundedSender<Stream>,
}

impl ConnectionHandler for Streams {
    type FromBehaviour = Infallible;
    type ToBehaviour = Infallible;
    type InboundProtocol = ReadyUpgrade<StreamProtocol>;
    type OutboundProtocol = ReadyUpgrade<StreamProtocol>;
    type InboundOpenInfo = ();
    type OutboundOpenInfo = ();

    fn listen_protocol(&self) -> SubstreamProtocol<Self::InboundProtocol> {
        SubstreamProtocol::new(ReadyUpgrade::new(PROTOCOL), ()).with_timeout(PATIENCE)
    }

    fn poll(
        &mut self,
        _: &mut Context<'_>,
    ) -> Poll<ConnectionHandlerEvent<Self::OutboundProtocol, (), Infallible>> {
        if self.to_open == 0 {
            return Poll::Pending;
        }
        self.to_open -= 1;
        let protocol = self.listen_protocol();
        Poll::Ready(ConnectionHandlerEvent::OutboundSubstreamRequest { protocol })
    }

    fn on_behaviour_event(&mut self, _: Infallible) {}

    fn on_connection_event(
        &mut self,
        event: ConnectionEvent<'_, Self::InboundProtocol, Self::OutboundProtocol>,
    ) {
        let stream = match event {
            ConnectionEvent::FullyNegotiatedInbound(negotiated) => negotiated.protocol,
            ConnectionEvent::FullyNegotiatedOutbound(negotiated) => negotiated.protocol,
            _ => return,
        };
        self.opened.unbounded_send(stream).ok();
    }
}

impl NetworkBehaviour for Streams {
    type ConnectionHandler = Self;
    type ToSwarm = Infallible;

    fn handle_established_inbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: &Multiaddr,
    ) -> Result<Self, ConnectionDenied> {
        Ok(self.clone())
    }

    fn handle_established_outbound_connection(
        &mut self,
        _: ConnectionId,
        _: PeerId,
        _: &Multiaddr,
        _: Endpoint,
        _: PortUse,
    ) -> Result<Self, ConnectionDenied> {
        let opened = self.opened.clone();
        Ok(Self {
            to_open: STREAMS,
            opened,
        })
    }

    fn on_swarm_event(&mut self, _: FromSwarm<'_>) {}

    fn on_connection_handler_event(&mut self, _: PeerId, _: ConnectionId, _: Infallible) {}

    fn poll(&mut self, _: &mut Context<'_>) -> Poll<ToSwarm<Infallible, Infallible>> {
        Poll::Pending
    }
}

#[derive(NetworkBehaviour)]
struct Program {
    security: Behaviour,
    streams: Streams,
}

fn new_swarm(
    who: &Who,
    (transport, security): (Stack, Behaviour),
) -> (Swarm<Program>, mpsc::UnboundedReceiver<Stream>) {
    let (opened, streams) = mpsc::unbounded();
    let program = Program {
        security,
        streams: Streams { to_open: 0, opened },
    };
    let settings = swarm::Config::with_tokio_executor().with_idle_connection_timeout(2 * PATIENCE);
    (Swarm::new(transport, program, who.id(), settings), streams)
}

async fn assert_denied<T>(task: JoinHandle<io::Result<T>>) {
    let ended = timeout(PATIENCE, task)
        .await
        .expect("the task was not woken");
    let error = ended.unwrap().err().expect("the stream went on");
    assert!(causes(&error).contains("`deny`"), "{error:?}");
}

/// `node` listens on `route`, and `peer` dials it at `rename` of that address. The peer sends a
/// little and then falls silent, and is revoked. Returns how the connection was secured.
pub async fn revoke_in_a_transfer(
    (node, stack): (&Who, (Stack, Behaviour)),
    (peer, peers_stack): (&Who, (Stack, Behaviour)),
    route: &str,
    rename: fn(&Multiaddr) -> Multiaddr,
) -> Option<Security> {
    let (mut swarm, mut accepted) = new_swarm(node, stack);
    swarm
        .listen_on(with_free_port(route).parse().unwrap())
        .unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        panic!("cannot listen on {route}");
    };
    let (events, mut seen) = mpsc::unbounded();
    tokio::spawn(swarm.map(Ok).forward(events));

    let (mut dialer, opened) = new_swarm(peer, peers_stack);
    dialer
        .dial(rename(&address.with_p2p(node.id()).unwrap()))
        .unwrap();
    tokio::spawn(dialer.for_each(|_| async {}));
    let sending = opened.take(STREAMS).then(|mut stream| async {
        stream.write_all(&[1; CHUNK]).await.unwrap();
        stream.flush().await.unwrap();
        stream
    });
    let _held_open: Vec<_> = timeout(PATIENCE, sending.collect()).await.unwrap();

    let mut next = async |length| {
        let mut stream = timeout(PATIENCE, accepted.next()).await.unwrap().unwrap();
        stream.read_exact(&mut vec![0; length]).await.unwrap();
        stream
    };
    let mut drained = next(CHUNK).await;
    let mut unread = next(1).await;
    let mut congested = next(CHUNK).await;

    // Each task says when it has to wait, which is how it is when the rule changes.
    let (waits, mut waiting) = mpsc::unbounded();
    let reading = tokio::spawn(tell_of_waits(waits.clone(), async move {
        drained.read(&mut [0]).await
    }));
    waiting.next().await;
    let writing = tokio::spawn(tell_of_waits(waits, async move {
        congested.write_all(&vec![0; 64 << 20]).await
    }));
    waiting.next().await;

    node.clone().ruling(peer, &Rule::Deny);
    assert_denied(reading).await;
    assert_denied(writing).await;
    assert_denied(tokio::spawn(async move { unread.read(&mut [0]).await })).await;

    let mut label = None;
    let mut closings = 0;
    until("a closing and its event", || {
        while let Ok(event) = seen.try_recv() {
            match event {
                SwarmEvent::Behaviour(ProgramEvent::Security(Event::Established {
                    security,
                    ..
                })) => label = security,
                SwarmEvent::Behaviour(ProgramEvent::Security(Event::Closing { .. }))
                | SwarmEvent::ConnectionClosed { .. } => closings += 1,
                _ => {}
            }
        }
        (closings == 2).then_some(())
    })
    .await;
    label
}

async fn tell_of_waits<T>(waits: mpsc::UnboundedSender<()>, task: impl Future<Output = T>) -> T {
    let mut task = std::pin::pin!(task);
    std::future::poll_fn(|cx| {
        let progress = task.as_mut().poll(cx);
        waits.unbounded_send(()).ok();
        progress
    })
    .await
}
