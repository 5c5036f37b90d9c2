//! What the user sets.

mod access;
mod policy;
mod settings;
mod state;

use std::{collections::HashSet, fmt, marker::PhantomData, sync::Arc};

use libp2p_core::multihash::Multihash;
use libp2p_identity::Keypair;

pub(crate) use self::{
    access::{AccessControl, Change, ConnectionHandle, Task},
    settings::Settings,
};
pub use self::{
    policy::Policy,
    state::{IsUpgrade, WithoutRules},
};
#[cfg(feature = "ml-dsa")]
use crate::key::MlDsaKey;
use crate::{
    crypto::{Entropy, SystemEntropy},
    error::Error,
    layers::Access,
    noise::{CLASSICAL_ID, HYBRID_ID},
    observe::HandshakeEvent,
    payload::{
        Signer,
        protocol_list::{DowngradeCheck, MAX_PROTOCOL_IDS},
    },
};

/// The security upgrade. Use it wherever you would use `libp2p::noise::Config`.
///
/// A `Config` generates one X25519 static key and signs it with the identity key. Clones are cheap
/// and share that key.
///
/// The type parameter matters only with the feature `rules`, where `with_known_peers` returns a
/// `Config<WithRules>`.
#[derive(Clone)]
pub struct Config<S = WithoutRules> {
    // libp2p clones the upgrade several times for each connection.
    pub(crate) settings: Arc<Settings>,
    state: PhantomData<S>,
}

impl Config {
    /// Creates an upgrade that offers the hybrid protocol first, and falls back to `/noise`. See
    /// [`Policy::PreferHybrid`].
    ///
    /// # Errors
    ///
    /// [`Error::Local`], if the system's random number generator fails or `identity` cannot sign.
    pub fn new(identity: &Keypair) -> Result<Self, Error> {
        Self::from_entropy(identity, &mut SystemEntropy)
    }

    pub(crate) fn from_entropy(
        identity: impl Into<Signer>,
        entropy: &mut impl Entropy,
    ) -> Result<Self, Error> {
        Ok(Self::from_settings(Arc::new(Settings::new(
            identity, entropy,
        )?)))
    }
}

impl<S> Config<S> {
    /// Sets which protocols are offered, and in what order.
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        self.edit(|settings| {
            settings.policy = policy;
            Access::on_change(settings, Change::Policy);
        })
    }

    /// Sets the [Noise prologue](https://noiseprotocol.org/noise.html#prologue), which is empty by
    /// default. It is never sent, and a handshake succeeds only if both peers have the same one.
    #[must_use]
    pub fn with_prologue(self, prologue: Vec<u8>) -> Self {
        self.edit(|settings| settings.prologue = prologue)
    }

    /// Sets the WebTransport certhashes. A listener reports them. A dialer fails with
    /// [`Error::UnknownWebTransportCerthashes`] unless the listener reports them all.
    ///
    /// WebTransport always runs `/noise`, without negotiating. Give its `Config` the policy
    /// [`Policy::ClassicalOnly`]. Otherwise it would run the wrong protocol, or report a downgrade.
    #[must_use]
    pub fn with_webtransport_certhashes(self, certhashes: HashSet<Multihash<64>>) -> Self {
        self.edit(|settings| settings.certhashes = certhashes)
    }

    /// Sets what happens when someone has tampered with protocol negotiation to force `/noise`. By
    /// default, the handshake fails.
    #[must_use]
    pub fn with_downgrade_check(self, check: DowngradeCheck) -> Self {
        self.edit(|settings| settings.downgrade_check = check)
    }

    /// Also offers the hybrid protocol under `id`, after `/noise-mlkem768-hfs/0.2.0` and any
    /// earlier alias. Adding an id twice has no effect, and [`Policy::ClassicalOnly`] offers no
    /// aliases.
    ///
    /// Each id that a listener declines costs the dial a round trip.
    ///
    /// ```
    /// use libp2p::{core::UpgradeInfo, identity::Keypair};
    ///
    /// let config = libp2p_noise_hfs::Config::new(&Keypair::generate_ed25519())?
    ///     .with_hybrid_alias("/noise-mlkem768-hfs/0.1.0");
    /// assert_eq!(
    ///     config.protocol_info().collect::<Vec<_>>(),
    ///     ["/noise-mlkem768-hfs/0.2.0", "/noise-mlkem768-hfs/0.1.0", "/noise"],
    /// );
    /// # Ok::<(), libp2p_noise_hfs::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `id` is `/noise`, does not start with `/`, contains a control character, is longer than
    /// 255 bytes, or would be the 31st alias.
    #[must_use]
    #[track_caller]
    pub fn with_hybrid_alias(self, id: &'static str) -> Self {
        let aliases = &self.settings.hybrid_aliases;
        if id == HYBRID_ID || aliases.contains(&id) {
            return self;
        }
        assert!(id != CLASSICAL_ID, "/noise cannot be a hybrid alias");
        assert!(
            id.starts_with('/') && id.len() <= 255 && !id.contains(char::is_control),
            "the alias {id:?} must start with '/' and have up to 255 bytes, none of them control \
             characters",
        );
        assert!(
            Policy::PreferHybrid.ids(aliases).len() < MAX_PROTOCOL_IDS,
            "the alias {id:?} is one too many: a node offers at most {MAX_PROTOCOL_IDS} ids",
        );
        self.edit(|settings| settings.hybrid_aliases.push(id))
    }

    /// Calls `observer` once for every handshake, when it succeeds, fails or is dropped. You can
    /// add several observers, which run in order. They run on the connection's task, so they should
    /// return quickly. A panic in an observer is caught and logged, unless the program is built to
    /// abort on panics.
    ///
    /// ```
    /// use libp2p::identity::Keypair;
    /// use libp2p_noise_hfs::{Config, Outcome, Protocol};
    ///
    /// let config = Config::new(&Keypair::generate_ed25519())?.with_observer(|event| {
    ///     if let (Outcome::Established, Protocol::Classical, Some(peer)) =
    ///         (event.outcome(), event.protocol(), event.peer())
    ///     {
    ///         println!("{peer} is still on /noise");
    ///     }
    /// });
    /// # Ok::<(), libp2p_noise_hfs::Error>(())
    /// ```
    #[must_use]
    pub fn with_observer(
        self,
        observer: impl Fn(&HandshakeEvent<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.edit(|settings| settings.observers.add_callback(Arc::new(observer)))
    }

    /// Records this node's handshakes and open connections in `metrics`, and its rules if it has
    /// any. Needs the feature `metrics`.
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn with_metrics(self, metrics: crate::observe::Metrics) -> Self {
        self.edit(|settings| {
            settings.observers.add_metrics(metrics);
            Access::on_change(settings, Change::Metrics);
        })
    }

    /// Signs each hybrid handshake with `key`, in addition to the identity key. This *co-signature*
    /// adds about 5.3 kB to the handshake. A peer that has [pinned](crate::Rule::MlDsa) the key's
    /// fingerprint uses it to authenticate this node, and other peers connect as before. Needs the
    /// feature `ml-dsa`.
    ///
    /// The co-signature is this project's own extension. It is experimental and unaudited.
    #[cfg(feature = "ml-dsa")]
    #[must_use]
    pub fn with_ml_dsa_key(self, key: MlDsaKey) -> Self {
        self.edit(|settings| settings.ml_dsa_key = Some(key))
    }

    pub(crate) fn from_settings(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            state: PhantomData,
        }
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub(crate) fn edit(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.settings));
        self
    }
}

/// Leaves out the keys, and the prologue, which some networks keep secret.
impl<S> fmt::Debug for Config<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("peer_id", &self.settings.identity.id)
            .field("offers", &self.settings.offered_ids())
            .field("downgrade_check", &self.settings.downgrade_check)
            .finish_non_exhaustive()
    }
}
