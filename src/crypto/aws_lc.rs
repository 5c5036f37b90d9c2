//! The default back end: AWS-LC, which wipes its keys when it frees them.

use aws_lc_rs::{
    aead::{self, Aad, CHACHA20_POLY1305, LessSafeKey, UnboundKey},
    agreement::{self, PrivateKey, UnparsedPublicKey, X25519},
    digest::{SHA256, digest},
    hkdf::{HKDF_SHA256, KeyType, Salt},
    signature::{ED25519, VerificationAlgorithm},
};
use zeroize::Zeroizing;

use super::{
    AeadKey, Backend, BadTag, DhKeypair, DhPublicKey, Error, Nonce, Secret, Tag, hash::Hash,
};

pub(crate) enum AwsLc {}

impl Backend for AwsLc {
    type DhKeypair = Keypair;
    // "Less safe" because the caller picks the nonces. `noise::CipherState` counts them.
    type AeadKey = LessSafeKey;

    fn sha256(parts: &[&[u8]]) -> Hash {
        // One call is quicker than a context, which AWS-LC has to allocate.
        let digest = match parts {
            [only] => digest(&SHA256, only),
            several => digest(&SHA256, &several.concat()),
        };
        digest.as_ref().try_into().expect("SHA-256 has 32 bytes")
    }

    fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error> {
        let mut outputs = Zeroizing::new([[0; 32]; 2]);
        Salt::new(HKDF_SHA256, &**chaining_key)
            .extract(input)
            .expand(&[], TwoKeys)
            .and_then(|keys| keys.fill(outputs.as_flattened_mut()))
            .map_err(Error::local("derive keys"))?;
        Ok((Secret::new(outputs[0]), Secret::new(outputs[1])))
    }

    fn verify_ed25519(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
        ED25519.verify_sig(key, message, signature).is_ok()
    }
}

struct TwoKeys;

impl KeyType for TwoKeys {
    fn len(&self) -> usize {
        64
    }
}

pub(crate) struct Keypair {
    private: PrivateKey,
    public: DhPublicKey,
}

impl DhKeypair for Keypair {
    // The caller draws the secret, because AWS-LC's own generator is slow to start.
    fn from_secret(secret: &Secret) -> Result<Self, Error> {
        const ACTION: &str = "make an X25519 key";
        let private =
            PrivateKey::from_private_key(&X25519, &**secret).map_err(Error::local(ACTION))?;
        let public = private.compute_public_key().map_err(Error::local(ACTION))?;
        let public = public.as_ref().try_into().map_err(Error::local(ACTION))?;
        Ok(Self { private, public })
    }

    fn public(&self) -> &DhPublicKey {
        &self.public
    }

    fn agree(&self, remote: &DhPublicKey) -> Result<Secret, Error> {
        // Any 32 bytes parse as a key, so AWS-LC fails only if the result is all zero.
        let remote = UnparsedPublicKey::new(&X25519, remote);
        agreement::agree(&self.private, remote, Error::LowOrderKey, |shared| {
            let shared = shared.try_into().map_err(Error::local("run X25519"))?;
            Ok(Secret::new(shared))
        })
    }
}

impl AeadKey for LessSafeKey {
    fn new(key: &Secret) -> Result<Self, Error> {
        UnboundKey::new(&CHACHA20_POLY1305, &**key)
            .map(LessSafeKey::new)
            .map_err(Error::local("make a cipher key"))
    }

    #[inline]
    fn seal(&self, nonce: Nonce, ad: &[u8], text: &mut [u8]) -> Result<Tag, Error> {
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        let tag = self
            .seal_in_place_separate_tag(nonce, Aad::from(ad), text)
            .map_err(Error::local("encrypt"))?;
        tag.as_ref().try_into().map_err(Error::local("encrypt"))
    }

    #[inline]
    fn open(&self, nonce: Nonce, ad: &[u8], text: &mut [u8], tag: &Tag) -> Result<(), BadTag> {
        let nonce = aead::Nonce::assume_unique_for_key(nonce);
        self.open_in_place_separate_tag(nonce, Aad::from(ad), tag, text)
            .map(drop)
            .map_err(|_| BadTag)
    }
}

#[cfg(feature = "ml-dsa")]
mod dsa {
    use aws_lc_rs::signature::{
        KeyPair, ML_DSA_65, ML_DSA_65_SIGNING, PqdsaKeyPair, VerificationAlgorithm,
    };

    use crate::crypto::{
        Entropy, Error,
        dsa::{DSA_SIGNATURE_LEN, Dsa, DsaPublicKey, DsaSignature},
    };

    impl Dsa for super::AwsLc {
        type SigningKey = PqdsaKeyPair;

        fn from_seed(seed: &[u8; 32]) -> Result<(PqdsaKeyPair, DsaPublicKey), Error> {
            const ACTION: &str = "make an ML-DSA key";
            let key =
                PqdsaKeyPair::from_seed(&ML_DSA_65_SIGNING, seed).map_err(Error::local(ACTION))?;
            let public = key.public_key().as_ref().try_into();
            Ok((key, public.map_err(Error::local(ACTION))?))
        }

        fn sign(
            key: &PqdsaKeyPair,
            message: &[u8],
            _: &mut impl Entropy,
        ) -> Result<DsaSignature, Error> {
            let mut signature = [0; DSA_SIGNATURE_LEN];
            key.sign(message, &mut signature)
                .map_err(Error::local("sign with its ML-DSA key"))?;
            Ok(signature)
        }

        fn verify(key: &DsaPublicKey, message: &[u8], signature: &DsaSignature) -> bool {
            ML_DSA_65.verify_sig(key, message, signature).is_ok()
        }
    }
}
