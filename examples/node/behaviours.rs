//! The node's behaviours, the limits that each needs on a public network, and their events.

use std::{error::Error, time::Duration};

use libp2p::{
    StreamProtocol,
    connection_limits::{self, ConnectionLimits},
    dcutr,
    gossipsub::{self, IdentityTransform, WhitelistSubscriptionFilter},
    identify,
    identity::Keypair,
    kad::{self, store::MemoryStore},
    ping, relay,
    swarm::NetworkBehaviour,
};
use libp2p_noise_hfs::{Event, Security};

use crate::output::print;

const KADEMLIA: StreamProtocol = StreamProtocol::new("/noise-hfs-example/kad/1.0.0");
const TOPIC: &str = "noise-hfs-example";

/// Kademlia would keep every address that a peer ever claims.
const MAX_ADDRESSES_PER_PEER: usize = 16;

/// Pings find a peer that has vanished, and keep a proxy from cutting a quiet connection. libp2p
/// reports only the second failure in a row, so a dead connection is found within four times this.
const PING_PERIOD: Duration = Duration::from_secs(10);

#[derive(NetworkBehaviour)]
pub struct Node {
    // This comes first, so that no other behaviour sets up a connection that it is going to deny.
    pub security: libp2p_noise_hfs::Behaviour,
    pub limits: connection_limits::Behaviour,
    relay: relay::client::Behaviour,
    dcutr: dcutr::Behaviour,
    identify: identify::Behaviour,
    ping: ping::Behaviour,
    kademlia: kad::Behaviour<MemoryStore>,
    pub gossipsub: gossipsub::Behaviour<IdentityTransform, WhitelistSubscriptionFilter>,
}

impl Node {
    pub fn new(
        identity: &Keypair,
        security: libp2p_noise_hfs::Behaviour,
        relay: relay::client::Behaviour,
    ) -> Result<Self, Box<dyn Error>> {
        let id = identity.public().to_peer_id();
        let mut settings = kad::Config::new(KADEMLIA);
        // This node only routes, and stores no other peer's records.
        settings.set_record_filtering(kad::StoreInserts::FilterBoth);
        let mut kademlia = kad::Behaviour::with_config(id, MemoryStore::new(id), settings);
        // Otherwise it answers no query until it has confirmed a public address.
        kademlia.set_mode(Some(kad::Mode::Server));

        let topic = gossipsub::IdentTopic::new(TOPIC);
        let mut gossipsub = gossipsub::Behaviour::new_with_subscription_filter(
            gossipsub::MessageAuthenticity::Signed(identity.clone()),
            gossipsub::Config::default(),
            WhitelistSubscriptionFilter([topic.hash()].into()),
        )?;
        gossipsub.subscribe(&topic)?;

        let about = identify::Config::new("/noise-hfs-example/1.0.0".into(), identity.public());
        let ping = ping::Config::new()
            .with_interval(PING_PERIOD)
            .with_timeout(PING_PERIOD);
        Ok(Self {
            security,
            limits: connection_limits::Behaviour::new(limits_for_unknown_peers()),
            relay,
            dcutr: dcutr::Behaviour::new(id),
            identify: identify::Behaviour::new(about),
            ping: ping::Behaviour::new(ping),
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
                self.kademlia.remove_peer(&peer_id);
                for address in info.listen_addrs.into_iter().take(MAX_ADDRESSES_PER_PEER) {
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

/// Divides the process's file descriptors, and leaves some for known peers and for reading the
/// rules.
fn limits_for_unknown_peers() -> ConnectionLimits {
    const USUAL_FILES: u64 = 1024;
    // This never lowers the limit, and returns the one that is in force.
    let files = rlimit::increase_nofile_limit(USUAL_FILES).unwrap_or(USUAL_FILES);
    let for_handshakes = (files / 2).min(2048);
    let rest = u32::try_from(files - for_handshakes).unwrap_or(u32::MAX);
    ConnectionLimits::default()
        .with_max_established_incoming(Some(rest / 2))
        .with_max_established_outgoing(Some(rest / 8))
        .with_max_pending_outgoing(Some(rest / 32))
}

pub fn describe(security: Option<Security>) -> String {
    match security {
        Some(security) if security.is_pinned() => "hybrid, pinned".into(),
        Some(security) => security.protocol().to_string(),
        None => "another protocol, such as QUIC".into(),
    }
}
