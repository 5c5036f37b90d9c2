//! The node's behaviours, and what it does with their events.

use std::error::Error;

use libp2p::{
    StreamProtocol,
    connection_limits::{self, ConnectionLimits},
    dcutr, gossipsub, identify,
    identity::Keypair,
    kad::{self, store::MemoryStore},
    relay,
    swarm::NetworkBehaviour,
};
use libp2p_noise_hfs::{Event, Security};

use crate::output::print;

const KADEMLIA: StreamProtocol = StreamProtocol::new("/noise-hfs-example/kad/1.0.0");
const TOPIC: &str = "noise-hfs-example";

/// Half of the 1,024 files that a process may have open by default. The stack itself limits the
/// connections that are still in their handshake.
const MAX_INBOUND_CONNECTIONS: u32 = 512;

#[derive(NetworkBehaviour)]
pub struct Node {
    // First, so that no other behaviour sets up a connection that it denies.
    pub security: libp2p_noise_hfs::Behaviour,
    pub limits: connection_limits::Behaviour,
    relay: relay::client::Behaviour,
    dcutr: dcutr::Behaviour,
    identify: identify::Behaviour,
    kademlia: kad::Behaviour<MemoryStore>,
    gossipsub: gossipsub::Behaviour,
}

impl Node {
    pub fn new(
        identity: &Keypair,
        security: libp2p_noise_hfs::Behaviour,
        relay: relay::client::Behaviour,
    ) -> Result<Self, Box<dyn Error>> {
        let id = identity.public().to_peer_id();
        let mut kademlia =
            kad::Behaviour::with_config(id, MemoryStore::new(id), kad::Config::new(KADEMLIA));
        // Otherwise it answers no query until it has confirmed a public address.
        kademlia.set_mode(Some(kad::Mode::Server));
        let signed = gossipsub::MessageAuthenticity::Signed(identity.clone());
        let mut gossipsub = gossipsub::Behaviour::new(signed, gossipsub::Config::default())?;
        gossipsub.subscribe(&gossipsub::IdentTopic::new(TOPIC))?;
        let about = identify::Config::new("/noise-hfs-example/1.0.0".into(), identity.public());
        let limits = ConnectionLimits::default()
            .with_max_established_incoming(Some(MAX_INBOUND_CONNECTIONS));
        Ok(Self {
            security,
            limits: connection_limits::Behaviour::new(limits),
            relay,
            dcutr: dcutr::Behaviour::new(id),
            identify: identify::Behaviour::new(about),
            kademlia,
            gossipsub,
        })
    }

    pub fn publish(&mut self, line: String) {
        let topic = gossipsub::IdentTopic::new(TOPIC);
        if let Err(error) = self.gossipsub.publish(topic, line) {
            tracing::warn!("not sent: {error}");
        }
    }

    pub fn handle(&mut self, event: NodeEvent) {
        match event {
            NodeEvent::Security(Event::Established { peer, security, .. }) => {
                print(format!("connected {peer}: {}", describe(security)));
            }
            // A later dial then has all the peer's addresses, QUIC and TCP together.
            NodeEvent::Identify(identify::Event::Received { peer_id, info, .. })
                if info.protocols.contains(&KADEMLIA) =>
            {
                for address in info.listen_addrs {
                    self.kademlia.add_address(&peer_id, address);
                }
            }
            NodeEvent::Gossipsub(gossipsub::Event::Message { message, .. }) => {
                let text = String::from_utf8_lossy(&message.data);
                print(format!("message: {}", text.escape_debug()));
            }
            _ => {}
        }
    }
}

pub fn describe(security: Option<Security>) -> String {
    match security {
        Some(security) if security.is_pinned() => "hybrid, pinned".into(),
        Some(security) => security.protocol().to_string(),
        None => "another protocol, such as QUIC".into(),
    }
}
