//! The contents of a `Config`. The fields in an `Arc` stay shared when a clone is changed.

use std::sync::Arc;

use super::Policy;
use crate::{
    crypto::{Backend, DhKeypair, Entropy, SelectedBackend},
    error::Error,
    layers,
    observe::Observers,
    payload::{
        LocalIdentity, SignatureCache, Signer, certhashes::Certhashes,
        protocol_list::DowngradeCheck,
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
    pub(crate) observers: Observers,
    pub(crate) signature_cache: Arc<SignatureCache>,
    #[cfg_attr(not(feature = "rules"), expect(dead_code, reason = "it is empty"))]
    pub(crate) access: layers::Access,
    #[cfg(feature = "_swarm")]
    pub(crate) hints: layers::Hints,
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
            observers: Observers::default(),
            signature_cache: Arc::default(),
            access: Default::default(),
            #[cfg(feature = "_swarm")]
            hints: Default::default(),
        })
    }

    pub(crate) fn offered_ids(&self) -> Vec<&'static str> {
        self.policy.ids(&self.hybrid_aliases)
    }
}
