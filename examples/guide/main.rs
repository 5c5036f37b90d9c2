use std::time::Duration;

use futures::StreamExt;
use libp2p::swarm::{NetworkBehaviour, SwarmEvent};
use libp2p::{Multiaddr, SwarmBuilder, identity::Keypair, ping};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, MlDsaKey};

#[derive(NetworkBehaviour)]
struct Node {
    // Keep this first, so that it can deny a connection before other behaviours see it.
    security: Behaviour,
    ping: ping::Behaviour,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The log shows which peers are admitted and which are refused.
    tracing_subscriber::fmt().with_ansi(false).init();

    let encoded = std::fs::read("node.id").map_err(|error| format!("node.id: {error}"))?;
    let identity = Keypair::from_protobuf_encoding(&encoded)?;
    let config = Config::new(&identity)?
        .with_known_peers(KnownPeers::watch(["known_peers"])?)
        .with_ml_dsa_key(MlDsaKey::load("node.key")?);
    let (transport, security) = config.stack().with_quic().build()?;

    let ping = ping::Behaviour::default();
    let mut swarm = SwarmBuilder::with_existing_identity(identity)
        .with_tokio()
        .with_other_transport(|_| transport)?
        .with_behaviour(|_| Node { security, ping })?
        .with_swarm_config(|config| config.with_idle_connection_timeout(Duration::from_secs(600)))
        .build();

    // The arguments are a port to listen on, and addresses to dial.
    let mut args = std::env::args().skip(1);
    let port = args.next().unwrap_or("4001".into());
    swarm.listen_on(format!("/ip4/127.0.0.1/tcp/{port}").parse()?)?;
    swarm.listen_on(format!("/ip4/127.0.0.1/udp/{port}/quic-v1").parse()?)?;
    for address in args {
        swarm.dial(address.parse::<Multiaddr>()?)?;
    }
    loop {
        let event = swarm.select_next_some().await;
        println!("{event:?}");
        // TCP alone takes many minutes to notice that a peer has vanished.
        if let SwarmEvent::Behaviour(NodeEvent::Ping(ping)) = event
            && let Err(ping::Failure::Timeout | ping::Failure::Other { .. }) = ping.result
        {
            swarm.close_connection(ping.connection);
        }
    }
}
