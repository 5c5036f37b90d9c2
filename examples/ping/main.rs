//! Two swarms ping each other over TCP, the hybrid handshake and yamux.

#[path = "../common/causes.rs"]
mod causes;

use std::{error::Error, io, net::SocketAddr, process::ExitCode, time::Duration};

use clap::Parser;
use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, SwarmBuilder,
    identity::Keypair,
    multiaddr::Protocol::{Dns, Dns4, Dns6, Dnsaddr, Ip4, Ip6, Tcp},
    ping,
    swarm::SwarmEvent,
    tcp, yamux,
};
use libp2p_noise_hfs::{Config, DowngradeCheck, Outcome, Policy};
use socket2::{Domain, Socket, Type};

use crate::causes::causes;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const PINGS: usize = 3;

/// Pings over the hybrid handshake. Without --listen or --dial, runs both sides on loopback.
#[derive(Parser)]
#[command(name = "ping")]
struct Args {
    /// Only listen, until interrupted, for example on /ip4/127.0.0.1/tcp/4001
    #[arg(long, value_name = "ADDR", conflicts_with = "dial")]
    listen: Option<Multiaddr>,
    /// Only dial, ping a few times and exit
    #[arg(long, value_name = "ADDR")]
    dial: Option<Multiaddr>,
    /// Which protocols to offer: require-hybrid, prefer-hybrid, accept-hybrid or classical-only
    #[arg(long, default_value_t)]
    policy: Policy,
    /// What to do about a forced /noise: enforce, warn or off
    #[arg(long, value_name = "CHECK", default_value_t)]
    downgrade_check: DowngradeCheck,
}

/// `Config::new` alone would do. The rest applies the flags and prints what was negotiated.
fn security(
    identity: &Keypair,
    args: &Args,
) -> std::result::Result<Config, libp2p_noise_hfs::Error> {
    let config = Config::new(identity)?
        .with_policy(args.policy)
        .with_downgrade_check(args.downgrade_check)
        .with_observer(|event| {
            if let Outcome::Established = event.outcome() {
                println!("{:?} negotiated {}", event.role(), event.protocol_id());
            }
        });
    Ok(config)
}

fn has_dns_name(address: &Multiaddr) -> bool {
    address
        .iter()
        .any(|part| matches!(part, Dns(_) | Dns4(_) | Dns6(_) | Dnsaddr(_)))
}

fn new_swarm(args: &Args) -> Result<Swarm<ping::Behaviour>> {
    let pings = ping::Config::new().with_interval(Duration::from_millis(200));
    let behaviour = |_: &_| ping::Behaviour::new(pings);
    let builder = SwarmBuilder::with_new_identity().with_tokio().with_tcp(
        tcp::Config::default(),
        |identity: &Keypair| security(identity, args),
        yamux::Config::default,
    )?;
    // DNS needs the system's resolver settings, which a machine without a network may lack.
    if args.dial.as_ref().is_some_and(has_dns_name) {
        Ok(builder.with_dns()?.with_behaviour(behaviour)?.build())
    } else {
        Ok(builder.with_behaviour(behaviour)?.build())
    }
}

/// libp2p listens with `SO_REUSEPORT`, so it would share a port that another node has taken.
fn check_port_is_free(address: &Multiaddr) -> io::Result<()> {
    let parts: Vec<_> = address.iter().collect();
    let address: SocketAddr = match parts[..] {
        [Ip4(ip), Tcp(port), ..] => (ip, port).into(),
        [Ip6(ip), Tcp(port), ..] => (ip, port).into(),
        _ => return Ok(()),
    };
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(cfg!(unix))?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.bind(&address.into())
}

/// Returns the first address that the swarm listens on.
async fn listen(swarm: &mut Swarm<ping::Behaviour>, address: Multiaddr) -> Result<Multiaddr> {
    let explain = |error: &dyn Error| format!("cannot listen on {address}: {}", causes(error));
    check_port_is_free(&address).map_err(|error| explain(&error))?;
    swarm
        .listen_on(address.clone())
        .map_err(|error| explain(&error))?;
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        return Err(format!("cannot listen on {address}").into());
    };
    println!("Listener is {address}/p2p/{}", swarm.local_peer_id());
    Ok(address)
}

async fn serve(mut swarm: Swarm<ping::Behaviour>) {
    while let Some(event) = swarm.next().await {
        if let SwarmEvent::IncomingConnectionError { error, .. } = event {
            eprintln!("an inbound connection failed: {}", causes(&error));
        }
    }
}

async fn dial(mut swarm: Swarm<ping::Behaviour>, address: Multiaddr) -> Result<()> {
    println!("Dialer is {}", swarm.local_peer_id());
    swarm.dial(address)?;
    let mut answered = 0;
    while answered < PINGS {
        match swarm.select_next_some().await {
            SwarmEvent::Behaviour(ping::Event { peer, result, .. }) => {
                println!("Ping to {peer} took {:.2?}", result?);
                answered += 1;
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => return Err(error.into()),
            SwarmEvent::ConnectionClosed { .. } => return Err("the connection closed".into()),
            _ => {}
        }
    }
    Ok(())
}

async fn run(args: Args) -> Result<()> {
    let mut swarm = new_swarm(&args)?;
    if let Some(address) = args.dial {
        return dial(swarm, address).await;
    }
    if let Some(address) = args.listen {
        listen(&mut swarm, address).await?;
        serve(swarm).await;
        return Ok(());
    }
    let address = listen(&mut swarm, "/ip4/127.0.0.1/tcp/0".parse()?).await?;
    tokio::spawn(serve(swarm));
    dial(new_swarm(&args)?, address).await
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", causes(&*error));
            ExitCode::FAILURE
        }
    }
}
