//! Real swarms.

use futures::{AsyncRead, AsyncWrite, StreamExt};
use libp2p::{
    PeerId, Swarm, Transport,
    connection_limits::{Behaviour, ConnectionLimits},
    core::{muxing::StreamMuxerBox, transport::Boxed, upgrade::Version},
    identity::Keypair,
    noise,
    swarm::{self, SwarmEvent},
    tcp, tls, yamux,
};
use libp2p_noise_hfs::{Config, MlDsaKey};

use super::bounded;

pub const LOOPBACK: &str = "/ip4/127.0.0.1/tcp/0";

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Any transport under the security upgrade.
pub type Bytes = Boxed<Box<dyn Duplex>>;
pub type Secured = Boxed<(PeerId, StreamMuxerBox)>;

pub fn tcp() -> tcp::tokio::Transport {
    tcp::tokio::Transport::default()
}

pub fn erase(stream: impl Duplex + 'static) -> Box<dyn Duplex> {
    Box::new(stream)
}

pub fn plain() -> Bytes {
    tcp().map(|stream, _| erase(stream)).boxed()
}

macro_rules! secured {
    ($bytes:expr, $security:expr) => {
        $bytes
            .upgrade(Version::V1)
            .authenticate($security)
            .multiplex(yamux::Config::default())
            .boxed()
    };
}

pub struct Node {
    pub swarm: Swarm<Behaviour>,
}

/// A node that listens and answers for the rest of the test.
pub struct Served {
    pub address: String,
    pub id: PeerId,
}

impl Served {
    pub fn with_id(&self) -> String {
        format!("{}/p2p/{}", self.address, self.id)
    }

    /// An address of this node that the probe skips.
    pub fn relayed(&self) -> String {
        format!(
            "{}/p2p/{}/p2p-circuit/p2p/{}",
            self.address,
            PeerId::random(),
            self.id
        )
    }
}

impl Node {
    pub fn hybrid() -> Self {
        Self::new(|config| config)
    }

    pub fn keyed(seed: u8) -> Self {
        Self::new(|config| config.with_ml_dsa_key(key(seed)))
    }

    pub fn new(configure: impl FnOnce(Config) -> Config) -> Self {
        Self::over(plain(), &Keypair::generate_ed25519(), configure)
    }

    pub fn over(bytes: Bytes, me: &Keypair, configure: impl FnOnce(Config) -> Config) -> Self {
        Self::on(secured!(bytes, configure(Config::new(me).unwrap())), me)
    }

    /// On `Config::transport`, which sees the whole negotiation.
    pub fn on_transport(configure: impl FnOnce(Config) -> Config) -> Self {
        let me = Keypair::generate_ed25519();
        let config = configure(Config::new(&me).unwrap());
        Self::on(config.transport(tcp(), yamux::Config::default()), &me)
    }

    /// On libp2p-noise.
    pub fn stock() -> Self {
        let me = Keypair::generate_ed25519();
        Self::on(secured!(plain(), noise::Config::new(&me).unwrap()), &me)
    }

    /// On libp2p-tls alone.
    pub fn tls() -> Self {
        let me = Keypair::generate_ed25519();
        Self::on(secured!(plain(), tls::Config::new(&me).unwrap()), &me)
    }

    fn on(transport: Secured, me: &Keypair) -> Self {
        let behaviour = Behaviour::new(ConnectionLimits::default());
        let config = swarm::Config::with_tokio_executor();
        let swarm = Swarm::new(transport, behaviour, me.public().to_peer_id(), config);
        Self { swarm }
    }

    pub async fn listen(&mut self, address: &str) -> String {
        self.swarm.listen_on(address.parse().unwrap()).unwrap();
        match bounded(self.swarm.next()).await {
            Some(SwarmEvent::NewListenAddr { address, .. }) => address.to_string(),
            other => panic!("cannot listen on {address}: {other:?}"),
        }
    }

    pub async fn serve(self) -> Served {
        self.serve_at(LOOPBACK).await
    }

    pub async fn serve_at(mut self, address: &str) -> Served {
        let address = self.listen(address).await;
        let id = *self.swarm.local_peer_id();
        tokio::spawn(self.swarm.for_each(|_| async {}));
        Served { address, id }
    }
}

pub fn key(seed: u8) -> MlDsaKey {
    MlDsaKey::from_seed(&[seed; 32]).unwrap()
}
