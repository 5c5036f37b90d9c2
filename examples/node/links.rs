//! Keeps the node connected to the peers that its operator has named, and directly where it can.

use std::collections::{HashMap, HashSet};

use libp2p::{
    Multiaddr, PeerId, Swarm,
    core::ConnectedPoint,
    swarm::{ConnectionId, dial_opts::DialOpts},
};

use crate::{
    behaviours::{Node, describe},
    output::print,
};

#[derive(Default)]
pub struct Links {
    pub chosen: HashMap<PeerId, Vec<Multiaddr>>,
    relayed: HashSet<ConnectionId>,
}

impl Links {
    /// A fleet may share one list of addresses, so the node leaves itself out.
    pub fn new(addresses: Vec<(PeerId, Multiaddr)>, own_id: PeerId) -> Self {
        let mut links = Self::default();
        for (peer, address) in addresses.into_iter().filter(|(peer, _)| *peer != own_id) {
            links.chosen.entry(peer).or_default().push(address);
        }
        links
    }

    /// A new rule closes a QUIC connection, and somebody has to dial again.
    pub fn dial_the_missing(&self, swarm: &mut Swarm<Node>) {
        for (&peer, addresses) in &self.chosen {
            let dial = DialOpts::peer_id(peer)
                .addresses(addresses.clone())
                .extend_addresses_through_behaviour()
                .build();
            // This fails if the peer is connected already, or denied.
            swarm.dial(dial).ok();
        }
    }

    pub fn opened(&mut self, id: ConnectionId, endpoint: &ConnectedPoint) {
        if endpoint.is_relayed() {
            self.relayed.insert(id);
        }
    }

    /// DCUtR punches a hole only when a relayed connection is new. So if the last direct one has
    /// closed, the relayed ones go too, and the next dial starts afresh.
    pub fn closed(&mut self, swarm: &mut Swarm<Node>, id: ConnectionId, peer: PeerId) {
        let was_direct = !self.relayed.remove(&id);
        let is_direct = |(id, other, _)| other == peer && !self.relayed.contains(&id);
        if was_direct
            && self.chosen.contains_key(&peer)
            && !swarm.behaviour().security.connections().any(is_direct)
        {
            swarm.disconnect_peer_id(peer).ok();
        }
    }

    pub fn list(&self, swarm: &Swarm<Node>) {
        let open: Vec<_> = swarm.behaviour().security.connections().collect();
        print(format!("open connections: {}", open.len()));
        for (id, peer, security) in open {
            let way = if self.relayed.contains(&id) {
                "relayed"
            } else {
                "direct"
            };
            print(format!("open {peer}: {}, {way}", describe(security)));
        }
    }
}
