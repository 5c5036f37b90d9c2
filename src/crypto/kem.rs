//! ML-KEM-768 (FIPS 203), the same for both back ends.

use ml_kem::{Decapsulate, DecapsulationKey768, Encapsulate, EncapsulationKey768, KeyExport};
use zeroize::Zeroize;

use super::{Entropy, Error, Secret, rng::with_rng};

pub(crate) const KEM_KEY_LEN: usize = 1184;
pub(crate) const KEM_CIPHERTEXT_LEN: usize = 1088;

pub(crate) type KemCiphertext = [u8; KEM_CIPHERTEXT_LEN];

/// A decapsulation key with its encapsulation key, wiped on drop.
pub(crate) struct KemKeypair(DecapsulationKey768);

impl KemKeypair {
    /// FIPS 203 §7.1. Draws `d`, then `z`.
    pub(crate) fn generate(entropy: &mut impl Entropy) -> Result<Self, Error> {
        let seed = entropy.draw::<64>()?;
        Ok(Self(DecapsulationKey768::from_seed((*seed).into())))
    }

    pub(crate) fn public(&self) -> [u8; KEM_KEY_LEN] {
        self.0.encapsulation_key().to_bytes().into()
    }

    /// FIPS 203 §7.3. Never fails: a wrong ciphertext gives a secret that no one else knows.
    pub(crate) fn decapsulate(&self, ciphertext: &KemCiphertext) -> Secret {
        into_secret(self.0.decapsulate(ciphertext.into()))
    }
}

/// Published test vectors give their keys in the expanded form of FIPS 203.
#[cfg(test)]
#[expect(deprecated, reason = "ml-kem prefers seeds, as the handshake does")]
impl KemKeypair {
    pub(crate) fn from_expanded(bytes: &[u8; 2400]) -> Option<Self> {
        DecapsulationKey768::from_expanded(bytes.into())
            .ok()
            .map(Self)
    }

    pub(crate) fn to_expanded(&self) -> Vec<u8> {
        ml_kem::ExpandedKeyEncoding::to_expanded_bytes(&self.0).to_vec()
    }
}

/// A peer's encapsulation key that has passed the modulus check.
pub(crate) struct KemPublicKey(EncapsulationKey768);

impl KemPublicKey {
    /// FIPS 203 §7.2: the array's length is the type check, and `new` is the modulus check.
    pub(crate) fn parse(bytes: &[u8; KEM_KEY_LEN]) -> Result<Self, Error> {
        EncapsulationKey768::new(bytes.into())
            .map(Self)
            .map_err(|_| Error::InvalidKemKey)
    }

    /// FIPS 203 §7.2. Draws `m`.
    pub(crate) fn encapsulate(
        &self,
        entropy: &mut impl Entropy,
    ) -> Result<(KemCiphertext, Secret), Error> {
        with_rng(entropy, |rng| {
            let (ciphertext, shared) = self.0.encapsulate_with_rng(rng);
            (ciphertext.into(), into_secret(shared))
        })
    }
}

fn into_secret(mut shared: ml_kem::SharedKey) -> Secret {
    let secret = Secret::new(shared.into());
    shared.zeroize();
    secret
}
