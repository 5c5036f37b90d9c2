//! The outcome of protocol negotiation.

use libp2p_core::Endpoint;

use crate::noise::Protocol;

/// The result of the negotiation that comes before a handshake, and this node's role in both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Negotiated {
    pub(crate) role: Endpoint,
    pub(crate) protocol: Protocol,
    pub(crate) id: &'static str,
}

impl Negotiated {
    pub(crate) fn new(role: Endpoint, id: &'static str) -> Self {
        let protocol = Protocol::under(id);
        Self { role, protocol, id }
    }
}
