//! Transports in memory, for the runs with more connections than there are sockets.

use std::time::Duration;

use futures::{AsyncRead, AsyncWrite};
use libp2p::{
    PeerId, Swarm, Transport,
    core::{
        muxing::StreamMuxerBox,
        transport::{Boxed, MemoryTransport},
        upgrade::Version,
    },
    identity::Keypair,
    noise,
    swarm::{self, NetworkBehaviour},
    yamux,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers};

pub type Stack = Boxed<(PeerId, StreamMuxerBox)>;

#[derive(Clone, Copy, PartialEq)]
pub enum SetUp {
    Stock,
    Transport,
    Upgrade,
}

pub fn stack<T>(set_up: SetUp, identity: &Keypair, config: &Config, inner: T) -> Stack
where
    T: Transport<Error: Send + Sync, Dial: Send, ListenerUpgrade: Send> + Send + Unpin + 'static,
    T::Output: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let muxer = yamux::Config::default();
    match set_up {
        SetUp::Stock => (inner.upgrade(Version::V1Lazy))
            .authenticate(noise::Config::new(identity).unwrap())
            .multiplex(muxer)
            .boxed(),
        SetUp::Transport => config.transport(inner, muxer),
        SetUp::Upgrade => (inner.upgrade(Version::V1Lazy))
            .authenticate(config.clone())
            .multiplex(muxer)
            .boxed(),
    }
}

/// A node on the memory transport, in a stack with these rules.
pub fn with_rules(set_up: SetUp, identity: &Keypair, rules: KnownPeers) -> (Stack, Behaviour) {
    let config = Config::new(identity).unwrap().with_known_peers(rules);
    let memory = |config| Ok(stack(set_up, identity, &config, MemoryTransport::default()));
    let builder = config.bare_stack().with_other_transport(memory);
    builder
        .with_timeout(Duration::from_secs(300))
        .build()
        .unwrap()
}

pub fn swarm<B: NetworkBehaviour>(stack: Stack, behaviour: B, identity: &Keypair) -> Swarm<B> {
    let config = swarm::Config::with_tokio_executor();
    let config = config.with_idle_connection_timeout(Duration::from_secs(300));
    Swarm::new(stack, behaviour, identity.public().to_peer_id(), config)
}
