//! A node for stock litep2p. This code does not depend on the patch.
//!
//! It listens on TCP and WebSocket, pings and identifies its peers, and prints each event.
//! Its arguments:
//!
//! - `seed=BYTE`: its identity, which is random otherwise
//! - `dial=ADDRESS`
//! - `step-timeout=SECONDS`: litep2p's limit on each step of setting up a connection
//! - `also=quic`, `also=webrtc`: a further transport

use std::{env, io, process::ExitCode, time::Duration};

use futures::StreamExt;
use litep2p::{
    Litep2p, Litep2pEvent,
    config::ConfigBuilder,
    crypto::ed25519::{Keypair, SecretKey},
    protocol::libp2p::{
        identify::{self, IdentifyEvent},
        ping::{self, PingEvent},
    },
    transport::{quic, tcp, webrtc, websocket},
    types::multiaddr::Multiaddr,
};

/// Longer than any test, so that no connection ends because of this timeout.
const LONG_TIMEOUT: Duration = Duration::from_secs(600);

/// The value of the argument `name=VALUE`.
pub fn option(name: &str) -> Option<String> {
    let prefix = format!("{name}=");
    env::args().find_map(|argument| Some(argument.strip_prefix(&prefix)?.to_owned()))
}

pub fn start_logging() {
    tracing_subscriber::fmt()
        .with_env_filter("warn,libp2p_noise_hfs=debug")
        .with_ansi(false)
        .with_writer(io::stdout)
        .init();
}

#[tokio::main]
pub async fn run() -> ExitCode {
    let (ping, mut pings) = ping::ConfigBuilder::new()
        .with_ping_interval(Duration::from_millis(200))
        .build();
    let (identify, mut identities) = identify::Config::new("/test/1".into(), None);
    let config = builder()
        .with_libp2p_ping(ping)
        .with_libp2p_identify(identify)
        .build();
    let mut node = match Litep2p::new(config) {
        Ok(node) => node,
        Err(error) => {
            println!("cannot start: {error}");
            return ExitCode::FAILURE;
        }
    };
    for address in node.listen_addresses() {
        println!("listening on {address}");
    }
    if let Some(address) = option("dial") {
        node.dial_address(address.parse().unwrap()).await.unwrap();
    }

    loop {
        tokio::select! {
            Some(PingEvent::Ping { peer, .. }) = pings.next() => println!("pong from {peer}"),
            Some(IdentifyEvent::PeerIdentified { peer, .. }) = identities.next() => {
                println!("identified {peer}");
            }
            Some(event) = node.next_event() => match event {
                Litep2pEvent::ConnectionEstablished { peer, .. } => println!("connected {peer}"),
                Litep2pEvent::ConnectionClosed { peer, .. } => println!("closed {peer}"),
                Litep2pEvent::DialFailure { error, .. } => println!("dial failed: {error:?}"),
                Litep2pEvent::ListDialFailures { errors } => println!("dials failed: {errors:?}"),
            },
        }
    }
}

fn builder() -> ConfigBuilder {
    let step_timeout = match option("step-timeout") {
        Some(seconds) => Duration::from_secs(seconds.parse().unwrap()),
        None => LONG_TIMEOUT,
    };
    let builder = ConfigBuilder::new()
        .with_keypair(keypair())
        .with_keep_alive_timeout(LONG_TIMEOUT)
        .with_tcp(tcp::config::Config {
            listen_addresses: on_loopback("tcp/0"),
            connection_open_timeout: LONG_TIMEOUT,
            substream_open_timeout: step_timeout,
            ..Default::default()
        })
        .with_websocket(websocket::config::Config {
            listen_addresses: on_loopback("tcp/0/ws"),
            connection_open_timeout: LONG_TIMEOUT,
            substream_open_timeout: step_timeout,
            ..Default::default()
        });
    match option("also").as_deref() {
        None => builder,
        Some("quic") => builder.with_quic(quic::config::Config {
            listen_addresses: on_loopback("udp/0/quic-v1"),
            ..Default::default()
        }),
        Some("webrtc") => builder.with_webrtc(webrtc::config::Config {
            listen_addresses: on_loopback("udp/0/webrtc-direct"),
            ..Default::default()
        }),
        Some(other) => panic!("unknown transport {other}"),
    }
}

fn keypair() -> Keypair {
    match option("seed") {
        Some(seed) => {
            let seed: u8 = seed.parse().unwrap();
            SecretKey::try_from_bytes([seed; 32]).unwrap().into()
        }
        None => Keypair::generate(),
    }
}

fn on_loopback(rest: &str) -> Vec<Multiaddr> {
    vec![format!("/ip4/127.0.0.1/{rest}").parse().unwrap()]
}
