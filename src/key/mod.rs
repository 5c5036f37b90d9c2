//! A node's ML-DSA-65 key.

mod pem;

use std::{fmt, sync::Arc};

use zeroize::Zeroizing;

use crate::{
    crypto::{
        Entropy, Secret, SelectedBackend, SystemEntropy,
        dsa::{Dsa, DsaPublicKey, DsaSignature},
        hash::sha256,
    },
    error::Error,
    fingerprint::Fingerprint,
};

/// An ML-DSA-65 private key, with which a node [co-signs](crate::Config::with_ml_dsa_key) its
/// hybrid handshakes. Needs the feature `ml-dsa`.
///
/// Clones share the key, which is wiped when the last is dropped.
///
/// ```
/// use libp2p_noise_hfs::MlDsaKey;
///
/// let key = MlDsaKey::generate()?;
/// let saved = key.to_pkcs8_pem();
/// assert_eq!(MlDsaKey::from_pkcs8_pem(&saved)?.fingerprint(), key.fingerprint());
/// # Ok::<(), libp2p_noise_hfs::Error>(())
/// ```
#[derive(Clone)]
pub struct MlDsaKey(Arc<Parts>);

struct Parts {
    seed: Secret,
    signing: <SelectedBackend as Dsa>::SigningKey,
    public: DsaPublicKey,
}

impl MlDsaKey {
    /// Makes a new key.
    ///
    /// # Errors
    ///
    /// [`Error::Local`], if the system gives no random bytes.
    pub fn generate() -> Result<Self, Error> {
        Self::from_seed(&*SystemEntropy.draw()?)
    }

    /// Derives the key from the secret, random seed `ξ` of FIPS 204.
    ///
    /// # Errors
    ///
    /// [`Error::Local`], if the key cannot be made or cannot sign.
    pub fn from_seed(seed: &[u8; 32]) -> Result<Self, Error> {
        let (signing, public) = SelectedBackend::from_seed(seed)?;
        let key = Self(Arc::new(Parts {
            seed: Secret::new(*seed),
            signing,
            public,
        }));
        // AWS-LC's first signature starts its generator, which no handshake should wait for.
        key.sign(&[])?;
        Ok(key)
    }

    /// Reads unencrypted PKCS#8 in PEM. It must hold the seed: alone, or beside the expanded key,
    /// as OpenSSL 3.5 writes it. Line ends, white space and text around the block do not matter.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidKeyFile`], with the cause.
    pub fn from_pkcs8_pem(text: &str) -> Result<Self, Error> {
        let invalid = |reason| Error::InvalidKeyFile { reason };
        let stored = pem::decode(text).map_err(invalid)?;
        let key = Self::from_seed(&stored.seed)?;
        if stored
            .rho
            .is_some_and(|rho| !key.public().starts_with(&rho))
        {
            return Err(invalid("its seed and its expanded key do not match".into()));
        }
        Ok(key)
    }

    /// Writes unencrypted PKCS#8 in PEM, in the seed form. Keep it secret.
    pub fn to_pkcs8_pem(&self) -> Zeroizing<String> {
        pem::encode(&self.0.seed)
    }

    /// What other nodes pin in their rule for this node.
    pub fn fingerprint(&self) -> Fingerprint {
        fingerprint_of(self.public())
    }

    pub(crate) fn public(&self) -> &DsaPublicKey {
        &self.0.public
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<DsaSignature, Error> {
        SelectedBackend::sign(&self.0.signing, message, &mut SystemEntropy)
    }
}

impl fmt::Debug for MlDsaKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MlDsaKey")
            .field("fingerprint", &self.fingerprint())
            .finish_non_exhaustive()
    }
}

pub(crate) fn fingerprint_of(key: &DsaPublicKey) -> Fingerprint {
    Fingerprint(sha256(&[key]))
}
