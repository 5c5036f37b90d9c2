//! Swarms on loopback TCP with yamux.

use std::time::Duration;

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use libp2p::{
    Multiaddr, PeerId, Stream, StreamProtocol, SwarmBuilder, identity::Keypair, noise,
    swarm::SwarmEvent, tcp, tls, yamux,
};
use libp2p_noise_hfs::Config;
use libp2p_stream::Behaviour;
use tokio::{runtime::Builder, time::timeout};

use crate::{
    common::arm::{STOCK, TLS, our_config},
    interleave::arm_of,
    stacks::{self, Stack},
};

pub type Swarm = libp2p::Swarm<Behaviour>;

const PATIENCE: Duration = Duration::from_secs(300);
pub const PROTOCOL: StreamProtocol = StreamProtocol::new("/bench");

macro_rules! finish {
    ($builder:expr) => {
        $builder
            .unwrap()
            .with_behaviour(|_| Behaviour::new())
            .unwrap()
            .with_swarm_config(|config| config.with_idle_connection_timeout(PATIENCE))
            .build()
    };
}

/// With the arm's upgrade, as `with_tcp` takes it.
pub fn swarm(name: &'static str) -> Swarm {
    let builder = SwarmBuilder::with_new_identity().with_tokio();
    let tcp = tcp::Config::default();
    let ours = |id: &Keypair| Ok::<_, libp2p_noise_hfs::Error>(our_config(arm_of(name), id));
    match name {
        STOCK => finish!(builder.with_tcp(tcp, noise::Config::new, yamux::Config::default)),
        TLS => finish!(builder.with_tcp(tcp, tls::Config::new, yamux::Config::default)),
        _ => finish!(builder.with_tcp(tcp, ours, yamux::Config::default)),
    }
}

/// With `Config::transport`.
pub fn transport_swarm(configure: impl FnOnce(Config) -> Config) -> Swarm {
    finish!(
        SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_other_transport(|id| {
                let config = configure(Config::new(id).unwrap());
                config.transport(tcp::tokio::Transport::default(), yamux::Config::default())
            })
    )
}

pub fn swarm_on(transport: Stack, identity: &Keypair) -> Swarm {
    stacks::swarm(transport, Behaviour::new(), identity)
}

pub async fn listen(swarm: &mut Swarm) -> Multiaddr {
    listen_on(swarm, "/ip4/127.0.0.1/tcp/0").await
}

pub async fn listen_on(swarm: &mut Swarm, address: &str) -> Multiaddr {
    swarm.listen_on(address.parse().unwrap()).unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        panic!("cannot listen on loopback");
    };
    address.with_p2p(*swarm.local_peer_id()).unwrap()
}

pub async fn established(swarm: &mut Swarm) -> PeerId {
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::ConnectionEstablished { peer_id, .. } => return peer_id,
            SwarmEvent::OutgoingConnectionError { error, .. } => panic!("{error}"),
            _ => {}
        }
    }
}

/// Runs the swarm from now on, and opens a stream to `peer`.
pub async fn open_stream(swarm: Swarm, peer: PeerId) -> Stream {
    let mut control = swarm.behaviour().new_control();
    tokio::spawn(swarm.for_each(|_| async {}));
    control.open_stream(peer, PROTOCOL).await.unwrap()
}

/// Runs the swarm from now on, and gives the streams that peers open.
pub fn serve(swarm: Swarm) -> libp2p_stream::IncomingStreams {
    let incoming = swarm.behaviour().new_control().accept(PROTOCOL).unwrap();
    tokio::spawn(swarm.for_each(|_| async {}));
    incoming
}

/// Sends `buffer`, and fills it with the answer.
pub async fn ask(stream: &mut Stream, buffer: &mut [u8]) {
    stream.write_all(buffer).await.unwrap();
    stream.flush().await.unwrap();
    stream.read_exact(buffer).await.unwrap();
}

pub async fn answer(stream: &mut Stream, buffer: &mut [u8]) {
    stream.read_exact(buffer).await.unwrap();
    stream.write_all(buffer).await.unwrap();
    stream.flush().await.unwrap();
}

/// A runtime for each run, so that no task of an earlier arm takes time from this one.
pub fn alone<T>(run: impl Future<Output = T>) -> T {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let bounded = async { timeout(PATIENCE, run).await };
    runtime.block_on(bounded).expect("the swarms stalled")
}
