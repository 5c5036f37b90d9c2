//! Usage: node NAME [ADDRESS_TO_DIAL]
//!
//! A node of Malachite's network layer, which `.ci/steps/framework` runs on loopback without
//! discovery. For two minutes it gossips its name, and prints the names that it receives.

use std::{env, time::Duration};

use arc_malachitebft_network::{
    Channel, Config, DiscoveryConfig, Event, Keypair, NetworkIdentity, TransportProtocol, spawn,
};
use malachitebft_metrics::SharedRegistry;

#[tokio::main(flavor = "current_thread")]
async fn main() -> eyre::Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .init();
    let mut arguments = env::args().skip(1);
    let name = arguments.next().expect("a name");

    // Every node and probe comes from the same address.
    let mut discovery = DiscoveryConfig::new(false);
    discovery.max_connections_per_ip = 100;
    discovery.ip_throttle_duration = Duration::ZERO;
    let size = 1 << 20;
    let config = Config {
        listen_addr: "/ip4/127.0.0.1/tcp/0".parse()?,
        persistent_peers: arguments.map(|it| it.parse()).collect::<Result<_, _>>()?,
        persistent_peers_only: false,
        discovery,
        transport: TransportProtocol::Tcp,
        enable_consensus: true,
        enable_sync: false,
        idle_connection_timeout: Duration::from_secs(120),
        sync_request_timeout: Duration::from_secs(5),
        sync_parallel_requests: 1,
        sync_max_request_size: size,
        rpc_max_size: size,
        pubsub_max_size: size,
        pubsub_max_size_per_topic: Default::default(),
        pubsub_protocol: Default::default(),
        gossipsub: Default::default(),
        channel_names: Default::default(),
        protocol_names: Default::default(),
    };
    let identity = NetworkIdentity::new(name.clone(), Keypair::generate_ed25519(), None);
    let node = spawn(identity, config, SharedRegistry::global().clone()).await?;
    let (mut events, control) = node.split();

    tokio::spawn(async move {
        while let Some(event) = events.recv().await {
            match event {
                Event::Listening(address) => println!("Address: {address}"),
                Event::ConsensusMessage(.., text) => println!("Heard {}", text.escape_ascii()),
                _ => {}
            }
        }
    });
    for round in 0..240 {
        let text = format!("{name} {round}");
        control.publish(Channel::Consensus, text.into()).await?;
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(())
}
