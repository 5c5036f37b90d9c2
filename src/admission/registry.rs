//! A node's open tickets, which it reviews when the rules change.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, Once, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use futures::channel::mpsc;
use libp2p_identity::PeerId;

use super::{Enforcement, Issuer, Ticket};
use crate::{
    error::Error,
    key::Fingerprint,
    lock::lock,
    peers::{Change, KnownPeers, Rule, Subscriber},
};

pub(super) struct Registry {
    local_peer: PeerId,
    enforcement: Enforcement,
    local_key: Mutex<LocalKey>,
    /// By peer, and then by serial number.
    tickets: Mutex<BTreeMap<(PeerId, u64), Weak<Ticket>>>,
    next_serial: AtomicU64,
    behaviours: Mutex<Vec<mpsc::UnboundedSender<Arc<Ticket>>>>,
    nothing_closes_warning: Once,
    missing_guard_warning: Once,
}

#[derive(Clone, Copy, PartialEq)]
enum LocalKey {
    NotYetKnown,
    Absent,
    Present(Fingerprint),
}

impl Registry {
    /// A node may have a `Config` for each transport, and yet another for its behaviour. Those with
    /// the same identity, rules and enforcement share one registry.
    pub(super) fn of_node(
        rules: &KnownPeers,
        local_peer: PeerId,
        enforcement: Enforcement,
    ) -> Arc<Self> {
        let is_same_node =
            |other: &Self| other.local_peer == local_peer && other.enforcement == enforcement;
        rules.subscribers().find_or_add(is_same_node, || Self {
            local_peer,
            enforcement,
            local_key: Mutex::new(LocalKey::NotYetKnown),
            tickets: Mutex::default(),
            next_serial: AtomicU64::new(0),
            behaviours: Mutex::default(),
            nothing_closes_warning: Once::new(),
            missing_guard_warning: Once::new(),
        })
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.next_serial.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn insert(&self, ticket: &Arc<Ticket>) {
        lock(&self.tickets).insert((ticket.peer, ticket.serial), Arc::downgrade(ticket));
    }

    pub(super) fn remove(&self, ticket: &Ticket) {
        lock(&self.tickets).remove(&(ticket.peer, ticket.serial));
    }

    /// Collects the tickets, so that none is dropped under the lock: its `Drop` takes that lock.
    fn tickets_of(&self, peer: PeerId) -> Vec<Arc<Ticket>> {
        let tickets = lock(&self.tickets);
        let of_peer = tickets.range((peer, 0)..=(peer, u64::MAX));
        of_peer.filter_map(|(_, ticket)| ticket.upgrade()).collect()
    }

    fn all_tickets(&self) -> Vec<Arc<Ticket>> {
        let tickets = lock(&self.tickets);
        tickets.values().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn has_ticket_from_behaviour(&self, peer: PeerId) -> bool {
        let is_from_behaviour = |ticket: &Arc<Ticket>| ticket.issuer == Issuer::Behaviour;
        self.has_behaviour() && self.tickets_of(peer).iter().any(is_from_behaviour)
    }

    #[cfg(feature = "_any-swarm")]
    pub(super) fn add_behaviour(&self) -> mpsc::UnboundedReceiver<Arc<Ticket>> {
        let (sender, receiver) = mpsc::unbounded();
        lock(&self.behaviours).push(sender);
        receiver
    }

    pub(super) fn has_behaviour(&self) -> bool {
        let behaviours = lock(&self.behaviours);
        behaviours.iter().any(|behaviour| !behaviour.is_closed())
    }

    pub(super) fn send_to_behaviours(&self, ticket: &Arc<Ticket>) {
        lock(&self.behaviours).retain(|behaviour| behaviour.unbounded_send(ticket.clone()).is_ok());
    }

    pub(super) fn set_local_key(&self, rules: &KnownPeers, key: Option<Fingerprint>) {
        let key = key.map_or(LocalKey::Absent, LocalKey::Present);
        let old_key = std::mem::replace(&mut *lock(&self.local_key), key);
        if old_key != key {
            self.warn_of_a_wrong_pin(rules);
        }
    }

    /// Other nodes with these rules would refuse this one, and only their logs would say so.
    fn warn_of_a_wrong_pin(&self, rules: &KnownPeers) {
        let rule = rules.rule(&self.local_peer);
        let Rule::MlDsa(pinned) = &rule else {
            return;
        };
        let own_key = match *lock(&self.local_key) {
            LocalKey::NotYetKnown => return,
            LocalKey::Present(key) if pinned.contains(&key) => return,
            LocalKey::Present(key) => key.to_string(),
            LocalKey::Absent => "none".into(),
        };
        tracing::warn!(
            %rule,
            %own_key,
            "the known peers pin this node to a key that it does not have, so every node with \
             these rules will refuse it"
        );
    }

    pub(super) fn warn_that_nothing_closes(&self, error: &Error) {
        self.nothing_closes_warning.call_once(|| {
            tracing::warn!(
                %error,
                remedy = "set Enforcement::Always, or give the swarm a Config::behaviour that was \
                          made after with_known_peers",
                "the rules now forbid an open connection, and nothing will close it"
            );
        });
    }

    pub(super) fn warn_of_a_missing_guard(&self) {
        self.missing_guard_warning.call_once(|| {
            tracing::warn!(
                remedy = "put Config::guard round the transport",
                "a connection runs the other protocol of Config::beside, outside a guard, so a \
                 change of the rules may not close it"
            );
        });
    }
}

impl Subscriber for Registry {
    fn on_change(&self, rules: &KnownPeers, change: &Change) {
        let tickets = if change.is_default_changed {
            self.all_tickets()
        } else {
            let peers = change.peers.iter();
            peers.flat_map(|&peer| self.tickets_of(peer)).collect()
        };
        for ticket in &tickets {
            ticket.review();
        }
        if change.is_reload || change.peers.contains(&self.local_peer) {
            self.warn_of_a_wrong_pin(rules);
        }
    }
}
