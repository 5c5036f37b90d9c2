//! Run by `.ci/steps/patch-git`. The dialer has only the hybrid protocol, so a ping shows that the
//! listener's libp2p-noise has it too.

use std::error::Error;

use libp2p::{SwarmBuilder, futures::StreamExt, noise, ping, swarm::SwarmEvent, tcp, yamux};
use libp2p_noise_hfs::{Policy, v0_56::Config};

fn require_hybrid(config: Config) -> Config {
    config.map(|config| config.with_policy(Policy::RequireHybrid))
}

macro_rules! new_swarm {
    ($security:expr) => {
        SwarmBuilder::with_new_identity()
            .with_tokio()
            .with_tcp(tcp::Config::default(), $security, yamux::Config::default)?
            .with_behaviour(|_| ping::Behaviour::default())?
            .build()
    };
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut listener = new_swarm!(noise::Config::new);
    let mut dialer = new_swarm!(|identity: &_| Config::new(identity).map(require_hybrid));
    listener.listen_on("/ip4/127.0.0.1/tcp/0".parse()?)?;
    if let Some(SwarmEvent::NewListenAddr { address, .. }) = listener.next().await {
        dialer.dial(address)?;
    }
    tokio::spawn(listener.for_each(|_| async {}));

    loop {
        match dialer.select_next_some().await {
            SwarmEvent::Behaviour(ping) => {
                println!("a ping over the hybrid protocol took {:?}", ping.result?);
                return Ok(());
            }
            SwarmEvent::OutgoingConnectionError { error, .. } => return Err(error.into()),
            _ => {}
        }
    }
}
