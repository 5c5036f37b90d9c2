//! Gives DCUtR a TCP address to offer.
//!
//! DCUtR offers only the addresses that other nodes have observed. A node that reached its relay
//! over QUIC has no observed TCP address, but a peer with a rule needs one. So this assumes that
//! the NAT preserves the TCP port, as libp2p's identify does.

use super::version::{
    core::{Multiaddr, multiaddr::Protocol},
    swarm::{FromSwarm, ListenAddresses},
};

#[derive(Default)]
pub(super) struct TcpCandidates {
    listening: ListenAddresses,
}

impl TcpCandidates {
    /// Returns the candidates for an external address that follow from `event`.
    pub(super) fn on_swarm_event(&mut self, event: &FromSwarm<'_>) -> Vec<Multiaddr> {
        self.listening.on_swarm_event(event);
        match event {
            FromSwarm::NewExternalAddrCandidate(seen) => tcp_candidates(seen.addr, &self.listening),
            _ => Vec::new(),
        }
    }
}

/// The IP address of `seen`, with each TCP port that this node listens on.
fn tcp_candidates(seen: &Multiaddr, listening: &ListenAddresses) -> Vec<Multiaddr> {
    let is_relayed = seen.iter().any(|part| part == Protocol::P2pCircuit);
    if is_relayed || port_if_plain_tcp(seen).is_some() {
        return Vec::new();
    }
    let ports = listening
        .iter()
        .filter(|own| network_of(own).is_some() && network_of(own) == network_of(seen))
        .filter_map(port_if_plain_tcp);
    let mut ports: Vec<u16> = ports.collect();
    ports.sort_unstable();
    ports.dedup();
    let with_port = |port| seen.iter().take(1).chain([Protocol::Tcp(port)]).collect();
    ports.into_iter().map(with_port).collect()
}

fn port_if_plain_tcp(address: &Multiaddr) -> Option<u16> {
    match address.iter().skip(1).collect::<Vec<_>>()[..] {
        [Protocol::Tcp(port)] | [Protocol::Tcp(port), Protocol::P2p(_)] => Some(port),
        _ => None,
    }
}

/// The version of IP, and whether it is loopback. A dial reuses a listener's port only if both agree.
fn network_of(address: &Multiaddr) -> Option<(u8, bool)> {
    match address.iter().next()? {
        Protocol::Ip4(ip) => Some((4, ip.is_loopback())),
        Protocol::Ip6(ip) => Some((6, ip.is_loopback())),
        _ => None,
    }
}
