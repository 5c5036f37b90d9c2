//! A swarm in the background, built by `SwarmBuilder` with default timeouts.

use std::{collections::HashMap, num::NonZeroU8, time::Duration};

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use libp2p::{
    Multiaddr, PeerId, Swarm, SwarmBuilder,
    identity::Keypair,
    noise,
    swarm::{
        self, ConnectionId, NetworkBehaviour, SwarmEvent,
        behaviour::toggle::Toggle,
        dial_opts::{DialOpts, PeerCondition},
    },
    tcp, websocket, yamux,
};
use tokio::{task::JoinSet, time::sleep};

use crate::{Behaviour, Config, echo::Echo};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    Libp2p,
    /// With a limit on pending handshakes, or the default one.
    Stack(Option<usize>),
}

#[derive(NetworkBehaviour)]
struct Parts {
    security: Toggle<Behaviour>,
    echo: Echo,
}

async fn new_swarm(build: Build) -> Swarm<Parts> {
    let identity = Keypair::generate_ed25519();
    let builder = SwarmBuilder::with_existing_identity(identity.clone()).with_tokio();
    let parts = |security: Option<Behaviour>| Parts {
        security: security.into(),
        echo: Echo::default(),
    };
    let stay_open = |config: swarm::Config| config.with_idle_connection_timeout(Duration::MAX);
    let Build::Stack(limit) = build else {
        let tcp = tcp::Config::default();
        let builder = builder.with_tcp(tcp, noise::Config::new, yamux::Config::default);
        let builder = builder.unwrap().with_quic().with_dns().unwrap();
        let builder = builder.with_websocket(noise::Config::new, yamux::Config::default);
        let builder = builder.await.unwrap().with_behaviour(|_| parts(None));
        return builder.unwrap().with_swarm_config(stay_open).build();
    };

    let stack = Config::new(&identity).unwrap().stack().with_quic();
    let mut stack = stack.with_websocket(websocket::tls::Config::client());
    if let Some(limit) = limit {
        stack = stack.with_max_pending_inbound(limit);
    }
    let (transport, security) = stack.build().unwrap();
    let builder = builder.with_other_transport(|_| transport).unwrap();
    let builder = builder.with_behaviour(|_| parts(Some(security)));
    builder.unwrap().with_swarm_config(stay_open).build()
}

#[derive(Clone, Copy)]
pub struct Connection {
    peer: PeerId,
    id: ConnectionId,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub closed: usize,
    /// Of those, the ones that ended without an error.
    pub closed_cleanly: usize,
    /// Inbound handshakes that were begun, and then dropped for another.
    pub displaced: usize,
}

struct State {
    swarm: Swarm<Parts>,
    listening: Option<oneshot::Sender<Multiaddr>>,
    dials: HashMap<ConnectionId, oneshot::Sender<Connection>>,
    counts: Counts,
    stall: Option<Duration>,
}

type Command = Box<dyn FnOnce(&mut State) + Send>;

impl State {
    async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        loop {
            tokio::select! {
                Some(command) = commands.next() => command(&mut self),
                event = self.swarm.select_next_some() => self.note(event),
            }
            if let Some(time) = self.stall.take() {
                sleep(time).await;
            }
        }
    }

    fn note(&mut self, event: SwarmEvent<PartsEvent>) {
        match event {
            SwarmEvent::NewListenAddr { address, .. } => {
                let address = address.with_p2p(*self.swarm.local_peer_id()).unwrap();
                self.listening.take().unwrap().send(address).unwrap();
            }
            SwarmEvent::ConnectionEstablished {
                peer_id: peer,
                connection_id: id,
                ..
            } => {
                if let Some(dial) = self.dials.remove(&id) {
                    dial.send(Connection { peer, id }).ok();
                }
            }
            SwarmEvent::OutgoingConnectionError { connection_id, .. } => {
                self.dials.remove(&connection_id);
            }
            SwarmEvent::IncomingConnectionError { error, .. } => {
                let is_displaced = format!("{error:?}").contains("was dropped");
                self.counts.displaced += usize::from(is_displaced);
            }
            SwarmEvent::ConnectionClosed { cause, .. } => {
                self.counts.closed += 1;
                self.counts.closed_cleanly += usize::from(cause.is_none());
            }
            _ => {}
        }
    }
}

/// The swarm ends when this is dropped.
pub struct Node {
    commands: mpsc::UnboundedSender<Command>,
    _task: JoinSet<()>,
}

impl Node {
    pub async fn start(build: Build) -> Self {
        let state = State {
            swarm: new_swarm(build).await,
            listening: None,
            dials: HashMap::new(),
            counts: Counts::default(),
            stall: None,
        };
        let (commands, received) = mpsc::unbounded();
        let mut task = JoinSet::new();
        task.spawn(state.run(received));
        Self {
            commands,
            _task: task,
        }
    }

    fn send(&self, command: impl FnOnce(&mut State) + Send + 'static) {
        self.commands.unbounded_send(Box::new(command)).unwrap();
    }

    /// `None` if `command` drops the sender.
    async fn ask<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut State, oneshot::Sender<T>) + Send + 'static,
    ) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.send(|state| command(state, sender));
        answer.await.ok()
    }

    pub async fn listen(&self, route: &'static str) -> Multiaddr {
        let listening = self.ask(|state, sender| {
            state.swarm.listen_on(route.parse().unwrap()).unwrap();
            state.listening = Some(sender);
        });
        listening.await.unwrap()
    }

    /// Tries `concurrency` of the `addresses` at a time. They end in one peer id.
    pub async fn dial_any(&self, addresses: Vec<Multiaddr>, concurrency: u8) -> Option<Connection> {
        let peer = DialOpts::from(addresses[0].clone()).get_peer_id().unwrap();
        let options = DialOpts::peer_id(peer)
            .condition(PeerCondition::Always)
            .override_dial_concurrency_factor(NonZeroU8::new(concurrency).unwrap())
            .addresses(addresses)
            .build();
        self.ask(|state, sender| {
            state.dials.insert(options.connection_id(), sender);
            state.swarm.dial(options).unwrap();
        })
        .await
    }

    pub async fn dial(&self, address: &Multiaddr) -> Option<Connection> {
        self.dial_any(vec![address.clone()], 1).await
    }

    /// Whether a request on a new stream is answered.
    pub async fn request(&self, Connection { peer, id }: Connection) -> bool {
        let answered = self.ask(move |state, sender| {
            state.swarm.behaviour_mut().echo.request(peer, id, sender);
        });
        answered.await.is_some()
    }

    pub fn close(&self, connection: Connection) {
        self.send(move |state| {
            state.swarm.close_connection(connection.id);
        });
    }

    /// Connects, makes one request, and closes. A dialer may think that it is connected although
    /// the listener has dropped it, so only the answer counts.
    pub async fn visit(&self, address: &Multiaddr) -> bool {
        let Some(connection) = self.dial(address).await else {
            return false;
        };
        let is_answered = self.request(connection).await;
        self.close(connection);
        is_answered
    }

    /// Does not poll the swarm for this long.
    pub fn stall(&self, time: Duration) {
        self.send(move |state| state.stall = Some(time));
    }

    pub async fn counts(&self) -> Counts {
        let counts = self.ask(|state, sender| sender.send(state.counts).unwrap());
        counts.await.unwrap()
    }
}
