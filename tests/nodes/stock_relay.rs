//! A relay with nothing of this crate, for `.ci/steps/nat`. It listens on the addresses that it is
//! given, and prints its peer id.

use std::error::Error;

use futures::StreamExt;
use libp2p::{Multiaddr, SwarmBuilder, identify, noise, relay, swarm::NetworkBehaviour, yamux};

#[derive(NetworkBehaviour)]
struct Relay {
    relay: relay::Behaviour,
    identify: identify::Behaviour,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut swarm = SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(
            Default::default(),
            noise::Config::new,
            yamux::Config::default,
        )?
        .with_quic()
        .with_behaviour(|key| Relay {
            relay: relay::Behaviour::new(key.public().to_peer_id(), Default::default()),
            identify: identify::Behaviour::new(identify::Config::new("relay".into(), key.public())),
        })?
        .build();
    for argument in std::env::args().skip(1) {
        let address: Multiaddr = argument.parse()?;
        swarm.listen_on(address.clone())?;
        swarm.add_external_address(address);
    }
    println!("{}", swarm.local_peer_id());
    swarm.for_each(|_| async {}).await;
    Ok(())
}
