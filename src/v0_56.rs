//! The upgrade for swarms on libp2p 0.56. Needs the feature `libp2p-0_56`.
//!
//! It converts keys and peer ids, and runs the same handshake as [`crate::Config`]. The transport
//! and the behaviour need libp2p 0.57.
//!
//! ```
//! # use libp2p_0_56 as libp2p;
//! use libp2p::{SwarmBuilder, ping, tcp, yamux};
//!
//! let swarm = SwarmBuilder::with_new_identity()
//!     .with_tokio()
//!     .with_tcp(
//!         tcp::Config::default(),
//!         libp2p_noise_hfs::v0_56::Config::new,
//!         yamux::Config::default,
//!     )?
//!     .with_behaviour(|_| ping::Behaviour::default())?
//!     .build();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Observers, rules and errors have the `PeerId` of libp2p 0.57. Either version's parses from the
//! other's text: `peer.to_string().parse()`.

use futures::{AsyncRead, AsyncWrite, FutureExt, future::BoxFuture};
use libp2p_core::upgrade as current;
use libp2p_core_0_43::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p_identity_0_2::{Keypair, PeerId};
use zeroize::Zeroizing;

use crate::{Error, Output};

/// [`crate::Config`], for libp2p 0.56.
#[derive(Clone, Debug)]
pub struct Config(crate::Config);

impl Config {
    /// As [`crate::Config::new`].
    ///
    /// # Errors
    ///
    /// Also [`Error::Local`] for an RSA identity, whose private key libp2p does not give out.
    pub fn new(identity: &Keypair) -> Result<Self, Error> {
        crate::Config::new(&carry_over(identity)?).map(Self)
    }

    /// As [`crate::Config::hybrid_only`].
    ///
    /// # Errors
    ///
    /// As [`Config::new`].
    pub fn hybrid_only(identity: &Keypair) -> Result<Self, Error> {
        crate::Config::hybrid_only(&carry_over(identity)?).map(Self)
    }

    /// Changes any setting.
    ///
    /// ```
    /// # use libp2p_0_56 as libp2p;
    /// use libp2p_noise_hfs::{Policy, v0_56::Config};
    ///
    /// let identity = libp2p::identity::Keypair::generate_ed25519();
    /// let config = Config::new(&identity)?.map(|config| config.with_policy(Policy::AcceptHybrid));
    /// # Ok::<(), libp2p_noise_hfs::Error>(())
    /// ```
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
}

fn carry_over(identity: &Keypair) -> Result<libp2p_identity::Keypair, Error> {
    const ACTION: &str = "carry its identity key across from libp2p 0.56";
    let encoded = identity
        .to_protobuf_encoding()
        .map_err(Error::local(ACTION))?;
    libp2p_identity::Keypair::from_protobuf_encoding(&Zeroizing::new(encoded))
        .map_err(Error::local(ACTION))
}

type Upgraded<P, T> = Result<(P, Output<T>), Error>;

fn carry_back<T>(upgraded: Upgraded<libp2p_identity::PeerId, T>) -> Upgraded<PeerId, T> {
    let (peer, output) = upgraded?;
    let peer = PeerId::from_bytes(&peer.to_bytes());
    Ok((
        peer.map_err(Error::local("carry a peer id across to libp2p 0.56"))?,
        output,
    ))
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
    type Future = BoxFuture<'static, Upgraded<PeerId, T>>;

    fn upgrade_inbound(self, socket: T, id: &'static str) -> Self::Future {
        current::InboundConnectionUpgrade::upgrade_inbound(self.0, socket, id)
            .map(carry_back)
            .boxed()
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> OutboundConnectionUpgrade<T> for Config {
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = BoxFuture<'static, Upgraded<PeerId, T>>;

    fn upgrade_outbound(self, socket: T, id: &'static str) -> Self::Future {
        current::OutboundConnectionUpgrade::upgrade_outbound(self.0, socket, id)
            .map(carry_back)
            .boxed()
    }
}
