//! Kademlia and gossipsub on the transport, in a network that is half way through a roll-out.

use std::{collections::HashSet, time::Duration};

use futures::{StreamExt, stream::select_all};
use libp2p::{
    Swarm, SwarmBuilder,
    gossipsub::{self, IdentTopic, MessageAuthenticity},
    identity::Keypair,
    kad::{self, store::MemoryStore},
    swarm::{NetworkBehaviour, SwarmEvent},
};
use libp2p_noise_hfs::{Behaviour, Config, Event, KnownPeers, Policy, Protocol, Rule};

use crate::support::{
    PATIENCE, bounded,
    node::{LOOPBACK, listen},
};

const NODES: usize = 12;

#[derive(NetworkBehaviour)]
struct Stack {
    hfs: Behaviour,
    kad: kad::Behaviour<MemoryStore>,
    gossip: gossipsub::Behaviour,
}

/// Members have a rule for one another. The rest are classical.
fn node(is_member: bool, members: &KnownPeers) -> Swarm<Stack> {
    let identity = Keypair::generate_ed25519();
    let id = identity.public().to_peer_id();
    let config = Config::new(&identity).unwrap();
    let stack = if is_member {
        members.insert(id, Rule::Hybrid);
        config.with_known_peers(members.clone()).stack()
    } else {
        config.with_policy(Policy::ClassicalOnly).stack()
    };
    let (transport, hfs) = stack.with_timeout(PATIENCE).build().unwrap();
    let mut kad = kad::Behaviour::new(id, MemoryStore::new(id));
    kad.set_mode(Some(kad::Mode::Server));
    let mut gossip = gossipsub::ConfigBuilder::default();
    gossip.heartbeat_interval(Duration::from_millis(200));
    let gossip = gossipsub::Behaviour::new(
        MessageAuthenticity::Signed(identity.clone()),
        gossip.build().unwrap(),
    );
    SwarmBuilder::with_existing_identity(identity)
        .with_tokio()
        .with_other_transport(|_| transport)
        .unwrap()
        .with_behaviour(|_| Stack {
            hfs,
            kad,
            gossip: gossip.unwrap(),
        })
        .unwrap()
        .with_swarm_config(|config| config.with_idle_connection_timeout(PATIENCE))
        .with_connection_timeout(PATIENCE)
        .build()
}

#[tokio::test]
async fn a_lookup_finds_every_node_and_gossip_reaches_them_all() {
    let members = KnownPeers::new();
    let topic = IdentTopic::new("fleet");
    let is_member = |index: usize| index.is_multiple_of(2);
    let mut nodes: Vec<_> = (0..NODES)
        .map(|index| node(is_member(index), &members))
        .collect();
    // Each knows only the next.
    for index in 0..NODES {
        let address = listen(&mut nodes[index], LOOPBACK).await;
        let id = *nodes[index].local_peer_id();
        nodes[index]
            .behaviour_mut()
            .gossip
            .subscribe(&topic)
            .unwrap();
        if index > 0 {
            nodes[index - 1]
                .behaviour_mut()
                .kad
                .add_address(&id, address);
        }
    }
    nodes[0]
        .behaviour_mut()
        .kad
        .get_closest_peers(b"anything".to_vec());

    let mut found = 0;
    let mut subscribed = HashSet::new();
    let mut reached = HashSet::new();
    let mut is_published = false;
    while reached.len() < NODES - 1 {
        let indexed = nodes.iter_mut().enumerate();
        let mut events =
            select_all(indexed.map(|(index, node)| node.map(move |event| (index, event))));
        let (index, SwarmEvent::Behaviour(event)) = bounded(events.select_next_some()).await else {
            continue;
        };
        drop(events);
        match event {
            StackEvent::Hfs(Event::Established { peer, security, .. }) => {
                let both_are_members = is_member(index) && members.rule(&peer) == Rule::Hybrid;
                assert_eq!(
                    security.unwrap().protocol() == Protocol::Hybrid,
                    both_are_members
                );
            }
            StackEvent::Kad(kad::Event::OutboundQueryProgressed {
                result: kad::QueryResult::GetClosestPeers(result),
                ..
            }) => {
                found = result.unwrap().peers.len();
                assert_eq!(found, NODES - 1);
            }
            StackEvent::Gossip(gossipsub::Event::Subscribed { peer_id, .. }) if index == 0 => {
                subscribed.extend([peer_id])
            }
            StackEvent::Gossip(gossipsub::Event::Message { .. }) => reached.extend([index]),
            _ => {}
        }
        if found > 0 && subscribed.len() == NODES - 1 && !std::mem::replace(&mut is_published, true)
        {
            nodes[0]
                .behaviour_mut()
                .gossip
                .publish(topic.clone(), [1; 2000])
                .unwrap();
        }
    }
}
