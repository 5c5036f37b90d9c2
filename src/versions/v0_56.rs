//! The types for swarms on libp2p 0.56. Needs the feature `libp2p-0_56`. The feature `swarm-0_56`
//! adds `Config::bare_stack` and `Config::transport`, and `stack-0_56` adds `Config::stack`.
//!
//! Use [`Config::new`] in place of `libp2p::noise::Config::new`, and change its settings with
//! [`Config::map`]. It runs the same code as [`crate::Config`], with the types of libp2p 0.56.
//!
//! Observers, rules and errors always use the `PeerId` of libp2p 0.57. Convert it with
//! [`peer_id_to_0_57`] and [`peer_id_from_0_57`].

#[path = "../upgrade/beside.rs"]
mod beside;
#[cfg(all(feature = "stack-0_56", not(target_arch = "wasm32")))]
#[path = "../stack/built_in/mod.rs"]
mod built_in;
#[cfg(feature = "swarm-0_56")]
#[path = "../stack/swarm/mod.rs"]
mod swarm;

use std::sync::Arc;

use futures::{AsyncRead, AsyncWrite, FutureExt, TryFutureExt, future::BoxFuture};
use libp2p_core::upgrade as current;
use libp2p_core_0_43::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p_identity::PublicKey;

pub use self::beside::Beside;
#[cfg(feature = "swarm-0_56")]
pub use self::swarm::{Behaviour, Event, StackBuilder};
use self::version::{Keypair, PeerId};
use crate::{
    Error, Output, WithoutRules,
    config::{IsUpgrade, Settings},
    crypto::SystemEntropy,
    payload::Signer,
};

mod version {
    pub(super) use libp2p_core_0_43 as core;
    pub(super) use libp2p_identity_0_2::{Keypair, PeerId};
    #[cfg(all(feature = "stack-0_56", not(target_arch = "wasm32")))]
    pub(super) use {
        super::built_in::BuiltIn, hickory_resolver_0_25 as hickory, libp2p_dns_0_44 as dns,
        libp2p_quic_0_13 as quic, libp2p_relay_0_21 as relay, libp2p_tcp_0_44 as tcp,
        libp2p_websocket_0_45 as websocket, libp2p_yamux_0_47 as yamux,
    };
    #[cfg(feature = "swarm-0_56")]
    pub(super) use {libp2p_swarm_0_47 as swarm, multistream_select_0_13 as select};

    #[cfg(all(
        feature = "swarm-0_56",
        not(all(feature = "stack-0_56", not(target_arch = "wasm32")))
    ))]
    pub(super) type BuiltIn = ();

    #[cfg(feature = "swarm-0_56")]
    pub(super) use super::peer_id_from_0_57 as convert_back;
    pub(super) use super::peer_id_to_0_57 as convert;
}

const SAME_IDS: &str = "both versions take the same multihashes as peer ids";

/// Converts a `PeerId` of libp2p 0.56 to the type that rules, observers and errors use.
pub fn peer_id_to_0_57(peer: PeerId) -> libp2p_identity::PeerId {
    libp2p_identity::PeerId::from_multihash(peer.into()).expect(SAME_IDS)
}

/// Converts a `PeerId` from a rule, an observer or an error to the type of libp2p 0.56.
pub fn peer_id_from_0_57(peer: libp2p_identity::PeerId) -> PeerId {
    PeerId::from_multihash(peer.into()).expect(SAME_IDS)
}

/// [`crate::Config`], for libp2p 0.56.
#[derive(Clone, Debug)]
pub struct Config<S = WithoutRules>(crate::Config<S>);

impl Config {
    /// As [`crate::Config::new`].
    ///
    /// # Errors
    ///
    /// [`Error::Local`], if the system's random number generator fails or `identity` cannot sign.
    pub fn new(identity: &Keypair) -> Result<Self, Error> {
        let public = PublicKey::try_decode_protobuf(&identity.public().encode_protobuf());
        let keypair = Arc::new(identity.clone());
        let signer = Signer {
            public: public.map_err(Error::local("convert its public key from libp2p 0.56"))?,
            keypair: keypair.clone(),
            sign: Box::new(move |message| keypair.sign(message).map_err(|e| e.to_string())),
        };
        crate::Config::from_entropy(signer, &mut SystemEntropy).map(Self)
    }
}

impl<S> Config<S> {
    /// Changes any setting, as in `config.map(|config| config.with_known_peers(peers))`.
    #[must_use]
    pub fn map<T>(self, change: impl FnOnce(crate::Config<S>) -> crate::Config<T>) -> Config<T> {
        Config(change(self.0))
    }

    fn from_settings(settings: Arc<Settings>) -> Self {
        Self(crate::Config::from_settings(settings))
    }

    fn settings(&self) -> &Arc<Settings> {
        self.0.settings()
    }
}

impl<S: IsUpgrade> UpgradeInfo for Config<S> {
    type Info = &'static str;
    type InfoIter = std::vec::IntoIter<&'static str>;

    fn protocol_info(&self) -> Self::InfoIter {
        current::UpgradeInfo::protocol_info(&self.0)
    }
}

impl<S: IsUpgrade, T> InboundConnectionUpgrade<T> for Config<S>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<(PeerId, Output<T>), Error>>;

    fn upgrade_inbound(self, socket: T, id: &'static str) -> Self::Future {
        current::InboundConnectionUpgrade::upgrade_inbound(self.0, socket, id)
            .map_ok(|(peer, output)| (peer_id_from_0_57(peer), output))
            .boxed()
    }
}

impl<S: IsUpgrade, T> OutboundConnectionUpgrade<T> for Config<S>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<(PeerId, Output<T>), Error>>;

    fn upgrade_outbound(self, socket: T, id: &'static str) -> Self::Future {
        current::OutboundConnectionUpgrade::upgrade_outbound(self.0, socket, id)
            .map_ok(|(peer, output)| (peer_id_from_0_57(peer), output))
            .boxed()
    }
}
