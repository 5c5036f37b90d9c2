//! A node behind an attacker who strips the hybrid ids from its negotiation.

use libp2p::core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};

/// Negotiates only `/noise`, while its handshake still lists every id of the upgrade inside.
#[derive(Clone)]
pub struct Stripped<U>(pub U);

impl<U: UpgradeInfo> UpgradeInfo for Stripped<U> {
    type Info = U::Info;
    type InfoIter = Option<U::Info>;

    fn protocol_info(&self) -> Self::InfoIter {
        let mut ids = self.0.protocol_info().into_iter();
        ids.find(|id| id.as_ref() == "/noise")
    }
}

impl<T, U: InboundConnectionUpgrade<T>> InboundConnectionUpgrade<T> for Stripped<U> {
    type Output = U::Output;
    type Error = U::Error;
    type Future = U::Future;

    fn upgrade_inbound(self, socket: T, id: U::Info) -> U::Future {
        self.0.upgrade_inbound(socket, id)
    }
}

impl<T, U: OutboundConnectionUpgrade<T>> OutboundConnectionUpgrade<T> for Stripped<U> {
    type Output = U::Output;
    type Error = U::Error;
    type Future = U::Future;

    fn upgrade_outbound(self, socket: T, id: U::Info) -> U::Future {
        self.0.upgrade_outbound(socket, id)
    }
}
