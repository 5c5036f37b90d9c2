//! Labels for connections, in the orders of events that a real swarm gives only by chance.

use libp2p_core::{ConnectedPoint, Endpoint, transport::PortUse};
use libp2p_identity::PeerId;
use libp2p_swarm::ConnectionId;

use crate::{
    Protocol::{self, Classical, Hybrid},
    Security,
    peers::labels::{Finished, Labels},
};

const IP: &str = "/ip4/127.0.0.1/tcp/1";
const OTHER_IP: &str = "/ip4/127.0.0.2/tcp/1";
const NAME: &str = "/dns4/a.example/tcp/1";
const LIST: &str = "/dnsaddr/a.example";

/// A swarm's dials to one peer, numbered in order.
struct Dials {
    labels: Labels,
    peer: PeerId,
    addresses: Vec<&'static str>,
}

impl Dials {
    fn to(addresses: &[&'static str]) -> Self {
        let (mut labels, peer) = (Labels::default(), PeerId::random());
        for (number, address) in addresses.iter().enumerate() {
            labels.expect_dial(
                ConnectionId::new_unchecked(number),
                Some(peer),
                &[address.parse().unwrap()],
            );
        }
        Self {
            labels,
            peer,
            addresses: addresses.into(),
        }
    }

    fn point(&self, address: &str) -> ConnectedPoint {
        ConnectedPoint::Dialer {
            address: format!("{address}/p2p/{}", self.peer).parse().unwrap(),
            role_override: Endpoint::Dialer,
            port_use: PortUse::Reuse,
        }
    }

    fn finish(mut self, address: &str, protocol: Protocol) -> Self {
        let (point, security) = (self.point(address), Security::new(protocol));
        self.labels.add(Finished {
            peer: self.peer,
            point,
            security,
        });
        self
    }

    fn settle(&mut self, number: usize) -> Option<Protocol> {
        let (id, point) = (
            ConnectionId::new_unchecked(number),
            self.point(self.addresses[number]),
        );
        Some(self.labels.settle(id, self.peer, &point)?.protocol())
    }
}

#[test]
fn two_that_have_finished_at_different_addresses_keep_their_own_labels() {
    let mut dials = Dials::to(&[IP, OTHER_IP])
        .finish(OTHER_IP, Hybrid)
        .finish(IP, Classical);
    assert_eq!(
        [dials.settle(0), dials.settle(1)],
        [Some(Classical), Some(Hybrid)]
    );
}

#[test]
fn two_at_one_address_get_a_label_only_if_there_is_no_doubt() {
    let both = |first, second| {
        let mut dials = Dials::to(&[IP, IP]).finish(IP, first).finish(IP, second);
        [dials.settle(0), dials.settle(1)]
    };
    assert_eq!(both(Hybrid, Hybrid), [Some(Hybrid); 2]);
    assert_eq!(both(Hybrid, Classical), [None; 2]);

    let mut in_turn = Dials::to(&[IP, IP]).finish(IP, Hybrid);
    assert_eq!(in_turn.settle(1), Some(Hybrid));
    assert_eq!(in_turn.finish(IP, Classical).settle(0), Some(Classical));
}

#[test]
fn a_connection_by_another_transport_does_not_take_a_label_that_is_waiting() {
    for other in ["/ip4/127.0.0.1/udp/1/quic-v1", OTHER_IP, NAME, LIST] {
        let mut dials = Dials::to(&[IP, other]).finish(IP, Hybrid);
        assert_eq!(
            [dials.settle(1), dials.settle(0)],
            [None, Some(Hybrid)],
            "{other}"
        );
    }
}

#[test]
fn a_name_that_was_resolved_outside_is_matched_when_it_has_no_rival() {
    for names in [&[NAME][..], &[LIST], &[NAME, "/dns/b.example/tcp/1"]] {
        assert_eq!(Dials::to(names).finish(IP, Hybrid).settle(0), Some(Hybrid));
    }
    assert_eq!(Dials::to(&[LIST, LIST]).finish(IP, Hybrid).settle(0), None);
    assert_eq!(
        Dials::to(&["/dns4/a.example/udp/1/quic-v1"])
            .finish(IP, Hybrid)
            .settle(0),
        None
    );
}
