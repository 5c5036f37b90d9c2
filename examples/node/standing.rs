//! Tells the other behaviours what the rules say.

use std::collections::HashSet;

use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::behaviours::Node;

#[derive(Default)]
pub struct Standing {
    /// They are exempt from the connection limits.
    welcome: HashSet<PeerId>,
    /// Their gossip is dropped, whoever passes it on.
    denied: HashSet<PeerId>,
}

impl Standing {
    /// `chosen` are the peers that the operator has named.
    pub fn update(
        &mut self,
        node: &mut Node,
        rules: &KnownPeers,
        chosen: impl Iterator<Item = PeerId>,
    ) {
        let mut new = Self::default();
        new.welcome.extend(chosen);
        for (peer, rule) in rules.iter() {
            match rule {
                Rule::Deny => new.denied.insert(peer),
                _ => new.welcome.insert(peer),
            };
        }
        for peer in self.welcome.difference(&new.welcome) {
            node.limits.remove_peer_id(peer);
        }
        for peer in new.welcome.difference(&self.welcome) {
            node.limits.bypass_peer_id(peer);
        }
        for peer in self.denied.difference(&new.denied) {
            node.gossipsub.remove_blacklisted_peer(peer);
        }
        for peer in new.denied.difference(&self.denied) {
            node.gossipsub.blacklist_peer(peer);
        }
        *self = new;
    }
}
