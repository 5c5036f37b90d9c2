//! A fleet that demands the most of its own members, and stays open to the public.

#[path = "common/causes.rs"]
mod causes;

use std::{error::Error, time::Duration};

use futures::StreamExt;
use libp2p::{
    Swarm, SwarmBuilder,
    identity::Keypair,
    noise,
    swarm::{SwarmEvent, dummy},
    tcp, yamux,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, MlDsaKey};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn member(identity: &Keypair, key: MlDsaKey, peers: &KnownPeers) -> Result<Swarm<Behaviour>> {
    let config = Config::new(identity)?
        .with_known_peers(peers.clone())
        .with_ml_dsa_key(key);
    let tcp = tcp::tokio::Transport::default();
    Ok(SwarmBuilder::with_existing_identity(identity.clone())
        .with_tokio()
        .with_other_transport(|_| config.transport(tcp, yamux::Config::default()))?
        .with_behaviour(|_| config.behaviour())?
        .build())
}

/// A node on libp2p-noise.
fn stock(identity: &Keypair) -> Result<Swarm<dummy::Behaviour>> {
    Ok(SwarmBuilder::with_existing_identity(identity.clone())
        .with_tokio()
        .with_tcp(
            tcp::Config::default(),
            noise::Config::new,
            yamux::Config::default,
        )?
        .with_behaviour(|_| dummy::Behaviour)?
        .build())
}

/// What became of the next peer that dials `swarm`.
async fn verdict(swarm: &mut Swarm<Behaviour>) -> String {
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::ConnectionEstablished { connection_id, .. } => {
                return match swarm.behaviour().security(connection_id) {
                    Some(security) if security.is_pinned() => {
                        "in, over hybrid, with a pinned ML-DSA key".into()
                    }
                    Some(security) => format!("in, over {}", security.protocol()),
                    None => "in, over another transport".into(),
                };
            }
            SwarmEvent::IncomingConnectionError { error, .. } => {
                return format!("out: {}", causes::causes(&error));
            }
            _ => {}
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let [alice, bob, carol, public] = [(); 4].map(|()| Keypair::generate_ed25519());
    let (alice_key, bob_key) = (MlDsaKey::generate()?, MlDsaKey::generate()?);
    let id = |identity: &Keypair| identity.public().to_peer_id();

    // A real node has `KnownPeers::load("known_peers")`.
    let rules = [
        format!("{} {}  # Alice", id(&alice), alice_key.fingerprint()),
        format!("{} {}  # Bob", id(&bob), bob_key.fingerprint()),
        format!("{} hybrid  # Carol", id(&carol)),
    ]
    .join("\n");
    println!("The fleet's known peers:\n{rules}\n\nWho gets in at Alice:");
    let peers: KnownPeers = rules.parse()?;

    let mut alice = member(&alice, alice_key, &peers)?;
    alice.listen_on("/ip4/127.0.0.1/tcp/0".parse()?)?;
    let Some(SwarmEvent::NewListenAddr { address, .. }) = alice.next().await else {
        return Err("cannot listen on loopback".into());
    };
    let address = address.with(libp2p::multiaddr::Protocol::P2p(*alice.local_peer_id()));

    macro_rules! visit {
        ($name:expr, $swarm:expr) => {
            let mut swarm = $swarm;
            swarm.dial(address.clone())?;
            tokio::spawn(swarm.for_each(|_| async {}));
            let verdict = tokio::time::timeout(Duration::from_secs(60), verdict(&mut alice));
            println!("{:<28}{}", $name, verdict.await?);
        };
    }
    visit!("Bob", member(&bob, bob_key, &peers)?);
    visit!("A public peer", stock(&public)?);
    visit!("Carol, rolled back", stock(&carol)?);
    visit!(
        "A thief of Bob's identity",
        member(&bob, MlDsaKey::generate()?, &peers)?
    );
    Ok(())
}
