//! The host contract of `docs/interop.md`: a libp2p host with yamux, ping and a bulk transfer.

use std::{error::Error, iter, net::Ipv4Addr, process::ExitCode, time::Duration};

use clap::{Parser, Subcommand, ValueEnum};
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use libp2p::{
    Multiaddr, PeerId, Stream, StreamProtocol, SwarmBuilder,
    identity::Keypair,
    multiaddr::Protocol,
    ping,
    swarm::{NetworkBehaviour, SwarmEvent},
    tcp, yamux,
};
use libp2p_noise_hfs::{Config, HandshakeEvent, Outcome};
use sha2::{Digest, Sha256};

const BULK_ID: StreamProtocol = StreamProtocol::new("/interop-bulk/1.0.0");
const BULK_LEN: usize = 10 << 20;
const DEADLINE: Duration = Duration::from_secs(120);

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;
type Swarm = libp2p::Swarm<Behaviour>;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    role: Role,
    #[arg(long = "host", global = true, default_value = "hybrid")]
    security: Security,
}

#[derive(Subcommand)]
enum Role {
    Listen {
        port: u16,
    },
    Dial {
        port: u16,
        #[arg(long)]
        peer: PeerId,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Security {
    /// `Config::new`
    Hybrid,
    /// `Config::hybrid_only`
    HybridOnly,
}

#[derive(NetworkBehaviour)]
struct Behaviour {
    ping: ping::Behaviour,
    streams: libp2p_stream::Behaviour,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = tokio::time::timeout(DEADLINE, play(Arguments::parse())).await;
    match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(()) => {
            println!("INTEROP_OK");
            ExitCode::SUCCESS
        }
        Err(error) => {
            let causes = iter::successors(Some(&*error as &dyn Error), |&cause| cause.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            eprintln!("ERROR {}", causes.join(": ").escape_debug());
            ExitCode::FAILURE
        }
    }
}

async fn play(arguments: Arguments) -> Fallible<()> {
    let swarm = new_swarm(arguments.security)?;
    println!("LOCAL {}", swarm.local_peer_id());
    match arguments.role {
        Role::Listen { port } => listen(swarm, port).await,
        Role::Dial { port, peer } => dial(swarm, port, peer).await,
    }
}

fn new_swarm(security: Security) -> Fallible<Swarm> {
    let new_config = match security {
        Security::Hybrid => Config::new,
        Security::HybridOnly => Config::hybrid_only,
    };
    let observed = |key: &Keypair| new_config(key).map(|config| config.with_observer(say_security));
    Ok(SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(tcp::Config::default(), observed, yamux::Config::default)?
        .with_behaviour(|_| Behaviour {
            ping: ping::Behaviour::default(),
            streams: libp2p_stream::Behaviour::new(),
        })?
        .with_swarm_config(|config| config.with_idle_connection_timeout(DEADLINE))
        .build())
}

fn say_security(event: &HandshakeEvent<'_>) {
    if matches!(event.outcome(), Outcome::Established) {
        println!("SECURITY {}", event.protocol_id());
    }
}

async fn listen(mut swarm: Swarm, port: u16) -> Fallible<()> {
    let mut incoming = swarm.behaviour().streams.new_control().accept(BULK_ID)?;
    swarm.listen_on(loopback(port))?;
    let transfer = async {
        let (_, mut stream) = incoming.next().await.ok_or("the host stopped")?;
        receive_bulk(&mut stream).await?;
        send_bulk(&mut stream).await?;
        Ok(stream)
    };
    // The stream stays open until the dialer, having read everything, hangs up.
    let hung_up = async {
        while next_step(&mut swarm).await? != Step::Closed {}
        Fallible::Ok(())
    };
    tokio::try_join!(transfer, hung_up)?;
    Ok(())
}

async fn dial(mut swarm: Swarm, port: u16, peer: PeerId) -> Fallible<()> {
    let mut control = swarm.behaviour().streams.new_control();
    swarm.dial(loopback(port).with(Protocol::P2p(peer)))?;
    match next_step(&mut swarm).await? {
        Step::Pinged(time) => println!("PING {}", time.as_millis()),
        Step::Closed => return Err("the connection closed before a ping".into()),
    }
    tokio::spawn(swarm.for_each(async |_| {}));
    let mut stream = control.open_stream(peer, BULK_ID).await?;
    send_bulk(&mut stream).await?;
    receive_bulk(&mut stream).await
}

#[derive(PartialEq)]
enum Step {
    Pinged(Duration),
    Closed,
}

/// Drives the swarm, and prints the contract's lines on the way.
async fn next_step(swarm: &mut Swarm) -> Fallible<Step> {
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::NewListenAddr { mut address, .. } => {
                if let Some(Protocol::Tcp(port)) = address.pop() {
                    println!("READY {port}");
                }
            }
            SwarmEvent::ConnectionEstablished { peer_id, .. } => println!("PEER {peer_id}"),
            SwarmEvent::IncomingConnectionError { error, .. } => return Err(error.into()),
            SwarmEvent::OutgoingConnectionError { error, .. } => return Err(error.into()),
            SwarmEvent::Behaviour(BehaviourEvent::Ping(event)) => {
                return Ok(Step::Pinged(event.result?));
            }
            SwarmEvent::ConnectionClosed { .. } => return Ok(Step::Closed),
            _ => {}
        }
    }
}

fn loopback(port: u16) -> Multiaddr {
    Multiaddr::from(Ipv4Addr::LOCALHOST).with(Protocol::Tcp(port))
}

async fn send_bulk(stream: &mut Stream) -> Fallible<()> {
    let mut data = vec![0; BULK_LEN];
    getrandom::fill(&mut data).map_err(|error| error.to_string())?;
    stream.write_all(&data).await?;
    stream.flush().await?;
    println!("SENT {}", summary(&data));
    Ok(())
}

async fn receive_bulk(stream: &mut Stream) -> Fallible<()> {
    let mut data = vec![0; BULK_LEN];
    stream.read_exact(&mut data).await?;
    println!("RECV {}", summary(&data));
    Ok(())
}

fn summary(data: &[u8]) -> String {
    format!("{} {}", data.len(), hex::encode(Sha256::digest(data)))
}
