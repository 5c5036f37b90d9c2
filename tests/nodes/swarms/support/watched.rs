//! Swarms that have the `Behaviour`.

use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, SwarmBuilder,
    dns::{self, ResolverConfig, ResolverOpts},
    identity::Keypair,
    ping,
    swarm::{ConnectionId, NetworkBehaviour, SwarmEvent},
    tcp, yamux,
};
use libp2p_noise_hfs::{Behaviour, Config, Security};

use super::{PATIENCE, bounded, causes, memory::Stack, node::listen};

#[derive(NetworkBehaviour)]
pub struct Watching {
    pub hfs: Behaviour,
    ping: ping::Behaviour,
}

pub type Watched = Swarm<Watching>;

pub fn on_tcp(config: &Config) -> Stack {
    config.transport(tcp::tokio::Transport::default(), yamux::Config::default())
}

/// It has no name server to ask, and knows `localhost` by itself.
pub fn with_dns<T>(inner: T) -> dns::tokio::Transport<T> {
    let no_servers = ResolverConfig::from_parts(None, vec![], vec![]);
    dns::tokio::Transport::custom(inner, no_servers, ResolverOpts::default())
}

/// A swarm on the transport that `make` gives, with QUIC beside it.
pub fn watched<S>(
    identity: &Keypair,
    config: Config<S>,
    make: impl FnOnce(&Config) -> Stack,
) -> Watched {
    let stack = config
        .bare_stack()
        .with_other_transport(|config| Ok(make(&config)));
    let (transport, hfs) = stack.with_quic().with_timeout(PATIENCE).build().unwrap();
    SwarmBuilder::with_existing_identity(identity.clone())
        .with_tokio()
        .with_other_transport(|_| transport)
        .unwrap()
        .with_behaviour(|_| Watching {
            hfs,
            ping: ping::Behaviour::default(),
        })
        .unwrap()
        .with_swarm_config(|config| config.with_idle_connection_timeout(PATIENCE))
        .with_connection_timeout(PATIENCE)
        .build()
}

pub fn watched_on_tcp<S>(
    identity: &Keypair,
    configure: impl FnOnce(Config) -> Config<S>,
) -> Watched {
    watched(identity, configure(Config::new(identity).unwrap()), on_tcp)
}

/// Listens and answers for the rest of the test. The address ends in the peer id.
pub async fn serve(
    mut swarm: Swarm<impl NetworkBehaviour<ToSwarm: Send> + Send>,
    address: &str,
) -> Multiaddr {
    let address = listen(&mut swarm, address)
        .await
        .with_p2p(*swarm.local_peer_id());
    tokio::spawn(swarm.for_each(|_| async {}));
    address.unwrap()
}

/// Dials and answers for the rest of the test.
pub fn visit(mut swarm: Swarm<impl NetworkBehaviour<ToSwarm: Send> + Send>, address: &Multiaddr) {
    swarm.dial(address.clone()).unwrap();
    tokio::spawn(swarm.for_each(|_| async {}));
}

/// The next connection, with what the behaviour says on `ConnectionEstablished`; or its failure.
pub async fn next_connection(
    swarm: &mut Watched,
) -> Result<(ConnectionId, Option<Security>), String> {
    bounded(async {
        loop {
            return match swarm.select_next_some().await {
                SwarmEvent::ConnectionEstablished {
                    connection_id: id, ..
                } => Ok((id, swarm.behaviour().hfs.security(id))),
                SwarmEvent::OutgoingConnectionError { error, .. } => Err(causes(&error)),
                SwarmEvent::IncomingConnectionError { error, .. } => Err(causes(&error)),
                _ => continue,
            };
        }
    })
    .await
}

/// The protocol of the next connection, if that is known.
pub async fn next_label(swarm: &mut Watched) -> Option<libp2p_noise_hfs::Protocol> {
    next_connection(swarm)
        .await
        .unwrap()
        .1
        .map(|security| security.protocol())
}
