//! A whole node to copy: TCP, QUIC, WebSocket, DNS and the relay client, with identify, Kademlia,
//! gossipsub and DCUtR, a key, rules that it reloads on SIGHUP, and a metrics endpoint.
//!
//! Each line of standard input is published to the other nodes.

mod behaviours;
#[path = "../common/causes.rs"]
mod causes;
mod identity;
mod scrapes;
mod stack;

use std::{
    collections::HashMap, error::Error, io, net::SocketAddr, path::PathBuf, process::ExitCode,
    time::Duration,
};

use clap::Parser;
use futures::{Stream, StreamExt, channel::mpsc};
use libp2p::{
    Multiaddr, PeerId, Swarm, Transport,
    core::transport::timeout::TransportTimeout,
    identity::Keypair,
    metrics::{Recorder, Registry},
    multiaddr::Protocol,
    relay,
    swarm::{self, ConnectionId, SwarmEvent, dial_opts::DialOpts},
    tcp, websocket,
};
use libp2p_noise_hfs::{Config, KnownPeers, Metrics, MlDsaKey, Policy};
use tokio::net::TcpListener;

use self::{
    behaviours::{Node, NodeEvent, describe},
    causes::causes,
};

/// A whole libp2p node that holds its peers to rules.
#[derive(Parser)]
struct Options {
    /// The identity key, in libp2p's protobuf encoding. It is made if the file does not exist.
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// An ML-DSA key from `noise-hfs keygen`, for other nodes to pin.
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The rules, which SIGHUP reloads.
    #[arg(long, value_name = "FILE")]
    known_peers: Option<PathBuf>,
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
    // Refusals and closings are warnings in this log.
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let Err(error) = run(Options::parse()).await;
    eprintln!("error: {}", causes(&*error));
    ExitCode::FAILURE
}

async fn run(options: Options) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let mut hang_ups = hang_ups()?;
    let mut registry = Registry::default();
    let rules = options.known_peers.as_ref().map(KnownPeers::load);
    let rules = rules.transpose()?.unwrap_or_default();
    let mut swarm = new_swarm(&options, &rules, Metrics::new(&mut registry))?;
    println!("peer id {}", swarm.local_peer_id());

    let recorder = libp2p::metrics::Metrics::new(&mut registry);
    let endpoint = TcpListener::bind(options.metrics).await?;
    println!("metrics at http://{}/metrics", endpoint.local_addr()?);
    tokio::spawn(scrapes::serve(endpoint, registry));

    for address in &options.listen {
        let listening = swarm.listen_on(address.clone());
        listening.map_err(|error| format!("cannot listen on {address}: {}", causes(&error)))?;
    }
    let mut peers = HashMap::<_, Vec<_>>::new();
    for (peer, address) in options.peer {
        peers.entry(peer).or_default().push(address);
    }

    let (mut lines, mut open) = (input_lines(), HashMap::new());
    let mut redial = tokio::time::interval(Duration::from_secs(2));
    loop {
        tokio::select! {
            event = swarm.select_next_some() => {
                recorder.record(&event);
                handle(&mut swarm, &mut open, event);
            }
            Some(line) = lines.next() => swarm.behaviour_mut().publish(line),
            // A new rule closes a QUIC connection, and somebody has to dial again.
            _ = redial.tick() => for (&peer, addresses) in &peers {
                let dial = DialOpts::peer_id(peer).addresses(addresses.clone());
                // It fails if the peer is connected already, or denied.
                swarm.dial(dial.extend_addresses_through_behaviour().build()).ok();
            },
            Some(()) = hang_ups.next() => match options.known_peers.as_ref().map(KnownPeers::load) {
                Some(Ok(new)) => {
                    rules.replace(new);
                    println!("reloaded rules: {}", rules.len());
                    for (&id, peer) in &open {
                        println!("open {peer}: {}", describe(swarm.behaviour().security.security(id)));
                    }
                }
                Some(Err(error)) => eprintln!("the old rules stay: {error}"),
                None => eprintln!("there is no --known-peers to reload"),
            },
        }
    }
}

fn new_swarm(
    options: &Options,
    rules: &KnownPeers,
    metrics: Metrics,
) -> Result<Swarm<Node>, Box<dyn Error>> {
    let identity = match &options.identity {
        Some(path) => {
            identity::load_or_make(path).map_err(|e| format!("{}: {e}", path.display()))?
        }
        None => Keypair::generate_ed25519(),
    };
    let mut config = Config::new(&identity)?
        .with_policy(options.policy)
        .with_known_peers(rules.clone())
        .with_metrics(metrics);
    if let Some(path) = &options.key {
        config = config.with_ml_dsa_key(MlDsaKey::load(path)?);
    }

    let id = identity.public().to_peer_id();
    let (circuits, relay) = relay::client::new(id);
    let new_tcp = tcp::tokio::Transport::default;
    let wss = websocket::tls::Config::client();
    let stack = stack::stack(&identity, &config, new_tcp, wss, circuits)?;
    // No layer of the stack has a timer, and a stranger could stall a handshake for ever.
    let stack = TransportTimeout::new(stack, Duration::from_secs(10)).boxed();
    let node = Node::new(&identity, &config, relay)?;
    let settings = swarm::Config::with_tokio_executor();
    let settings = settings.with_idle_connection_timeout(Duration::from_secs(600));
    Ok(Swarm::new(stack, node, id, settings))
}

fn handle(
    swarm: &mut Swarm<Node>,
    open: &mut HashMap<ConnectionId, PeerId>,
    event: SwarmEvent<NodeEvent>,
) {
    match event {
        SwarmEvent::NewListenAddr { address, .. } => {
            let (Ok(address) | Err(address)) = address.with_p2p(*swarm.local_peer_id());
            println!("listening on {}", address.to_string().escape_debug());
        }
        SwarmEvent::ConnectionEstablished {
            connection_id,
            peer_id,
            ..
        } => {
            open.insert(connection_id, peer_id);
        }
        SwarmEvent::ConnectionClosed {
            connection_id,
            peer_id,
            ..
        } => {
            open.remove(&connection_id);
            println!("disconnected {peer_id}");
        }
        SwarmEvent::OutgoingConnectionError { error, .. } => {
            eprintln!("a dial failed: {}", causes(&error).escape_debug());
        }
        SwarmEvent::Behaviour(event) => swarm.behaviour_mut().handle(event),
        _ => {}
    }
}

fn input_lines() -> impl Stream<Item = String> {
    let (sender, lines) = mpsc::unbounded();
    let input = move || io::stdin().lines().map_while(Result::ok);
    std::thread::spawn(move || input().try_for_each(|line| sender.unbounded_send(line)));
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
