//! A swarm that runs in the background, and keeps a record of what it saw.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    task::Poll,
};

use futures::{StreamExt, future::poll_fn, task::AtomicWaker};
use libp2p::{
    Multiaddr, PeerId, StreamProtocol, Swarm, dcutr, identify,
    identity::Keypair,
    kad::{self, store::MemoryStore},
    relay,
    swarm::{
        self, ConnectionId, NetworkBehaviour, SwarmEvent,
        behaviour::toggle::Toggle,
        dial_opts::{DialOpts, PeerCondition},
    },
};
use libp2p_noise_hfs::{KnownPeers, MlDsaKey, Rule, Security, WithRules};

use super::{
    Layout, PATIENCE, RELAY, Secure, Stack, Stall, TCP, causes, keep_alive, until, with_free_port,
};
use crate::{Behaviour, Config, Event, StackBuilder, edit};

/// What a node is started from.
#[derive(Clone)]
pub struct Who {
    pub identity: Keypair,
    /// Without `rules`.
    pub config: Config,
    pub rules: KnownPeers,
    /// What its identify says, so that a test knows whom a connection really reached.
    pub name: &'static str,
    pub finds_peers: bool,
    pub is_relay: bool,
    pub stall: Stall,
}

impl Who {
    pub fn new() -> Self {
        Self::with_identity(Keypair::generate_ed25519())
    }

    pub fn with_identity(identity: Keypair) -> Self {
        Self {
            config: Config::new(&identity).unwrap(),
            identity,
            rules: KnownPeers::new(),
            name: "",
            finds_peers: false,
            is_relay: false,
            stall: Stall::default(),
        }
    }

    /// A new peer with an ML-DSA key, and the rule that pins it.
    pub fn pinned() -> (Self, Rule) {
        Self::new().with_new_key()
    }

    pub fn with_new_key(self) -> (Self, Rule) {
        let key = MlDsaKey::generate().unwrap();
        let rule = Rule::MlDsa(vec![key.fingerprint()]);
        (self.with(|config| config.with_ml_dsa_key(key)), rule)
    }

    /// Has the same identity key, and no ML-DSA key.
    pub fn twin(&self) -> Self {
        Self::with_identity(self.identity.clone())
    }

    pub fn with(
        self,
        change: impl FnOnce(libp2p_noise_hfs::Config) -> libp2p_noise_hfs::Config,
    ) -> Self {
        let config = edit(self.config, change);
        Self { config, ..self }
    }

    pub fn ruling(self, peer: &Who, rule: &Rule) -> Self {
        (self.rules).insert(peer.id().to_string().parse().unwrap(), rule.clone());
        self
    }

    pub fn id(&self) -> PeerId {
        self.identity.public().to_peer_id()
    }

    pub fn config_with_rules(&self) -> Config<WithRules> {
        edit(self.config.clone(), |config| {
            config.with_known_peers(self.rules.clone())
        })
    }

    /// No timeout ends a connection before a test gives up.
    pub fn bare_stack(&self) -> StackBuilder {
        self.config_with_rules()
            .bare_stack()
            .with_timeout(2 * PATIENCE)
    }

    /// Starts on a stack of this one transport.
    pub fn start_with(&self, make: impl FnOnce(Config) -> Stack) -> Node {
        self.start_on(|circuits| {
            let stack = self
                .bare_stack()
                .with_other_transport(|config| Ok(make(config)));
            let stack = stack.with_other_transport(|_| Ok(keep_alive(circuits)));
            stack.build().unwrap()
        })
    }

    pub fn start(&self, layout: Layout) -> Node {
        self.start_on(|circuits| layout.build(self, circuits))
    }

    pub fn start_on(
        &self,
        stack: impl FnOnce(relay::client::Transport) -> (Stack, Behaviour),
    ) -> Node {
        let id = self.id();
        let (circuits, client) = relay::client::new(id);
        let about = identify::Config::new("/test".into(), self.identity.public());
        let kademlia = self.finds_peers.then(|| {
            let settings = kad::Config::new(StreamProtocol::new("/test/kad"));
            let mut kademlia = kad::Behaviour::with_config(id, MemoryStore::new(id), settings);
            kademlia.set_mode(Some(kad::Mode::Server));
            kademlia
        });
        let relay = self
            .is_relay
            .then(|| relay::Behaviour::new(id, unlimited()));
        let (transport, hfs) = stack(circuits);
        let parts = Parts {
            hfs,
            client,
            identify: identify::Behaviour::new(about.with_agent_version(self.name.into())),
            dcutr: self.finds_peers.then(|| dcutr::Behaviour::new(id)).into(),
            kademlia: kademlia.into(),
            relay: relay.into(),
        };
        let settings =
            swarm::Config::with_tokio_executor().with_idle_connection_timeout(2 * PATIENCE);
        Node::run(Swarm::new(transport, parts, id, settings))
    }

    /// Starts, and listens on `route`. The address ends in the peer id.
    pub async fn serve(&self, secure: Secure, route: &str) -> (Node, Multiaddr) {
        let node = self.start(Layout::ALL.securing(secure));
        let address = node.listen(route).await;
        (node, address)
    }
}

fn unlimited() -> relay::Config {
    relay::Config {
        max_reservations_per_peer: 64,
        max_circuits: 4096,
        max_circuits_per_peer: 4096,
        max_circuit_bytes: 1 << 30,
        reservation_rate_limiters: Vec::new(),
        circuit_src_rate_limiters: Vec::new(),
        ..Default::default()
    }
}

/// A relay without rules, and its address on TCP.
pub async fn start_relay() -> (Node, Multiaddr) {
    let who = Who {
        is_relay: true,
        ..Who::new()
    };
    let (relay, address) = who.serve(Secure::BesideTls, TCP).await;
    relay.with(|swarm, _| swarm.add_external_address(address.clone()));
    (relay, address)
}

#[derive(NetworkBehaviour)]
pub struct Parts {
    pub hfs: Behaviour,
    client: relay::client::Behaviour,
    identify: identify::Behaviour,
    dcutr: Toggle<dcutr::Behaviour>,
    pub kademlia: Toggle<kad::Behaviour<MemoryStore>>,
    relay: Toggle<relay::Behaviour>,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub peer: PeerId,
    pub address: Multiaddr,
    /// As of `ConnectionEstablished`.
    pub security: Option<Security>,
    /// The `name` of the node at the other end, once identify has told.
    pub reached: Option<String>,
    pub is_open: bool,
}

impl Connection {
    pub fn is_pinned(&self) -> bool {
        self.security.is_some_and(|security| security.is_pinned())
    }

    pub fn is_quic(&self) -> bool {
        self.address.to_string().contains("quic")
    }
}

pub type Ended = Result<Connection, String>;

#[derive(Default)]
pub struct Seen {
    pub ends: HashMap<ConnectionId, Ended>,
    pub inbound: Vec<ConnectionId>,
    pub failed_dials: Vec<String>,
    pub closing: Vec<ConnectionId>,
    pub refused: VecDeque<(PeerId, String)>,
    pub rule_changes: usize,
    pub candidates: Vec<Multiaddr>,
    pub punched: Vec<Result<ConnectionId, String>>,
    listening: Vec<Multiaddr>,
    relays: Vec<Node>,
    /// While it is set, connections end without the swarm hearing of them.
    pub is_late: bool,
}

impl Seen {
    pub fn open(&self) -> impl Iterator<Item = &Connection> {
        self.ends.values().flatten().filter(|it| it.is_open)
    }

    fn note(&mut self, swarm: &mut Swarm<Parts>, event: SwarmEvent<PartsEvent>) {
        match event {
            SwarmEvent::NewListenAddr { address, .. } => self.listening.push(address),
            SwarmEvent::IncomingConnection { connection_id, .. } => {
                self.inbound.push(connection_id)
            }
            SwarmEvent::ConnectionEstablished {
                peer_id,
                connection_id,
                endpoint,
                ..
            } => {
                let connection = Connection {
                    peer: peer_id,
                    address: endpoint.get_remote_address().clone(),
                    security: swarm.behaviour().hfs.security(connection_id),
                    reached: None,
                    is_open: true,
                };
                self.ends.insert(connection_id, Ok(connection));
            }
            SwarmEvent::ConnectionClosed { connection_id, .. } => {
                self.connection(connection_id).is_open = false;
            }
            SwarmEvent::OutgoingConnectionError {
                connection_id,
                error,
                ..
            } => {
                self.failed_dials.push(causes(&error));
                self.ends.insert(connection_id, Err(causes(&error)));
            }
            SwarmEvent::IncomingConnectionError {
                connection_id,
                error,
                ..
            } => {
                self.ends.insert(connection_id, Err(causes(&error)));
            }
            SwarmEvent::Behaviour(PartsEvent::Hfs(Event::Closing { connection, .. })) => {
                self.closing.push(connection);
            }
            SwarmEvent::Behaviour(PartsEvent::Hfs(Event::Refused { peer, error, .. })) => {
                self.refused.push_back((peer, error.to_string()));
            }
            SwarmEvent::Behaviour(PartsEvent::Hfs(Event::RulesChanged { .. })) => {
                self.rule_changes += 1;
            }
            SwarmEvent::NewExternalAddrCandidate { address } => self.candidates.push(address),
            SwarmEvent::Behaviour(PartsEvent::Dcutr(event)) => {
                self.punched
                    .push(event.result.map_err(|error| causes(&error)));
            }
            SwarmEvent::Behaviour(PartsEvent::Identify(identify::Event::Received {
                connection_id,
                peer_id,
                info,
            })) => {
                self.connection(connection_id).reached = Some(info.agent_version);
                if let Some(kademlia) = swarm.behaviour_mut().kademlia.as_mut() {
                    for address in info.listen_addrs {
                        kademlia.add_address(&peer_id, address);
                    }
                }
            }
            _ => {}
        }
    }

    fn connection(&mut self, id: ConnectionId) -> &mut Connection {
        self.ends.get_mut(&id).unwrap().as_mut().unwrap()
    }
}

/// The swarm ends when this is dropped.
pub struct Node {
    state: Arc<Mutex<(Swarm<Parts>, Seen)>>,
    waker: Arc<AtomicWaker>,
}

impl Node {
    fn run(swarm: Swarm<Parts>) -> Self {
        let state = Arc::new(Mutex::new((swarm, Seen::default())));
        let shared = Arc::downgrade(&state);
        let waker = Arc::new(AtomicWaker::new());
        let node = Self {
            state,
            waker: waker.clone(),
        };
        tokio::spawn(poll_fn(move |cx| {
            waker.register(cx.waker());
            let Some(state) = shared.upgrade() else {
                return Poll::Ready(());
            };
            let (swarm, seen) = &mut *state.lock().unwrap();
            while !seen.is_late
                && let Poll::Ready(Some(event)) = swarm.poll_next_unpin(cx)
            {
                seen.note(swarm, event);
            }
            Poll::Pending
        }));
        node
    }

    pub fn with<R>(&self, act: impl FnOnce(&mut Swarm<Parts>, &mut Seen) -> R) -> R {
        let (swarm, seen) = &mut *self.state.lock().unwrap();
        self.waker.wake();
        act(swarm, seen)
    }

    /// Unlike `with`, does not wake the swarm.
    pub fn seen<R>(&self, look: impl FnOnce(&Seen) -> R) -> R {
        look(&self.state.lock().unwrap().1)
    }

    pub async fn listen(&self, route: &str) -> Multiaddr {
        if route != RELAY {
            return self.listen_on(route).await;
        }
        let (relay, address) = Box::pin(start_relay()).await;
        self.with(|_, seen| seen.relays.push(relay));
        self.listen_on(&format!("{address}/p2p-circuit")).await
    }

    async fn listen_on(&self, address: &str) -> Multiaddr {
        let (id, place) = self.with(|swarm, seen| {
            swarm
                .listen_on(with_free_port(address).parse().unwrap())
                .unwrap();
            (*swarm.local_peer_id(), seen.listening.len())
        });
        let address = until(address, || {
            self.seen(|seen| seen.listening.get(place).cloned())
        });
        address.await.with_p2p(id).unwrap()
    }

    pub fn dial_with(&self, options: DialOpts) -> ConnectionId {
        let id = options.connection_id();
        self.with(|swarm, seen| {
            if let Err(error) = swarm.dial(options) {
                seen.ends.insert(id, Err(causes(&error)));
            }
        });
        id
    }

    /// One dial with all the `addresses`, which name one peer.
    pub fn dial(&self, addresses: &[&Multiaddr]) -> ConnectionId {
        let single = DialOpts::unknown_peer_id().address(addresses[0].clone());
        let single = single.allocate_new_port().build();
        self.dial_with(match single.get_peer_id() {
            Some(peer) => DialOpts::peer_id(peer)
                .condition(PeerCondition::Always)
                .addresses(addresses.iter().copied().cloned().collect())
                .allocate_new_port()
                .build(),
            None => single,
        })
    }

    pub async fn end_of(&self, id: ConnectionId) -> Ended {
        until("the end of a dial", || {
            self.seen(|seen| seen.ends.get(&id).cloned())
        })
        .await
    }

    /// Waits until the dial has connected and identify has told whom it reached.
    pub async fn identified(&self, id: ConnectionId) {
        self.end_of(id).await.unwrap();
        until("identify", || {
            self.seen(|seen| seen.ends[&id].as_ref().unwrap().reached.clone())
        })
        .await;
    }

    pub async fn connect(&self, addresses: &[&Multiaddr]) -> Ended {
        self.end_of(self.dial(addresses)).await
    }

    /// How this node ends the connection that `visitor` makes to `address`.
    pub async fn visited_by(&self, visitor: &Node, address: &Multiaddr) -> Ended {
        let place = self.seen(|seen| seen.inbound.len());
        visitor.dial(&[address]);
        let id = until("a visit", || {
            self.seen(|seen| seen.inbound.get(place).copied())
        });
        self.end_of(id.await).await
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.waker.wake();
    }
}

#[track_caller]
pub fn assert_refused(ended: Ended, cause: &str) {
    let error = ended.unwrap_err();
    assert!(
        error.contains("refused by its rule") && error.contains(cause),
        "{error}"
    );
}
