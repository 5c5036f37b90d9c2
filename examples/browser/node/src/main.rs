//! The native node that the page dials. It answers pings and echoes streams, on loopback.

use std::{env, error::Error};

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, io};
use libp2p::{
    PeerId, Stream, StreamProtocol, SwarmBuilder, Transport,
    core::{muxing::StreamMuxerBox, transport::Boxed, upgrade::Version},
    identity::Keypair,
    noise, ping,
    swarm::{NetworkBehaviour, SwarmEvent},
    tcp, yamux,
};
use libp2p_noise_hfs::{Config, HandshakeEvent, MlDsaKey};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: node hybrid|co-signed|classical";
const ECHO: StreamProtocol = StreamProtocol::new("/example/echo/1.0.0");

#[derive(NetworkBehaviour, Default)]
struct Behaviour {
    ping: ping::Behaviour,
    streams: libp2p_stream::Behaviour,
}

fn new_transport(mode: &str, identity: &Keypair) -> Result<Boxed<(PeerId, StreamMuxerBox)>> {
    let websocket = libp2p_websocket::Config::new(tcp::tokio::Transport::default());
    let config = Config::new(identity)?.with_observer(print_handshake);
    let muxer = yamux::Config::default();
    match mode {
        "hybrid" => Ok(config.transport(websocket, muxer)),
        "co-signed" => {
            let key = MlDsaKey::generate()?;
            println!("Fingerprint: {}", key.fingerprint());
            Ok(config.with_ml_dsa_key(key).transport(websocket, muxer))
        }
        // A node without this crate.
        "classical" => Ok(websocket
            .upgrade(Version::V1Lazy)
            .authenticate(noise::Config::new(identity)?)
            .multiplex(muxer)
            .boxed()),
        _ => Err(USAGE.into()),
    }
}

fn print_handshake(event: &HandshakeEvent) {
    if let (Some(peer), Some(security)) = (event.peer(), event.security()) {
        println!("{peer} connected over {}", event.protocol_id());
        if let Some(fingerprint) = security.fingerprint() {
            println!("{peer} co-signed with {fingerprint}");
        }
    }
}

async fn echo(stream: Stream) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    io::copy(reader, &mut writer).await?;
    writer.close().await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mode = env::args().nth(1).ok_or(USAGE)?;
    let identity = Keypair::generate_ed25519();
    let transport = new_transport(&mode, &identity)?;
    let mut swarm = SwarmBuilder::with_existing_identity(identity)
        .with_tokio()
        .with_other_transport(|_| transport)?
        .with_behaviour(|_| Behaviour::default())?
        .build();

    let streams = swarm.behaviour().streams.new_control().accept(ECHO)?;
    tokio::spawn(streams.for_each_concurrent(None, async |(peer, stream)| {
        if let Err(error) = echo(stream).await {
            eprintln!("the echo to {peer} failed: {error}");
        }
    }));

    swarm.listen_on("/ip4/127.0.0.1/tcp/0/ws".parse()?)?;
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::NewListenAddr { address, .. } => {
                println!("Address: {address}/p2p/{}", swarm.local_peer_id());
            }
            SwarmEvent::IncomingConnectionError { error, .. } => eprintln!("{error}"),
            _ => {}
        }
    }
}
