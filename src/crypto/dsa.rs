//! ML-DSA-65 (FIPS 204): pure, hedged, and with an empty context.

use ml_dsa::{ExpandedSigningKey, MlDsa65};
use zeroize::Zeroizing;

use super::Entropy;
use crate::error::Error;

pub(crate) const DSA_KEY_LEN: usize = 1952;
pub(crate) const DSA_SIGNATURE_LEN: usize = 3309;

pub(crate) type DsaPublicKey = [u8; DSA_KEY_LEN];
pub(crate) type DsaSignature = [u8; DSA_SIGNATURE_LEN];

/// One library's ML-DSA-65.
pub(crate) trait Dsa {
    /// Wiped on drop. Its secrets live behind a pointer.
    type SigningKey;

    /// FIPS 204 §6.1.
    fn from_seed(seed: &[u8; 32]) -> Result<(Self::SigningKey, DsaPublicKey), Error>;

    /// FIPS 204 §5.2. AWS-LC leaves `entropy` alone, and hedges with its own generator.
    fn sign(
        key: &Self::SigningKey,
        message: &[u8],
        entropy: &mut impl Entropy,
    ) -> Result<DsaSignature, Error>;

    /// FIPS 204 §5.3.
    fn verify(key: &DsaPublicKey, message: &[u8], signature: &DsaSignature) -> bool;
}

/// Whether `expanded` is the private key of FIPS 204 §6.1 for `seed`.
pub(crate) fn expands_to(seed: &[u8; 32], expanded: &[u8]) -> bool {
    #[allow(deprecated, reason = "the form is, and key files still have it")]
    let derived = ExpandedSigningKey::<MlDsa65>::from_seed(seed.into()).to_expanded();
    Zeroizing::new(derived)[..] == *expanded
}
