//! Two swarms ping each other over TCP, the hybrid handshake and yamux.

#[path = "common/causes.rs"]
mod causes;

use std::{error::Error, process::ExitCode, time::Duration};

use clap::{Parser, ValueEnum};
use futures::StreamExt;
use libp2p::{Multiaddr, Swarm, SwarmBuilder, ping, swarm::SwarmEvent, tcp, yamux};
use libp2p_noise_hfs::{Config, Outcome, Policy};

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
    /// Which protocols to offer
    #[arg(long, default_value = "prefer-hybrid")]
    policy: PolicyName,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyName {
    RequireHybrid,
    PreferHybrid,
    AcceptHybrid,
    ClassicalOnly,
}

fn new_swarm(policy: Policy) -> Result<Swarm<ping::Behaviour>> {
    // `Config::new` alone would do. The rest sets the policy and prints what was negotiated.
    let security = |identity: &_| {
        Config::new(identity).map(|config| {
            config.with_policy(policy).with_observer(|event| {
                if let Outcome::Established = event.outcome() {
                    println!("{:?} negotiated {}", event.role(), event.protocol_id());
                }
            })
        })
    };
    let pings = ping::Config::new().with_interval(Duration::from_millis(200));
    Ok(SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(tcp::Config::default(), security, yamux::Config::default)?
        .with_behaviour(|_| ping::Behaviour::new(pings))?
        .build())
}

/// Returns the first address that the swarm listens on.
async fn listen(swarm: &mut Swarm<ping::Behaviour>, address: Multiaddr) -> Result<Multiaddr> {
    swarm
        .listen_on(address.clone())
        .map_err(|error| format!("cannot listen on {address}: {}", causes(&error)))?;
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
    let policy = match args.policy {
        PolicyName::RequireHybrid => Policy::RequireHybrid,
        PolicyName::PreferHybrid => Policy::PreferHybrid,
        PolicyName::AcceptHybrid => Policy::AcceptHybrid,
        PolicyName::ClassicalOnly => Policy::ClassicalOnly,
    };
    let mut swarm = new_swarm(policy)?;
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
    dial(new_swarm(policy)?, address).await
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
