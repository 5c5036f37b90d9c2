//! A libp2p node in a web page. It dials one peer, pings it, and has it echo some data.

use std::{error::Error, time::Duration};

use futures::{
    AsyncReadExt, AsyncWriteExt, FutureExt, StreamExt,
    future::{self, try_join},
};
use libp2p::{
    Multiaddr, PeerId, StreamProtocol, Swarm, SwarmBuilder, Transport,
    core::upgrade::Version,
    identity::Keypair,
    multiaddr::Protocol,
    ping,
    swarm::{NetworkBehaviour, SwarmEvent},
    websocket_websys, yamux,
};
use libp2p_noise_hfs::{Config, HandshakeEvent, KnownPeers, MlDsaKey, Rule, WithRules};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};
use wasm_bindgen_futures::spawn_local;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PINGS: usize = 3;
const ECHO: StreamProtocol = StreamProtocol::new("/example/echo/1.0.0");
const ECHO_BYTES: usize = 300_000;

#[wasm_bindgen]
extern "C" {
    /// Adds a line to the page. `index.html` defines it.
    fn show(line: &str);
}

#[derive(NetworkBehaviour)]
struct Behaviour {
    security: libp2p_noise_hfs::Behaviour,
    ping: ping::Behaviour,
    streams: libp2p_stream::Behaviour,
}

/// Dials `address`. With a `fingerprint`, the peer must co-sign with that key, and we co-sign too.
#[wasm_bindgen]
pub async fn dial(
    address: &str,
    fingerprint: &str,
    plain_upgrade: bool,
) -> std::result::Result<(), JsError> {
    let result = run(address.trim(), fingerprint.trim(), plain_upgrade).await;
    result.map_err(|error| JsError::new(&error.to_string()))
}

async fn run(address: &str, fingerprint: &str, plain_upgrade: bool) -> Result<()> {
    let address: Multiaddr = address
        .parse()
        .map_err(|error| format!("the address is no multiaddr: {error}"))?;
    let Some(Protocol::P2p(peer)) = address.iter().last() else {
        return Err("the address must end in /p2p/ and a peer id".into());
    };

    let identity = Keypair::generate_ed25519();
    show(&format!("This page is {}", identity.public().to_peer_id()));
    let known_peers = KnownPeers::new();
    let mut config = Config::new(&identity)?
        .with_observer(show_handshake)
        .with_known_peers(known_peers.clone());
    if !fingerprint.is_empty() {
        known_peers.insert(peer, Rule::MlDsa(vec![fingerprint.parse()?]));
        let key = MlDsaKey::generate()?;
        show(&format!("It co-signs with {}", key.fingerprint()));
        config = config.with_ml_dsa_key(key);
    }

    let mut swarm = new_swarm(identity, config, plain_upgrade)?;
    swarm.dial(address)?;
    show_pings(&mut swarm).await?;

    let control = swarm.behaviour().streams.new_control();
    let (running, _stop_on_drop) = swarm.for_each(|_| future::ready(())).remote_handle();
    spawn_local(running);
    echo(control, peer).await
}

fn new_swarm(
    identity: Keypair,
    config: Config<WithRules>,
    plain_upgrade: bool,
) -> Result<Swarm<Behaviour>> {
    let websocket = websocket_websys::Transport::default();
    let muxer = yamux::Config::default();
    let stack = config.bare_stack().with_other_transport(|config| {
        if plain_upgrade {
            let secured = websocket.upgrade(Version::V1Lazy).authenticate(config);
            return Ok(secured.multiplex(muxer).boxed());
        }
        Ok(config.transport(websocket, muxer))
    });
    let (transport, security) = stack.build()?;
    let pings = ping::Config::new().with_interval(Duration::from_millis(200));
    Ok(SwarmBuilder::with_existing_identity(identity)
        .with_wasm_bindgen()
        .with_other_transport(|_| transport)?
        .with_behaviour(|_| Behaviour {
            security,
            ping: ping::Behaviour::new(pings),
            streams: libp2p_stream::Behaviour::new(),
        })?
        .build())
}

fn show_handshake(event: &HandshakeEvent) {
    let Some(security) = event.security() else {
        return;
    };
    let id = event.protocol_id();
    let time = event.duration();
    show(&format!("Connected over {id} in {time:.1?}"));
    if security.is_pinned() {
        show("The peer co-signed with the pinned key");
    } else {
        show("Authentication is classical");
    }
}

async fn show_pings(swarm: &mut Swarm<Behaviour>) -> Result<()> {
    let mut answered = 0;
    while answered < PINGS {
        match swarm.select_next_some().await {
            SwarmEvent::Behaviour(BehaviourEvent::Ping(ping)) => {
                answered += 1;
                show(&format!("Ping {answered} took {:.1?}", ping.result?));
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => return Err(error.into()),
            SwarmEvent::ConnectionClosed { .. } => return Err("the peer hung up".into()),
            _ => {}
        }
    }
    Ok(())
}

async fn echo(mut control: libp2p_stream::Control, peer: PeerId) -> Result<()> {
    let (mut reader, mut writer) = control.open_stream(peer, ECHO).await?.split();
    let sent: Vec<u8> = (0..251).cycle().take(ECHO_BYTES).collect();
    let mut received = vec![0; ECHO_BYTES];
    let send = async {
        writer.write_all(&sent).await?;
        writer.close().await
    };
    try_join(send, reader.read_exact(&mut received)).await?;
    if received != sent {
        return Err("the echo differs from what was sent".into());
    }
    show(&format!("{ECHO_BYTES} bytes came back unchanged"));
    Ok(())
}
