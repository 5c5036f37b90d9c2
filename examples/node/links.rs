//! Keeps the node connected to the peers that its operator has named, and directly where it can.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use libp2p::{
    Multiaddr, PeerId, Swarm,
    core::ConnectedPoint,
    ping,
    swarm::{ConnectionId, dial_opts::DialOpts},
};

use crate::{
    behaviours::{Node, describe},
    output::print,
};

const MIN_BACK_OFF: Duration = Duration::from_secs(1);
const MAX_BACK_OFF: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Links {
    pub chosen: HashMap<PeerId, Vec<Multiaddr>>,
    /// The peers that have been dialed since they last answered a ping.
    back_offs: HashMap<PeerId, BackOff>,
    relayed: HashSet<ConnectionId>,
}

struct BackOff {
    last_dial: Instant,
    pause: Duration,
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

    /// Dials each chosen peer that is not connected, and waits twice as long after each attempt.
    pub fn dial_the_missing(&mut self, swarm: &mut Swarm<Node>) {
        for (&peer, addresses) in &self.chosen {
            let pause = match self.back_offs.get(&peer) {
                Some(back_off) if back_off.last_dial.elapsed() < back_off.pause => continue,
                Some(back_off) => (2 * back_off.pause).min(MAX_BACK_OFF),
                None => MIN_BACK_OFF,
            };
            let dial = DialOpts::peer_id(peer)
                .addresses(addresses.clone())
                .extend_addresses_through_behaviour()
                .build();
            // This fails if the peer is connected already, or denied.
            if swarm.dial(dial).is_ok() {
                let last_dial = Instant::now();
                self.back_offs.insert(peer, BackOff { last_dial, pause });
            }
        }
    }

    /// Only an answer resets the back-off. `ConnectionEstablished` must not, because a dialer gets
    /// that event even if the listener then refuses it.
    pub fn pinged(&mut self, swarm: &mut Swarm<Node>, ping: ping::Event) {
        match ping.result {
            Ok(_) => {
                self.back_offs.remove(&ping.peer);
            }
            Err(ping::Failure::Unsupported) => {}
            // TCP takes a quarter of an hour to notice that a host has vanished.
            Err(error) => {
                tracing::warn!(peer = %ping.peer, %error, "closing a connection after failed pings");
                swarm.close_connection(ping.connection);
            }
        }
    }

    pub fn opened(&mut self, id: ConnectionId, endpoint: &ConnectedPoint) {
        if endpoint.is_relayed() {
            self.relayed.insert(id);
        }
    }

    /// DCUtR only punches a hole when a relayed connection is new. So when the last direct
    /// connection closes, this closes the relayed ones too, and the next dial starts again.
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
