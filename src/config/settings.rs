//! What a `Config` holds. What is behind an `Arc` stays shared when a clone is changed.

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use super::Policy;
use crate::{
    crypto::{Backend, DhKeypair, Entropy, SelectedBackend},
    error::Error,
    observe::Observers,
    payload::{
        LocalIdentity, SignatureCache, Signer, certhashes::Certhashes,
        protocol_list::DowngradeCheck,
    },
    rules::{
        Enforcement,
        admission::{Admission, InStack},
        peers::KnownPeers,
    },
};

type StaticKey = <SelectedBackend as Backend>::DhKeypair;

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) static_key: Arc<StaticKey>,
    pub(crate) identity: Arc<LocalIdentity>,
    #[cfg(feature = "ml-dsa")]
    pub(crate) ml_dsa_key: Option<crate::key::MlDsaKey>,
    pub(crate) policy: Policy,
    pub(crate) hybrid_aliases: Vec<&'static str>,
    pub(crate) prologue: Vec<u8>,
    pub(crate) certhashes: Certhashes,
    pub(crate) downgrade_check: DowngradeCheck,
    pub(crate) known_peers: KnownPeers,
    /// Whether `known_peers` came from the user.
    pub(crate) has_rules: bool,
    /// Whether the user has vouched that no other protocol gets round the rules.
    pub(crate) is_noise_only: bool,
    pub(crate) enforcement: Enforcement,
    pub(crate) observers: Observers,
    /// Made when the `Config` is first used, or by its stack.
    pub(crate) admission: OnceLock<Arc<Admission>>,
    pub(crate) signature_cache: Arc<SignatureCache>,
    /// What its transports have learned. Each version of `stack/` has its own type for that.
    pub(crate) hints: Arc<OnceLock<Arc<dyn Any + Send + Sync>>>,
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
            #[cfg(feature = "ml-dsa")]
            ml_dsa_key: None,
            policy: Policy::default(),
            hybrid_aliases: Vec::new(),
            prologue: Vec::new(),
            certhashes: Certhashes::new(),
            downgrade_check: DowngradeCheck::default(),
            known_peers: KnownPeers::new(),
            has_rules: false,
            is_noise_only: false,
            enforcement: Enforcement::default(),
            observers: Observers::default(),
            admission: OnceLock::new(),
            signature_cache: Arc::default(),
            hints: Arc::default(),
        })
    }

    pub(crate) fn admission(&self) -> &Arc<Admission> {
        self.admission.get_or_init(|| self.new_admission(None))
    }

    pub(crate) fn new_admission(&self, stack: Option<InStack>) -> Arc<Admission> {
        #[cfg(feature = "ml-dsa")]
        let key = self.ml_dsa_key.as_ref().map(|key| key.fingerprint());
        #[cfg(not(feature = "ml-dsa"))]
        let key = None;
        if self.has_rules {
            self.known_peers.introduce(self.identity.id, key);
            if self.enforcement == Enforcement::Report {
                self.observers.warn_of_report_mode();
            }
        }
        let rules = self.known_peers.clone();
        Admission::new(rules, self.enforcement, self.observers.clone(), stack)
    }

    pub(crate) fn offered_ids(&self) -> Vec<&'static str> {
        self.policy.ids(&self.hybrid_aliases)
    }
}
