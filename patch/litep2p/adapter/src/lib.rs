//! The part of the litep2p adapter that needs none of litep2p's types.
//!
//! A patched litep2p depends on this crate, so this crate cannot depend on litep2p. The rest of
//! the adapter is `hybrid.rs`, which `patch/litep2p/apply` copies into litep2p.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use futures::{AsyncRead, AsyncWrite};
pub use libp2p_core::Endpoint;
use libp2p_core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
pub use libp2p_identity::PeerId;
use libp2p_identity::ed25519;
use libp2p_noise_hfs::{Config, internal};
pub use libp2p_noise_hfs::{Error, Output};
pub use libp2p_noise_hfs_patch::internal::ConfigureError;
use libp2p_noise_hfs_patch::internal::{self as process, apply_settings};

const CLASSICAL_ID: &str = "/noise";

/// The `Config` of each identity in use, by public key. litep2p gives a connection only the
/// node's key pair. The references are weak so that a node's keys are dropped with the node.
static CONFIGS: Mutex<BTreeMap<[u8; 32], Weak<Config>>> = Mutex::new(BTreeMap::new());

/// Sets the policy, rules, key and metrics of every node in this process. Call it once, before you
/// create the first node. A node with rules fails to start if QUIC or WebRTC is enabled.
///
/// `change` runs once immediately, on a throwaway identity, and then for each identity. Load files
/// and register metrics outside it, and clone the results inside it.
///
/// # Errors
///
/// See [`ConfigureError`]. A call that fails changes nothing.
pub fn configure<S>(
    change: impl Fn(Config) -> Config<S> + Send + Sync + 'static,
) -> Result<(), ConfigureError> {
    process::configure(move |config| internal::as_upgrade(change(config)))
}

/// The security upgrade of one identity, with the settings from [`configure`].
#[derive(Clone, Debug)]
pub struct Upgrade {
    config: Arc<Config>,
}

impl Upgrade {
    /// Returns the upgrade for this Ed25519 identity. All live upgrades for the same identity share
    /// one `Config`.
    ///
    /// `keypair` returns the secret key followed by the public key. It is called only when a new
    /// `Config` is needed.
    ///
    /// # Errors
    ///
    /// Fails if the key pair is invalid, or if the system's random number generator fails.
    pub fn of_identity(
        public_key: [u8; 32],
        keypair: impl FnOnce() -> [u8; 64],
    ) -> Result<Self, Error> {
        let mut configs = CONFIGS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = configs.get(&public_key).and_then(Weak::upgrade) {
            return Ok(Self { config });
        }

        // This call wipes the bytes that it reads.
        let identity = ed25519::Keypair::try_from_bytes(&mut keypair())?;
        let config = Arc::new(apply_settings(Config::new(&identity.into())?));
        configs.retain(|_, config| config.strong_count() > 0);
        configs.insert(public_key, Arc::downgrade(&config));
        Ok(Self { config })
    }

    /// The protocol ids to negotiate, most preferred first.
    pub fn ids(&self) -> Vec<&'static str> {
        self.config.protocol_info().collect()
    }

    /// Runs the handshake that `id` names. It has no timeout of its own.
    ///
    /// # Errors
    ///
    /// Returns an error if the handshake fails, or if the peer does not satisfy its rule.
    pub async fn handshake<S>(
        &self,
        socket: S,
        role: Endpoint,
        id: &'static str,
    ) -> Result<(PeerId, Output<S>), Error>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let config = Config::clone(&self.config);
        match role {
            Endpoint::Dialer => config.upgrade_outbound(socket, id).await,
            Endpoint::Listener => config.upgrade_inbound(socket, id).await,
        }
    }

    /// Decides whether the node may have `transport`, which does not run this upgrade. Logs a
    /// warning if the policy requires hybrid.
    ///
    /// # Errors
    ///
    /// Fails if the node has rules, because a peer could bypass them over that transport.
    pub fn check_unguarded(&self, transport: &'static str) -> Result<(), UnguardedTransport> {
        if internal::has_rules(&self.config) {
            return Err(UnguardedTransport { transport });
        }
        if !self.ids().contains(&CLASSICAL_ID) {
            tracing::warn!(
                target: "libp2p_noise_hfs",
                "litep2p's {transport} stays classical although the policy is require-hybrid: \
                 switch {transport} off"
            );
        }
        Ok(())
    }
}

/// A node has rules, and also a transport on which they cannot be enforced.
#[derive(Debug, thiserror::Error)]
#[error(
    "this node has known-peers rules, and litep2p's {transport} would admit peers that they \
     refuse: switch {transport} off, or remove the rules from `configure`. A Substrate node \
     enables WebRTC unless `--listen-addr` lists only TCP and WebSocket addresses"
)]
pub struct UnguardedTransport {
    transport: &'static str,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upgrade_of(seed: u8) -> Upgrade {
        let secret_key = ed25519::SecretKey::try_from_bytes([seed; 32]).unwrap();
        let keypair = ed25519::Keypair::from(secret_key);
        Upgrade::of_identity(keypair.public().to_bytes(), || keypair.to_bytes()).unwrap()
    }

    #[test]
    fn an_identity_has_one_config() {
        let node = upgrade_of(1);
        let other_node = upgrade_of(2);
        let connection = upgrade_of(1);
        assert!(Arc::ptr_eq(&node.config, &connection.config));
        assert!(!Arc::ptr_eq(&node.config, &other_node.config));
    }

    #[test]
    fn a_config_goes_with_its_last_user() {
        let node = upgrade_of(3);
        let config = Arc::downgrade(&node.config);
        drop(node);
        assert!(config.upgrade().is_none());
    }
}
