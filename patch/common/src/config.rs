//! libp2p-noise's `Config`, for the version of libp2p that the parent module selects.

use std::{
    collections::HashSet,
    io,
    panic::{RefUnwindSafe, UnwindSafe},
    pin::Pin,
    sync::Once,
};

use futures::{AsyncRead, AsyncWrite, TryFutureExt};
use libp2p_noise_hfs::{Output, internal};

use super::{
    Error, Upgrade, edit,
    identity::{Keypair, PeerId},
    p2p::{
        multihash::Multihash,
        upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo},
    },
};
use crate::configure::apply_settings;

const CLASSICAL_ID: &str = "/noise";
const BYPASSABLE_RULES: &str = "`configure` has set rules that cannot be enforced on rust-libp2p's \
                               QUIC or TLS: if this program uses neither, add `assume_noise_only`";
const WEBRTC_PROLOGUE_PREFIX: &[u8] = b"libp2p-webrtc-noise:";

/// The security upgrade of libp2p-noise-hfs, with the same methods as libp2p-noise's `Config`.
///
/// WebRTC and WebTransport run the first protocol that a `Config` offers, without negotiating. A
/// `Config` that is set up for either of them therefore offers only `/noise`, whatever the policy.
/// Rules are still enforced.
#[derive(Clone, Debug)]
pub struct Config {
    upgrade: Upgrade,
    for_webrtc: bool,
    for_webtransport: bool,
}

// Upstream's `Config` has these traits. Here only the observers lack them, and an observer's panics
// are caught.
impl UnwindSafe for Config {}
impl RefUnwindSafe for Config {}

impl Config {
    /// Creates an upgrade that offers the hybrid protocol and then `/noise`, unless
    /// [`configure`](super::configure) has set another policy.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Noise`] if the system's random number generator fails, if `identity` cannot
    /// sign, or if litep2p's `configure` has set rules without `assume_noise_only`.
    pub fn new(identity: &Keypair) -> Result<Self, Error> {
        let mut is_bypassable = false;
        let upgrade = edit(
            Upgrade::new(identity).map_err(Error::translate)?,
            |config| {
                let config = apply_settings(config);
                is_bypassable = internal::has_bypassable_rules(&config);
                config
            },
        );
        if is_bypassable {
            return Err(Error::Noise(io::Error::other(BYPASSABLE_RULES).into()));
        }
        Ok(Self {
            upgrade,
            for_webrtc: false,
            for_webtransport: false,
        })
    }

    /// Sets the Noise prologue. If it starts with `libp2p-webrtc-noise:`, this `Config` is treated
    /// as being for WebRTC.
    pub fn with_prologue(self, prologue: Vec<u8>) -> Self {
        Self {
            for_webrtc: prologue.starts_with(WEBRTC_PROLOGUE_PREFIX),
            upgrade: edit(self.upgrade, |config| config.with_prologue(prologue)),
            ..self
        }
    }

    /// Sets the certificate hashes that a listener reports and a dialer expects. If the set is not
    /// empty, this `Config` is treated as being for WebTransport.
    pub fn with_webtransport_certhashes(self, certhashes: HashSet<Multihash<64>>) -> Self {
        Self {
            for_webtransport: !certhashes.is_empty(),
            upgrade: edit(self.upgrade, |config| {
                config.with_webtransport_certhashes(certhashes)
            }),
            ..self
        }
    }

    fn negotiates(&self) -> bool {
        !self.for_webrtc && !self.for_webtransport
    }

    fn policy_offers(&self, id: &str) -> bool {
        self.upgrade.protocol_info().any(|offered| offered == id)
    }

    /// Returns the upgrade and the protocol id to run when the caller asks for `id`.
    fn select(self, id: &'static str) -> (Upgrade, &'static str) {
        let allows_classical = self.policy_offers(CLASSICAL_ID);
        // Upstream ignores the id, so a caller that has not negotiated may pass any text.
        if self.negotiates() && (self.policy_offers(id) || !allows_classical) {
            return (self.upgrade, id);
        }
        if !allows_classical {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                tracing::warn!(
                    target: "libp2p_noise_hfs",
                    "WebRTC and WebTransport run /noise although the policy is require-hybrid: \
                     to refuse their connections, add the rule `* hybrid`"
                );
            });
        }
        // If the protocol list included the hybrid id, the peer would report a downgrade.
        let classical = edit(self.upgrade, internal::for_classical_transport);
        (classical, CLASSICAL_ID)
    }
}

impl UpgradeInfo for Config {
    type Info = &'static str;
    type InfoIter = std::vec::IntoIter<Self::Info>;

    fn protocol_info(&self) -> Self::InfoIter {
        match self.negotiates() {
            true => self.upgrade.protocol_info(),
            false => vec![CLASSICAL_ID].into_iter(),
        }
    }
}

impl<T> InboundConnectionUpgrade<T> for Config
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Self::Error>> + Send>>;

    fn upgrade_inbound(self, socket: T, id: Self::Info) -> Self::Future {
        let (upgrade, id) = self.select(id);
        let handshake = upgrade.upgrade_inbound(socket, id);
        Box::pin(handshake.map_err(Error::translate))
    }
}

impl<T> OutboundConnectionUpgrade<T> for Config
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Self::Error>> + Send>>;

    fn upgrade_outbound(self, socket: T, id: Self::Info) -> Self::Future {
        let (upgrade, id) = self.select(id);
        let handshake = upgrade.upgrade_outbound(socket, id);
        Box::pin(handshake.map_err(Error::translate))
    }
}
