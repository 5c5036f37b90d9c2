//! Transports without a swarm, on in-memory sockets whose traffic is on record.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite, StreamExt, channel::mpsc, future::poll_fn};
use libp2p::{
    Multiaddr, PeerId, Transport,
    core::{
        Endpoint,
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{Boxed, DialOpts, ListenerId, MemoryTransport, PortUse, TransportEvent},
        upgrade::Version,
    },
    identity::Keypair,
    noise, yamux,
};
use libp2p_noise_hfs::{Config, Outcome};

use super::{bounded, causes, stripped::Stripped};

pub type Stack = Boxed<(PeerId, StreamMuxerBox)>;

/// For each connection, its flights: what it wrote between two reads.
#[derive(Clone, Default)]
pub struct Record(Arc<Mutex<Vec<Vec<Vec<u8>>>>>);

impl Record {
    pub fn length_of_flight(&self, connection: usize, flight: usize) -> usize {
        self.0.lock().unwrap()[connection][flight].len()
    }

    pub fn watch<T>(&self, socket: T) -> Recorded<T> {
        let mut connections = self.0.lock().unwrap();
        connections.push(Vec::new());
        Recorded {
            socket,
            record: self.clone(),
            place: connections.len() - 1,
            has_read: true,
        }
    }
}

pub struct Recorded<T> {
    socket: T,
    record: Record,
    place: usize,
    has_read: bool,
}

impl<T: AsyncRead + Unpin> AsyncRead for Recorded<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = ready!(Pin::new(&mut self.socket).poll_read(cx, buf));
        self.has_read = true;
        Poll::Ready(read)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Recorded<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.socket).poll_write(cx, buf))?;
        let begins_flight = std::mem::take(&mut self.has_read);
        let flights = &mut self.record.0.lock().unwrap()[self.place];
        match flights.last_mut() {
            Some(flight) if !begins_flight => flight.extend(&buf[..count]),
            _ => flights.push(buf[..count].into()),
        }
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_close(cx)
    }
}

/// The plain upgrade, or libp2p-noise, as `SwarmBuilder` stacks it.
macro_rules! upgraded {
    ($security:expr) => {
        MemoryTransport::default()
            .upgrade(Version::V1Lazy)
            .authenticate($security)
            .multiplex(yamux::Config::default())
            .boxed()
    };
}

pub fn stock(identity: &Keypair) -> Stack {
    upgraded!(noise::Config::new(identity).unwrap())
}

pub fn one_line(config: Config) -> Stack {
    upgraded!(config)
}

pub fn stripped(config: Config) -> Stack {
    upgraded!(Stripped(config))
}

pub fn transport(config: &Config) -> Stack {
    config.transport(MemoryTransport::default(), yamux::Config::default())
}

pub fn new_config() -> Config {
    Config::new(&Keypair::generate_ed25519()).unwrap()
}

/// The peer, or why the connection failed.
pub type Ended = Result<PeerId, String>;

/// Listens for the rest of the test. Returns the address, and how each connection ends.
pub async fn serve(mut stack: Stack) -> (Multiaddr, mpsc::UnboundedReceiver<Ended>) {
    stack
        .listen_on(ListenerId::next(), "/memory/0".parse().unwrap())
        .unwrap();
    let address = stack.select_next_some().await.into_new_address().unwrap();
    let (sender, ends) = mpsc::unbounded();
    tokio::spawn(stack.for_each_concurrent(None, move |event| {
        let sender = sender.clone();
        async move {
            if let TransportEvent::Incoming { upgrade, .. } = event {
                sender.unbounded_send(keep(upgrade.await)).ok();
            }
        }
    }));
    (address, ends)
}

/// Keeps a connection going, so that a lazy negotiation of its muxer can end.
fn keep(result: io::Result<(PeerId, StreamMuxerBox)>) -> Ended {
    let (peer, mut muxer) = result.map_err(|error| causes(&error))?;
    tokio::spawn(poll_fn(move |cx| muxer.poll_inbound_unpin(cx).map(drop)));
    Ok(peer)
}

pub async fn dial(stack: &mut Stack, address: Multiaddr) -> Ended {
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::Reuse,
    };
    keep(bounded(stack.dial(address, options).unwrap()).await)
}

pub struct Dialer {
    pub stack: Stack,
    record: Record,
    events: std::sync::mpsc::Receiver<Option<&'static str>>,
}

#[derive(Debug)]
pub struct Dialed {
    /// The id that ran, or the error.
    pub result: Result<&'static str, String>,
    /// The flights of each connection that the dial made.
    pub connections: Vec<Vec<Vec<u8>>>,
}

impl Dialed {
    /// After TCP's own, which a second connection pays again. No answer to C is waited for.
    pub fn round_trips(&self) -> usize {
        self.connections
            .iter()
            .map(|flights| flights.len() + 1)
            .sum::<usize>()
            - 2
    }
}

impl Dialer {
    pub fn new(config: Config) -> Self {
        let (record, (sender, events)) = (Record::default(), std::sync::mpsc::channel());
        let config = config.with_observer(move |event| {
            let is_established = matches!(event.outcome(), Outcome::Established);
            sender
                .send(is_established.then(|| event.protocol_id()))
                .ok();
        });
        let watcher = record.clone();
        let inner = MemoryTransport::default().map(move |socket, _| watcher.watch(socket));
        let stack = config.transport(inner, yamux::Config::default());
        Self {
            stack,
            record,
            events,
        }
    }

    /// Dials a new listener with `stack`, which is said to be `peer`.
    pub async fn dial(&mut self, stack: Stack, peer: Option<PeerId>) -> Dialed {
        let (mut address, _) = serve(stack).await;
        if let Some(peer) = peer {
            address = address.with_p2p(peer).unwrap();
        }
        self.dial_at(address).await
    }

    pub async fn dial_at(&mut self, address: Multiaddr) -> Dialed {
        // Earlier connections have gone on writing.
        let earlier = self.record.0.lock().unwrap().len();
        let ended = dial(&mut self.stack, address).await;
        let connections = self.record.0.lock().unwrap()[earlier..].to_vec();
        let [id] = self
            .events
            .try_iter()
            .collect::<Vec<_>>()
            .try_into()
            .expect("one event for a dial");
        Dialed {
            result: ended.map(|_| id.unwrap()),
            connections,
        }
    }
}
