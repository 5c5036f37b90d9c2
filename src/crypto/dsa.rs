//! ML-DSA-65 (FIPS 204). It signs the message itself and not a hash of it, and each signature mixes
//! in fresh randomness. The standard calls these variants "pure" and "hedged".

use ml_dsa::{ExpandedSigningKey, MlDsa65, Signature, VerifyingKey};
use zeroize::Zeroizing;

use super::{Entropy, Error, rng::with_rng};

pub(crate) const DSA_KEY_LEN: usize = 1952;
pub(crate) const DSA_SIGNATURE_LEN: usize = 3309;

pub(crate) type DsaPublicKey = [u8; DSA_KEY_LEN];
pub(crate) type DsaSignature = [u8; DSA_SIGNATURE_LEN];

/// One library's ML-DSA-65, with the empty context that a handshake uses.
pub(crate) trait Dsa {
    /// Wiped on drop. It must keep its secrets behind a pointer, so that a move copies none of them.
    type SigningKey;

    /// Derives a key pair (FIPS 204 §6.1).
    fn from_seed(seed: &[u8; 32]) -> Result<(Self::SigningKey, DsaPublicKey), Error>;

    /// FIPS 204 §5.2. AWS-LC ignores `entropy`, and takes the randomness from its own generator.
    fn sign(
        key: &Self::SigningKey,
        message: &[u8],
        entropy: &mut impl Entropy,
    ) -> Result<DsaSignature, Error>;

    /// FIPS 204 §5.3.
    fn verify(key: &DsaPublicKey, message: &[u8], signature: &DsaSignature) -> bool;
}

/// FIPS 204 §5.2, with a context. It is pure Rust under either back end, because aws-lc-rs offers
/// contexts only as an unstable feature.
pub(crate) fn sign_in_context(
    seed: &[u8; 32],
    context: &[u8],
    message: &[u8],
    entropy: &mut impl Entropy,
) -> Result<DsaSignature, Error> {
    let key = Box::new(ExpandedSigningKey::<MlDsa65>::from_seed(seed.into()));
    let signature = with_rng(entropy, |rng| key.sign_randomized(message, context, rng))?;
    let signature = signature.map_err(Error::local("sign with its ML-DSA key"))?;
    Ok(signature.encode().into())
}

/// FIPS 204 §5.3, with a context.
pub(crate) fn verify_in_context(
    key: &DsaPublicKey,
    context: &[u8],
    message: &[u8],
    signature: &DsaSignature,
) -> bool {
    let Some(signature) = Signature::<MlDsa65>::decode(signature.into()) else {
        return false;
    };
    VerifyingKey::decode(key.into()).verify_with_context(message, context, &signature)
}

/// Whether `expanded` is the private key of FIPS 204 §6.1 for `seed`.
pub(crate) fn expands_to(seed: &[u8; 32], expanded: &[u8]) -> bool {
    #[allow(
        deprecated,
        reason = "`ml-dsa` deprecates the expanded form, but OpenSSL's key files hold it"
    )]
    let derived = ExpandedSigningKey::<MlDsa65>::from_seed(seed.into()).to_expanded();
    Zeroizing::new(derived)[..] == *expanded
}
