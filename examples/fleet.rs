//! A fleet whose members pin each other's ML-DSA keys, and which stays open to the public.

#[path = "common/causes.rs"]
mod causes;

use std::{error::Error, time::Duration};

use futures::StreamExt;
use libp2p::{
    Multiaddr, Swarm, SwarmBuilder,
    identity::Keypair,
    multiaddr::Protocol,
    noise,
    swarm::{NetworkBehaviour, SwarmEvent, dummy},
    tcp, yamux,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, MlDsaKey};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A node of the fleet.
fn member(identity: &Keypair, key: MlDsaKey, peers: &KnownPeers) -> Result<Swarm<Behaviour>> {
    let (transport, behaviour) = Config::new(identity)?
        .with_known_peers(peers.clone())
        .with_ml_dsa_key(key)
        .bare_stack()
        .with_other_transport(|config| {
            Ok(config.transport(tcp::tokio::Transport::default(), yamux::Config::default()))
        })
        .build()?;
    Ok(SwarmBuilder::with_existing_identity(identity.clone())
        .with_tokio()
        .with_other_transport(|_| transport)?
        .with_behaviour(|_| behaviour)?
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

/// Makes `visitor` dial `host`, and prints whether it was admitted.
async fn visit(
    host: &mut Swarm<Behaviour>,
    address: &Multiaddr,
    name: &str,
    mut visitor: Swarm<impl NetworkBehaviour<ToSwarm: Send> + Send>,
) -> Result<()> {
    visitor.dial(address.clone())?;
    tokio::spawn(visitor.for_each(|_| async {}));
    let verdict = tokio::time::timeout(Duration::from_secs(60), verdict(host)).await?;
    println!("{name:<28}{verdict}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let alice = Keypair::generate_ed25519();
    let bob = Keypair::generate_ed25519();
    let carol = Keypair::generate_ed25519();
    let public = Keypair::generate_ed25519();
    let alice_key = MlDsaKey::generate()?;
    let bob_key = MlDsaKey::generate()?;
    let id = |identity: &Keypair| identity.public().to_peer_id();

    // A real node has `KnownPeers::watch(["known_peers"])`.
    let rules = [
        format!("{} {}  # Alice", id(&alice), alice_key.fingerprint()),
        format!("{} {}  # Bob", id(&bob), bob_key.fingerprint()),
        format!("{} hybrid  # Carol", id(&carol)),
        "* any".into(),
    ]
    .join("\n");
    println!("The fleet's known peers:\n{rules}\n\nWho gets in at Alice:");
    let peers: KnownPeers = rules.parse()?;

    let mut alice = member(&alice, alice_key, &peers)?;
    alice.listen_on("/ip4/127.0.0.1/tcp/0".parse()?)?;
    let Some(SwarmEvent::NewListenAddr { address, .. }) = alice.next().await else {
        return Err("cannot listen on loopback".into());
    };
    let address = address.with(Protocol::P2p(*alice.local_peer_id()));

    let visitor = member(&bob, bob_key, &peers)?;
    visit(&mut alice, &address, "Bob", visitor).await?;

    let visitor = stock(&public)?;
    visit(&mut alice, &address, "A public peer", visitor).await?;

    let visitor = stock(&carol)?;
    visit(&mut alice, &address, "Carol, rolled back", visitor).await?;

    // The thief has Bob's identity key, but not his ML-DSA key.
    let visitor = member(&bob, MlDsaKey::generate()?, &peers)?;
    visit(&mut alice, &address, "A thief of Bob's identity", visitor).await
}
