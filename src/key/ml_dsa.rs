//! A node's ML-DSA-65 key.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use zeroize::Zeroizing;

use super::{path::describe_key_path, pem};
use crate::{
    crypto::{
        self, Entropy, Secret, SelectedBackend, SystemEntropy,
        dsa::{Dsa, DsaPublicKey, DsaSignature},
        hash::sha256,
    },
    error::Error,
    security::Fingerprint,
};

const MAX_FILE_LEN: usize = 64 << 10;
/// The length of ρ, the public seed of FIPS 204.
const RHO_LEN: usize = 32;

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
    /// [`Error::Local`], if the system's random number generator fails.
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
        // AWS-LC seeds its random number generator at the first signature, which is slow. Signing
        // here keeps that delay out of the first handshake.
        key.sign(&[])?;
        Ok(key)
    }

    /// Reads a key file, such as the one that `noise-hfs keygen` writes, and wipes its buffer
    /// afterwards. See [`from_pkcs8_pem`](Self::from_pkcs8_pem) for the format. The file may be
    /// UTF-8, or UTF-16 with a byte order mark, and at most 64 KiB long.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the file cannot be read, and [`Error::InvalidKeyFile`] if it contains no
    /// such key. Both include the path, unless it looks like a key that was passed by mistake.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let in_file = |cause: &dyn fmt::Display| format!("{}: {cause}", describe_key_path(path));
        let invalid = |cause: &str| Error::InvalidKeyFile {
            reason: in_file(&cause),
        };
        // The buffer has its full size at once, because growing it would leave unwiped copies.
        let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_LEN + 1));
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| io::Error::new(cause.kind(), in_file(&cause)))?;
        if bytes.len() > MAX_FILE_LEN {
            return Err(invalid("it is larger than 64 KiB"));
        }
        let text = Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned());
        Self::from_pkcs8_pem(&text).map_err(|error| match error {
            Error::InvalidKeyFile { reason } => invalid(&reason),
            other => other,
        })
    }

    /// Parses an unencrypted PKCS#8 key in PEM. It must contain the seed, either alone or together
    /// with the expanded key, as OpenSSL 3.5 writes it. Line ends, white space and text around the
    /// PEM block are ignored.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidKeyFile`], with the cause.
    pub fn from_pkcs8_pem(text: &str) -> Result<Self, Error> {
        let invalid = |reason| Error::InvalidKeyFile { reason };
        let stored = pem::decode(text).map_err(invalid)?;
        let key = Self::from_seed(&stored.seed)?;
        // The expanded key and the public key both start with ρ. Nothing more is compared, because
        // a file that an earlier release loaded must still load.
        if let Some(expanded) = stored.expanded
            && expanded[..RHO_LEN] != key.public()[..RHO_LEN]
        {
            return Err(invalid("its seed and its expanded key do not match".into()));
        }
        Ok(key)
    }

    /// Writes unencrypted PKCS#8 in PEM, in the seed form. Keep it secret.
    pub fn to_pkcs8_pem(&self) -> Zeroizing<String> {
        pem::encode(&self.0.seed)
    }

    /// Returns the fingerprint, which other nodes use to pin this key.
    pub fn fingerprint(&self) -> Fingerprint {
        fingerprint_of(self.public())
    }

    #[cfg(feature = "_tool")]
    pub(crate) fn seed(&self) -> &Secret {
        &self.0.seed
    }

    pub(crate) fn public(&self) -> &DsaPublicKey {
        &self.0.public
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<DsaSignature, crypto::Error> {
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

/// Whether a key file has an expanded key that does not match its seed.
#[cfg(feature = "_tool")]
pub fn has_wrong_expanded_key(text: &str) -> bool {
    let Ok(stored) = pem::decode(text) else {
        return false;
    };
    match &stored.expanded {
        Some(expanded) => !crypto::dsa::expands_to(&stored.seed, expanded),
        None => false,
    }
}

pub(crate) fn fingerprint_of(key: &DsaPublicKey) -> Fingerprint {
    Fingerprint(sha256(&[key]))
}
