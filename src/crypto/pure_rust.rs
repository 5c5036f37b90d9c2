//! X25519 and Ed25519 from dalek, and the rest from RustCrypto, all with `zeroize`.

use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit};
use ed25519_dalek::{Signature, Verifier, VerifyingKey};
use hkdf::Hkdf;
use sha2::{Digest, Sha256};
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::{Zeroize, Zeroizing};

use super::{
    AeadKey, Backend, BadTag, DhKeypair, DhPublicKey, Error, Nonce, Secret, Tag, hash::Hash,
};

pub(crate) enum PureRust {}

impl Backend for PureRust {
    type DhKeypair = Keypair;
    type AeadKey = Box<ChaCha20Poly1305>;

    fn sha256(parts: &[&[u8]]) -> Hash {
        let mut hasher = Sha256::new();
        parts.iter().for_each(|part| hasher.update(part));
        hasher.finalize().into()
    }

    fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error> {
        let (mut extracted, expander) = Hkdf::<Sha256>::extract(Some(&**chaining_key), input);
        extracted.zeroize();
        let mut outputs = Zeroizing::new([[0; 32]; 2]);
        expander
            .expand(&[], outputs.as_flattened_mut())
            .map_err(Error::local("derive keys"))?;
        Ok((Secret::new(outputs[0]), Secret::new(outputs[1])))
    }

    fn verify_ed25519(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
        let Ok(key) = VerifyingKey::from_bytes(key) else {
            return false;
        };
        let Ok(signature) = Signature::from_slice(signature) else {
            return false;
        };
        key.verify(message, &signature).is_ok()
    }
}

pub(crate) struct Keypair {
    // An ephemeral key is a `StaticSecret` too: XX uses it twice, which `EphemeralSecret` forbids.
    private: Box<StaticSecret>,
    public: PublicKey,
}

impl DhKeypair for Keypair {
    fn from_secret(secret: &Secret) -> Result<Self, Error> {
        let private = Box::new(StaticSecret::from(**secret));
        let public = PublicKey::from(&*private);
        Ok(Self { private, public })
    }

    fn public(&self) -> &DhPublicKey {
        self.public.as_bytes()
    }

    fn agree(&self, remote: &DhPublicKey) -> Result<Secret, Error> {
        let shared = self.private.diffie_hellman(&PublicKey::from(*remote));
        if !shared.was_contributory() {
            return Err(Error::LowOrderKey);
        }
        Ok(Secret::new(shared.to_bytes()))
    }
}

impl AeadKey for Box<ChaCha20Poly1305> {
    fn new(key: &Secret) -> Result<Self, Error> {
        Ok(Box::new(KeyInit::new((&**key).into())))
    }

    fn seal(&self, nonce: Nonce, ad: &[u8], text: &mut [u8]) -> Result<Tag, Error> {
        self.encrypt_inout_detached(&nonce.into(), ad, text.into())
            .map(Tag::from)
            .map_err(Error::local("encrypt"))
    }

    fn open(&self, nonce: Nonce, ad: &[u8], text: &mut [u8], tag: &Tag) -> Result<(), BadTag> {
        self.decrypt_inout_detached(&nonce.into(), ad, text.into(), tag.into())
            .map_err(|_| BadTag)
    }
}

#[cfg(feature = "ml-dsa")]
mod dsa {
    use ml_dsa::{ExpandedSigningKey, MlDsa65};

    use crate::crypto::{
        Entropy, Error,
        dsa::{Dsa, DsaPublicKey, DsaSignature, verify_in_context},
        rng::with_rng,
    };

    impl Dsa for super::PureRust {
        type SigningKey = Box<ExpandedSigningKey<MlDsa65>>;

        fn from_seed(seed: &[u8; 32]) -> Result<(Self::SigningKey, DsaPublicKey), Error> {
            let key = Box::new(ExpandedSigningKey::<MlDsa65>::from_seed(seed.into()));
            let public = key.verifying_key().encode().into();
            Ok((key, public))
        }

        fn sign(
            key: &Self::SigningKey,
            message: &[u8],
            entropy: &mut impl Entropy,
        ) -> Result<DsaSignature, Error> {
            let signature = with_rng(entropy, |rng| key.sign_randomized(message, &[], rng))?;
            let signature = signature.map_err(Error::local("sign with its ML-DSA key"))?;
            Ok(signature.encode().into())
        }

        fn verify(key: &DsaPublicKey, message: &[u8], signature: &DsaSignature) -> bool {
            verify_in_context(key, &[], message, signature)
        }
    }
}
