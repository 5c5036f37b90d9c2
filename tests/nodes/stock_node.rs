//! The behaviours of the `node` example on libp2p's own transports, for `.ci/steps/load` to measure
//! beside it. It dials the address after `--peer`, and ignores other arguments.

#[allow(dead_code)]
#[path = "../../examples/node/behaviours.rs"]
mod behaviours;

mod output {
    pub fn print(_: String) {}
}

use std::{error::Error, time::Duration};

use futures::StreamExt;
use libp2p::{Multiaddr, SwarmBuilder, identity::Keypair, noise, swarm::SwarmEvent, tcp, yamux};
use libp2p_noise_hfs::Config;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let identity = Keypair::generate_ed25519();
    // The example's behaviours include a stack's. Without rules, that admits every connection.
    let (_, security) = Config::new(&identity)?.stack().build()?;
    let mut swarm = SwarmBuilder::with_existing_identity(identity)
        .with_tokio()
        .with_tcp(
            tcp::Config::default(),
            noise::Config::new,
            yamux::Config::default,
        )?
        .with_quic()
        .with_dns()?
        .with_websocket(noise::Config::new, yamux::Config::default)
        .await?
        .with_relay_client(noise::Config::new, yamux::Config::default)?
        .with_behaviour(|key, relay| behaviours::Node::new(key, security, relay).unwrap())?
        .with_swarm_config(|config| {
            config
                .with_idle_connection_timeout(Duration::from_secs(600))
                .with_max_negotiating_inbound_streams(16)
        })
        .build();
    for route in ["tcp/0", "udp/0/quic-v1", "tcp/0/ws"] {
        swarm.listen_on(format!("/ip4/127.0.0.1/{route}").parse()?)?;
    }
    if let Some(address) = std::env::args().skip_while(|it| it != "--peer").nth(1) {
        swarm.dial(address.parse::<Multiaddr>()?)?;
    }
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::NewListenAddr { address, .. } => {
                println!("listening on {address}/p2p/{}", swarm.local_peer_id());
            }
            SwarmEvent::Behaviour(event) => swarm.behaviour_mut().handle(event),
            _ => {}
        }
    }
}
