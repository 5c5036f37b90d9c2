//! A complete node to copy. It has TCP, QUIC, WebSocket, DNS and the relay client; identify,
//! Kademlia, gossipsub, ping and DCUtR; an ML-DSA key; rules that are reloaded from files; and a
//! metrics endpoint.
//!
//! Each line of standard input is published to the other nodes. SIGHUP lists the open connections.

mod behaviours;
#[path = "../common/causes.rs"]
mod causes;
mod identity;
mod links;
mod listeners;
mod output;
mod scrapes;
mod standing;

use std::{error::Error, io, net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use clap::Parser;
use futures::{Stream, StreamExt, channel::mpsc};
use libp2p::{
    Multiaddr, PeerId, Swarm,
    identity::Keypair,
    metrics::{Recorder, Registry},
    multiaddr::Protocol,
    relay,
    swarm::{self, ListenError, SwarmEvent},
    websocket,
};
use libp2p_noise_hfs::{Config, Enforcement, Event, KnownPeers, Metrics, MlDsaKey, Policy};
use tokio::net::TcpListener;

use self::{
    behaviours::{Node, NodeEvent},
    causes::causes,
    links::Links,
    listeners::Listeners,
    output::print,
    standing::Standing,
};

/// Each stream may hold 256 KiB until it has named its protocol. libp2p's default is 128.
const MAX_NEGOTIATING_STREAMS: usize = 16;

/// A complete libp2p node that enforces per-peer rules.
#[derive(Parser)]
struct Options {
    /// The identity key, in libp2p's protobuf encoding, binary or base64. It is created if the file
    /// does not exist.
    // Without this, a key that is passed in place of its path would be printed as an unknown flag.
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    identity: Option<PathBuf>,
    /// An ML-DSA key from `noise-hfs keygen`, for other nodes to pin.
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    key: Option<PathBuf>,
    /// A file of rules, which is reloaded when it changes. Repeat this flag for several files.
    #[arg(long, value_name = "FILE")]
    known_peers: Vec<PathBuf>,
    /// `always` refuses and closes the connections that the rules forbid. `report` only logs and
    /// counts them, but still enforces `deny`.
    #[arg(long, default_value_t = Enforcement::Always)]
    enforcement: Enforcement,
    /// require-hybrid, prefer-hybrid, accept-hybrid or classical-only.
    #[arg(long, default_value_t)]
    policy: Policy,
    /// Where to listen. `RELAY/p2p/ID/p2p-circuit` listens through a relay.
    #[arg(long, value_name = "ADDR", default_values = [
        "/ip4/127.0.0.1/tcp/0", "/ip4/127.0.0.1/udp/0/quic-v1", "/ip4/127.0.0.1/tcp/0/ws",
    ])]
    listen: Vec<Multiaddr>,
    /// A peer to stay connected to. Give each of its addresses, with `/p2p/ID` at the end.
    #[arg(long, value_name = "ADDR", value_parser = with_peer_id)]
    peer: Vec<(PeerId, Multiaddr)>,
    /// Where Prometheus finds the metrics.
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
    metrics: SocketAddr,
}

fn with_peer_id(text: &str) -> Result<(PeerId, Multiaddr), Box<dyn Error + Send + Sync>> {
    let address: Multiaddr = text.parse()?;
    match address.iter().last() {
        Some(Protocol::P2p(peer)) => Ok((peer, address)),
        _ => Err("it does not end in /p2p/ and a peer id".into()),
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let options = Options::parse();
    let output = output::start();
    let Err(error) = run(options).await;
    drop(output);
    eprintln!("error: {}", causes(&*error));
    ExitCode::FAILURE
}

async fn run(options: Options) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let mut hang_ups = hang_ups()?;
    let mut registry = Registry::default();
    let rules = if options.known_peers.is_empty() {
        KnownPeers::new()
    } else {
        KnownPeers::watch(&options.known_peers)?
    };
    let mut swarm = new_swarm(&options, &rules, Metrics::new(&mut registry))?;
    print(format!("peer id {}", swarm.local_peer_id()));

    let recorder = libp2p::metrics::Metrics::new(&mut registry);
    let endpoint = TcpListener::bind(options.metrics).await?;
    print(format!(
        "metrics at http://{}/metrics",
        endpoint.local_addr()?
    ));
    tokio::spawn(scrapes::serve(endpoint, registry));

    let mut listeners = Listeners::default();
    for address in &options.listen {
        listeners.open(&mut swarm, address)?;
    }
    let mut links = Links::new(options.peer, *swarm.local_peer_id());
    let mut standing = Standing::default();
    let mut turned_away = 0;
    let mut lines = input_lines();
    let mut tick = tokio::time::interval(Duration::from_secs(2));
    loop {
        tokio::select! {
            event = swarm.select_next_some() => {
                recorder.record(&event);
                match event {
                    SwarmEvent::Behaviour(NodeEvent::Security(Event::RulesChanged { .. })) => {
                        let chosen = links.chosen.keys().copied();
                        standing.update(swarm.behaviour_mut(), &rules, chosen);
                    }
                    SwarmEvent::IncomingConnectionError { error: ListenError::Denied { .. }, .. } => {
                        turned_away += 1;
                    }
                    SwarmEvent::ListenerClosed { listener_id, .. } => listeners.closed(listener_id),
                    event => handle(&mut swarm, &mut links, event),
                }
            }
            Some(line) = lines.next() => swarm.behaviour_mut().publish(line),
            _ = tick.tick() => {
                listeners.reopen(&mut swarm);
                links.dial_the_missing(&mut swarm);
                if let count @ 1.. = std::mem::take(&mut turned_away) {
                    tracing::warn!(count, "unknown peers were refused at the connection limit");
                }
            }
            Some(()) = hang_ups.next() => links.list(&swarm),
        }
    }
}

fn new_swarm(
    options: &Options,
    rules: &KnownPeers,
    metrics: Metrics,
) -> Result<Swarm<Node>, Box<dyn Error>> {
    let identity = match &options.identity {
        Some(path) => identity::load_or_make(path).map_err(|e| format!("--identity: {e}"))?,
        None => Keypair::generate_ed25519(),
    };
    let mut config = Config::new(&identity)?
        .with_policy(options.policy)
        .with_known_peers(rules.clone())
        .with_enforcement(options.enforcement)
        .with_metrics(metrics);
    if let Some(path) = &options.key {
        config = config.with_ml_dsa_key(MlDsaKey::load(path)?);
    }

    let id = identity.public().to_peer_id();
    let (circuits, relay) = relay::client::new(id);
    let (transport, security) = config
        .stack()
        .with_quic()
        .with_websocket(websocket::tls::Config::client())
        .with_relay_client(circuits)
        .build()?;
    let node = Node::new(&identity, security, relay)?;
    let settings = swarm::Config::with_tokio_executor()
        .with_idle_connection_timeout(Duration::from_secs(600))
        .with_max_negotiating_inbound_streams(MAX_NEGOTIATING_STREAMS);
    Ok(Swarm::new(transport, node, id, settings))
}

fn handle(swarm: &mut Swarm<Node>, links: &mut Links, event: SwarmEvent<NodeEvent>) {
    match event {
        SwarmEvent::NewListenAddr { address, .. } => {
            // A relayed address ends in this node's id already.
            let address = address
                .with_p2p(*swarm.local_peer_id())
                .unwrap_or_else(|unchanged| unchanged);
            print(format!(
                "listening on {}",
                address.to_string().escape_debug()
            ));
        }
        SwarmEvent::ConnectionEstablished {
            connection_id,
            endpoint,
            ..
        } => links.opened(connection_id, &endpoint),
        SwarmEvent::ConnectionClosed {
            connection_id,
            peer_id,
            ..
        } => {
            links.closed(swarm, connection_id, peer_id);
            print(format!("disconnected {peer_id}"));
        }
        SwarmEvent::OutgoingConnectionError { error, .. } => {
            tracing::warn!("a dial failed: {}", causes(&error).escape_debug());
        }
        SwarmEvent::Behaviour(NodeEvent::Ping(ping)) => links.pinged(swarm, ping),
        SwarmEvent::Behaviour(event) => swarm.behaviour_mut().handle(event),
        _ => {}
    }
}

fn input_lines() -> impl Stream<Item = String> {
    let (sender, lines) = mpsc::unbounded();
    std::thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            sender.unbounded_send(line).ok();
        }
    });
    lines
}

#[cfg(unix)]
fn hang_ups() -> io::Result<impl Stream<Item = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut signal = signal(SignalKind::hangup())?;
    Ok(futures::stream::poll_fn(move |cx| signal.poll_recv(cx)))
}

#[cfg(not(unix))]
fn hang_ups() -> io::Result<impl Stream<Item = ()>> {
    Ok(futures::stream::pending())
}
