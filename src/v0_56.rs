//! This crate for swarms on libp2p 0.56. Needs the feature `libp2p-0_56`, and for
//! `Config::transport` and `Config::behaviour` the feature `swarm-0_56`.
//!
//! It runs the same code as [`crate::Config`], with the types of that version.
//!
#![cfg_attr(not(doctest), doc = include_str!("doc_examples/swarm_0_56.md"))]
//!
//! Observers, rules and errors have the `PeerId` of libp2p 0.57. Either version's parses from the
//! other's text: `peer.to_string().parse()`.

#![allow(clippy::duplicate_mod, reason = "one source serves both versions")]

#[path = "stack/address.rs"]
mod address;
#[cfg(feature = "swarm-0_56")]
#[path = "stack/behaviour.rs"]
mod behaviour;
#[path = "stack/beside.rs"]
mod beside;
#[path = "stack/guard.rs"]
mod guard;
#[path = "stack/guarded_muxer.rs"]
mod guarded_muxer;
#[cfg_attr(not(feature = "swarm-0_56"), expect(dead_code))]
#[path = "stack/ledger.rs"]
mod ledger;
#[cfg(feature = "swarm-0_56")]
#[path = "stack/muxing.rs"]
mod muxing;
#[cfg(feature = "swarm-0_56")]
#[path = "stack/transport.rs"]
mod transport;
#[cfg(feature = "swarm-0_56")]
#[path = "stack/unguarded.rs"]
mod unguarded;

use std::sync::Arc;

use futures::{AsyncRead, AsyncWrite, FutureExt, TryFutureExt, future::BoxFuture};
use libp2p_core::upgrade as current;
use libp2p_core_0_43::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p_identity::PublicKey;
use libp2p_identity_0_2::{Keypair, PeerId};

#[cfg(feature = "swarm-0_56")]
pub use self::behaviour::{Behaviour, Event};
pub use self::beside::Beside;
use self::libp2p::convert_back;
use crate::{Error, Output, Policy, config::Settings, crypto::SystemEntropy, payload::Signer};

mod libp2p {
    pub(super) use libp2p_core_0_43 as core;
    pub(super) use libp2p_identity_0_2::PeerId;
    #[cfg(feature = "swarm-0_56")]
    pub(super) use {libp2p_swarm_0_47 as swarm, multistream_select_0_13 as select};

    const SAME_IDS: &str = "both versions take the same multihashes as peer ids";

    pub(super) fn convert(peer: PeerId) -> libp2p_identity::PeerId {
        libp2p_identity::PeerId::from_multihash(peer.into()).expect(SAME_IDS)
    }

    pub(super) fn convert_back(peer: libp2p_identity::PeerId) -> PeerId {
        PeerId::from_multihash(peer.into()).expect(SAME_IDS)
    }
}

#[cfg(not(doctest))]
macro_rules! example {
    ($code:expr) => {
        concat!("```\nuse libp2p_noise_hfs::v0_56::Config;\n", $code, "```")
    };
}
#[cfg(not(doctest))]
use example;

/// [`crate::Config`], for libp2p 0.56.
#[derive(Clone, Debug)]
pub struct Config(crate::Config);

impl Config {
    /// As [`crate::Config::new`].
    ///
    /// # Errors
    ///
    /// [`Error::Local`], if the system gives no random bytes or `identity` cannot sign.
    pub fn new(identity: &Keypair) -> Result<Self, Error> {
        let public = PublicKey::try_decode_protobuf(&identity.public().encode_protobuf());
        let keypair = identity.clone();
        let signer = Signer {
            public: public.map_err(Error::local("convert its public key from libp2p 0.56"))?,
            sign: Box::new(move |message| keypair.sign(message).map_err(|e| e.to_string())),
        };
        crate::Config::from_entropy(signer, &mut SystemEntropy).map(Self)
    }

    /// As [`crate::Config::hybrid_only`].
    ///
    /// # Errors
    ///
    /// As [`Config::new`].
    pub fn hybrid_only(identity: &Keypair) -> Result<Self, Error> {
        Ok(Self::new(identity)?.map(|config| config.with_policy(Policy::RequireHybrid)))
    }

    /// Changes any setting.
    ///
    #[cfg_attr(not(doctest), doc = include_str!("doc_examples/map_0_56.md"))]
    #[must_use]
    pub fn map(self, change: impl FnOnce(crate::Config) -> crate::Config) -> Self {
        Self(change(self.0))
    }

    /// As [`crate::Config::split`]. The TLS of libp2p 0.56 is not post-quantum.
    #[must_use]
    pub fn split(self) -> (Self, Self) {
        let (hybrid, fallback) = self.0.split();
        (Self(hybrid), Self(fallback))
    }

    fn settings(&self) -> &Arc<Settings> {
        self.0.settings()
    }
}

impl UpgradeInfo for Config {
    type Info = &'static str;
    type InfoIter = std::vec::IntoIter<&'static str>;

    fn protocol_info(&self) -> Self::InfoIter {
        current::UpgradeInfo::protocol_info(&self.0)
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> InboundConnectionUpgrade<T> for Config {
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<(PeerId, Output<T>), Error>>;

    fn upgrade_inbound(self, socket: T, id: &'static str) -> Self::Future {
        current::InboundConnectionUpgrade::upgrade_inbound(self.0, socket, id)
            .map_ok(|(peer, output)| (convert_back(peer), output))
            .boxed()
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> OutboundConnectionUpgrade<T> for Config {
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = BoxFuture<'static, Result<(PeerId, Output<T>), Error>>;

    fn upgrade_outbound(self, socket: T, id: &'static str) -> Self::Future {
        current::OutboundConnectionUpgrade::upgrade_outbound(self.0, socket, id)
            .map_ok(|(peer, output)| (convert_back(peer), output))
            .boxed()
    }
}
