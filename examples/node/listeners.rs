//! Keeps the node listening. A listener closes by itself when its relay restarts or cannot be reached.

use std::collections::HashMap;

use libp2p::{Multiaddr, Swarm, core::transport::ListenerId};

use crate::{behaviours::Node, causes::causes};

#[derive(Default)]
pub struct Listeners {
    open: HashMap<ListenerId, Multiaddr>,
    closed: Vec<Multiaddr>,
}

impl Listeners {
    pub fn open(&mut self, swarm: &mut Swarm<Node>, address: &Multiaddr) -> Result<(), String> {
        let id = swarm
            .listen_on(address.clone())
            .map_err(|error| format!("cannot listen on {address}: {}", causes(&error)))?;
        self.open.insert(id, address.clone());
        Ok(())
    }

    pub fn closed(&mut self, id: ListenerId) {
        if let Some(address) = self.open.remove(&id) {
            tracing::warn!(%address, "a listener has closed, and will be opened again");
            self.closed.push(address);
        }
    }

    pub fn reopen(&mut self, swarm: &mut Swarm<Node>) {
        for address in std::mem::take(&mut self.closed) {
            if let Err(error) = self.open(swarm, &address) {
                tracing::warn!("{error}");
                self.closed.push(address);
            }
        }
    }
}
