//! What a `Config` holds. What is behind an `Arc` stays shared when a clone is changed.

use std::sync::{Arc, OnceLock};
#[cfg(feature = "_any-swarm")]
use std::sync::{Mutex, MutexGuard};

use super::Policy;
#[cfg(feature = "_any-swarm")]
use crate::stack::hints::Hints;
use crate::{
    admission::{Admission, Enforcement},
    crypto::{Backend, DhKeypair, Entropy, SelectedBackend},
    error::Error,
    observe::Observers,
    payload::{
        LocalIdentity, SignatureCache, Signer, certhashes::Certhashes,
        protocol_list::DowngradeCheck,
    },
    peers::KnownPeers,
    protocol::Protocol,
};

type StaticKey = <SelectedBackend as Backend>::DhKeypair;

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) static_key: Arc<StaticKey>,
    pub(crate) identity: Arc<LocalIdentity>,
    /// For the QUIC of `Config::stack`. `None` if the identity is one of libp2p 0.56.
    #[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
    pub(crate) keypair: Option<Arc<libp2p_identity::Keypair>>,
    #[cfg(feature = "ml-dsa")]
    pub(crate) ml_dsa_key: Option<crate::key::MlDsaKey>,
    pub(crate) policy: Policy,
    pub(crate) hybrid_aliases: Vec<&'static str>,
    /// The one protocol that this half of a split `Config` offers.
    pub(crate) half: Option<Protocol>,
    pub(crate) prologue: Vec<u8>,
    pub(crate) certhashes: Certhashes,
    pub(crate) downgrade_check: DowngradeCheck,
    pub(crate) known_peers: KnownPeers,
    /// Whether `known_peers` came from the user.
    pub(crate) has_known_peers: bool,
    pub(crate) enforcement: Enforcement,
    pub(crate) observers: Observers,
    /// Made from the other fields when the `Config` is first used. Changing any of them clears it.
    pub(crate) admission: OnceLock<Arc<Admission>>,
    pub(crate) signature_cache: Arc<SignatureCache>,
    #[cfg(feature = "_any-swarm")]
    hints: Arc<Mutex<Hints>>,
}

impl Settings {
    pub(crate) fn new(
        identity: impl Into<Signer>,
        entropy: &mut impl Entropy,
    ) -> Result<Self, Error> {
        let static_key = StaticKey::generate(entropy)?;
        Ok(Self {
            identity: Arc::new(LocalIdentity::new(identity, static_key.public())?),
            static_key: Arc::new(static_key),
            #[cfg(all(feature = "stack", not(target_arch = "wasm32")))]
            keypair: None,
            #[cfg(feature = "ml-dsa")]
            ml_dsa_key: None,
            policy: Policy::default(),
            hybrid_aliases: Vec::new(),
            half: None,
            prologue: Vec::new(),
            certhashes: Certhashes::new(),
            downgrade_check: DowngradeCheck::default(),
            known_peers: KnownPeers::new(),
            has_known_peers: false,
            enforcement: Enforcement::default(),
            observers: Observers::default(),
            admission: OnceLock::new(),
            signature_cache: Arc::default(),
            #[cfg(feature = "_any-swarm")]
            hints: Arc::default(),
        })
    }

    pub(crate) fn admission(&self) -> &Arc<Admission> {
        self.admission.get_or_init(|| {
            #[cfg(feature = "ml-dsa")]
            let local_key = self.ml_dsa_key.as_ref().map(|key| key.fingerprint());
            #[cfg(not(feature = "ml-dsa"))]
            let local_key = None;
            Arc::new(Admission::new(
                self.known_peers.clone(),
                self.enforcement,
                self.observers.clone(),
                self.identity.peer_id(),
                local_key,
            ))
        })
    }

    /// What the node has, in both halves together. This is the list that it signs.
    pub(crate) fn listed_ids(&self) -> Vec<&'static str> {
        self.policy.ids(&self.hybrid_aliases)
    }

    pub(crate) fn offered_ids(&self) -> Vec<&'static str> {
        let mut ids = self.listed_ids();
        ids.retain(|id| self.half.is_none_or(|half| half == Protocol::under(id)));
        ids
    }

    #[cfg(feature = "_any-swarm")]
    pub(crate) fn hints(&self) -> MutexGuard<'_, Hints> {
        crate::lock::lock(&self.hints)
    }
}
