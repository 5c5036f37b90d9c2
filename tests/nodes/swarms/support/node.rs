//! Swarms that ping, built as a user builds them.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use futures::{StreamExt, future::join};
use libp2p::{
    Multiaddr, PeerId, Swarm, SwarmBuilder,
    core::Endpoint,
    identity::Keypair,
    multiaddr::Protocol,
    noise, ping, relay,
    swarm::{NetworkBehaviour, SwarmEvent},
    tcp, yamux,
};
use libp2p_noise_hfs::{Config, Outcome};

use super::{PATIENCE, bounded, causes, ports::with_free_port};

pub const LOOPBACK: &str = "/ip4/127.0.0.1/tcp/0";

/// The handshakes that gave a connection.
#[derive(Clone, Default)]
pub struct Handshakes(Arc<Mutex<Vec<(Endpoint, &'static str)>>>);

impl Handshakes {
    pub fn config(&self, identity: &Keypair) -> Config {
        let log = self.0.clone();
        Config::new(identity).unwrap().with_observer(move |event| {
            if let Outcome::Established | Outcome::Downgraded(_) = event.outcome() {
                log.lock()
                    .unwrap()
                    .push((event.role(), event.protocol_id()));
            }
        })
    }

    pub fn all(&self) -> Vec<(Endpoint, &'static str)> {
        self.0.lock().unwrap().clone()
    }

    pub fn ids(&self) -> Vec<&'static str> {
        self.all().into_iter().map(|(_, id)| id).collect()
    }
}

/// A ping swarm on TCP and yamux, with whatever security upgrade `with_tcp` takes.
macro_rules! tcp_swarm {
    ($identity:expr, $security:expr) => {
        SwarmBuilder::with_existing_identity($identity)
            .with_tokio()
            .with_tcp(tcp::Config::default(), $security, yamux::Config::default)
            .unwrap()
            .with_behaviour(|_| ping::Behaviour::default())
            .unwrap()
            .with_swarm_config(|config| config)
            .with_connection_timeout(PATIENCE)
            .build()
    };
}
pub(crate) use tcp_swarm;

pub struct Node {
    pub swarm: Swarm<ping::Behaviour>,
    pub handshakes: Handshakes,
}

impl Node {
    pub fn new(configure: impl FnOnce(Config) -> Config) -> Self {
        Self::with_identity(Keypair::generate_ed25519(), configure)
    }

    pub fn with_identity(identity: Keypair, configure: impl FnOnce(Config) -> Config) -> Self {
        let handshakes = Handshakes::default();
        let config = configure(handshakes.config(&identity));
        Self {
            swarm: swarm_with(identity, config),
            handshakes,
        }
    }

    /// On libp2p-noise, which has no observer.
    pub fn stock(identity: Keypair) -> Self {
        let swarm = tcp_swarm!(identity, noise::Config::new);
        Self {
            swarm,
            handshakes: Handshakes::default(),
        }
    }

    pub fn id(&self) -> PeerId {
        *self.swarm.local_peer_id()
    }
}

fn swarm_with(identity: Keypair, config: Config) -> Swarm<ping::Behaviour> {
    tcp_swarm!(identity, |_: &_| Ok::<_, libp2p_noise_hfs::Error>(config))
}

pub async fn listen(swarm: &mut Swarm<impl NetworkBehaviour>, address: &str) -> Multiaddr {
    swarm
        .listen_on(with_free_port(address).parse().unwrap())
        .unwrap();
    loop {
        match bounded(swarm.next()).await {
            Some(SwarmEvent::NewListenAddr { address, .. }) => return address,
            Some(SwarmEvent::Behaviour(_)) => {}
            _ => panic!("cannot listen on {address}"),
        }
    }
}

pub fn socket_address(address: &Multiaddr) -> SocketAddr {
    match address.iter().collect::<Vec<_>>()[..] {
        [Protocol::Ip4(ip), Protocol::Tcp(port), ..] => (ip, port).into(),
        [Protocol::Ip6(ip), Protocol::Tcp(port), ..] => (ip, port).into(),
        _ => panic!("{address} is not TCP"),
    }
}

/// The peer that answered a ping, or why the connection failed.
pub type Pinged = Result<PeerId, String>;

pub async fn pinged(swarm: &mut Swarm<ping::Behaviour>) -> Pinged {
    bounded(async {
        loop {
            return match swarm.select_next_some().await {
                SwarmEvent::Behaviour(ping::Event { peer, result, .. }) => {
                    result.map(|_| peer).map_err(|error| causes(&error))
                }
                SwarmEvent::OutgoingConnectionError { error, .. } => Err(causes(&error)),
                SwarmEvent::IncomingConnectionError { error, .. } => Err(causes(&error)),
                SwarmEvent::ConnectionClosed { .. } => Err("the connection closed".into()),
                _ => continue,
            };
        }
    })
    .await
}

/// What the dialer saw, then the listener.
pub async fn dial(dialer: &mut Node, listener: &mut Node, address: Multiaddr) -> (Pinged, Pinged) {
    dialer.swarm.dial(address).unwrap();
    join(pinged(&mut dialer.swarm), pinged(&mut listener.swarm)).await
}

pub async fn connect(dialer: &mut Node, listener: &mut Node) -> (Pinged, Pinged) {
    let address = listen(&mut listener.swarm, LOOPBACK).await;
    dial(dialer, listener, address).await
}

pub async fn assert_connects(dialer: &mut Node, listener: &mut Node) {
    assert_eq!(
        connect(dialer, listener).await,
        (Ok(listener.id()), Ok(dialer.id()))
    );
}

/// Starts a relay on libp2p-noise, and returns its address with `/p2p-circuit`.
pub async fn start_relay() -> String {
    let mut relay = SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(
            tcp::Config::default(),
            noise::Config::new,
            yamux::Config::default,
        )
        .unwrap()
        .with_behaviour(|key| relay::Behaviour::new(key.public().to_peer_id(), Default::default()))
        .unwrap()
        .build();
    let address = listen(&mut relay, LOOPBACK).await;
    relay.add_external_address(address.clone());
    let circuit = format!("{address}/p2p/{}/p2p-circuit", relay.local_peer_id());
    tokio::spawn(relay.for_each(|_| async {}));
    circuit
}
