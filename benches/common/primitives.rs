//! The bare cryptography, called straight on the libraries of the selected back end.

use std::hint::black_box;

use libp2p::identity::{Keypair, PublicKey};
use ml_kem::{Decapsulate, DecapsulationKey768, EncapsulationKey768, KeyExport};

pub use self::backend::{Aead, Dh, hkdf};

#[cfg(feature = "aws-lc-rs")]
mod backend {
    use aws_lc_rs::{
        aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey},
        agreement::{PrivateKey, UnparsedPublicKey, X25519, agree},
        digest::{SHA256, digest},
        hkdf::{HKDF_SHA256, Salt},
        hmac::HMAC_SHA512,
        signature::{ED25519, VerificationAlgorithm},
    };
    use libp2p::identity::PublicKey;

    pub fn verify(key: PublicKey, message: &[u8], signature: &[u8]) -> bool {
        let key = key.try_into_ed25519().unwrap().to_bytes();
        ED25519.verify_sig(&key, message, signature).is_ok()
    }

    pub fn sha256(bytes: &[u8]) -> impl Sized + use<> {
        digest(&SHA256, bytes)
    }

    pub fn hkdf() {
        let key = Salt::new(HKDF_SHA256, &[1; 32]).extract(&[2; 32]);
        // That algorithm only stands for a length of 64 bytes.
        let outputs = key.expand(&[], HMAC_SHA512).unwrap();
        outputs.fill(&mut [0; 64]).unwrap();
    }

    pub struct Dh(PrivateKey, pub [u8; 32]);

    impl Dh {
        pub fn new(secret: [u8; 32]) -> Self {
            let key = PrivateKey::from_private_key(&X25519, &secret).unwrap();
            let public = key
                .compute_public_key()
                .unwrap()
                .as_ref()
                .try_into()
                .unwrap();
            Self(key, public)
        }

        pub fn agree(&self, public: [u8; 32]) -> [u8; 32] {
            let public = UnparsedPublicKey::new(&X25519, public);
            agree(&self.0, public, (), |shared| Ok(shared.try_into().unwrap())).unwrap()
        }
    }

    pub struct Aead(LessSafeKey);

    impl Aead {
        pub fn new() -> Self {
            Self(LessSafeKey::new(
                UnboundKey::new(&CHACHA20_POLY1305, &[1; 32]).unwrap(),
            ))
        }

        pub fn seal_and_open(&self, text: &mut [u8]) {
            let nonce = || Nonce::assume_unique_for_key([0; 12]);
            let tag = self
                .0
                .seal_in_place_separate_tag(nonce(), Aad::empty(), text)
                .unwrap();
            self.0
                .open_in_place_separate_tag(nonce(), Aad::empty(), tag.as_ref(), text)
                .unwrap();
        }
    }
}

#[cfg(not(feature = "aws-lc-rs"))]
mod backend {
    use chacha20poly1305::{AeadInOut, ChaCha20Poly1305, KeyInit, Nonce};
    use hkdf::Hkdf;
    use sha2::{Digest, Sha256};
    use x25519_dalek::{PublicKey, StaticSecret};

    pub fn verify(key: libp2p::identity::PublicKey, message: &[u8], signature: &[u8]) -> bool {
        key.verify(message, signature)
    }

    pub fn sha256(bytes: &[u8]) -> impl Sized + use<> {
        Sha256::digest(bytes)
    }

    pub fn hkdf() {
        let hkdf = Hkdf::<Sha256>::new(Some(super::black_box(&[1; 32])), &[2; 32]);
        hkdf.expand(&[], super::black_box(&mut [0; 64])).unwrap();
    }

    pub struct Dh(StaticSecret, pub [u8; 32]);

    impl Dh {
        pub fn new(secret: [u8; 32]) -> Self {
            let key = StaticSecret::from(secret);
            let public = PublicKey::from(&key).to_bytes();
            Self(key, public)
        }

        pub fn agree(&self, public: [u8; 32]) -> [u8; 32] {
            self.0.diffie_hellman(&public.into()).to_bytes()
        }
    }

    pub struct Aead(ChaCha20Poly1305);

    impl Aead {
        pub fn new() -> Self {
            Self(ChaCha20Poly1305::new(&[1; 32].into()))
        }

        pub fn seal_and_open(&self, text: &mut [u8]) {
            let nonce = Nonce::default();
            let tag = self
                .0
                .encrypt_inout_detached(&nonce, &[], (&mut *text).into())
                .unwrap();
            self.0
                .decrypt_inout_detached(&nonce, &[], text.into(), &tag)
                .unwrap();
        }
    }
}

/// Key generation, the peer's key check, encapsulation and decapsulation. Seeds vary, as they do
/// in use: with one seed the CPU would learn the branches of the rejection sampling.
pub fn kem() {
    let keypair = DecapsulationKey768::from_seed(rand::random::<[u8; 64]>().into());
    let key = EncapsulationKey768::new(&keypair.encapsulation_key().to_bytes()).unwrap();
    let (ciphertext, shared) = key.encapsulate_deterministic(&rand::random::<[u8; 32]>().into());
    assert_eq!(keypair.decapsulate(&ciphertext), shared);
}

/// An Ed25519 identity as it arrives: encoded, with a signature.
pub struct Signed {
    key: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
    const MESSAGE: &[u8] = &[3; 56];

    pub fn new() -> Self {
        let identity = Keypair::generate_ed25519();
        Self {
            key: identity.public().encode_protobuf(),
            signature: identity.sign(Self::MESSAGE).unwrap(),
        }
    }

    pub fn verify(&self) {
        let key = PublicKey::try_decode_protobuf(&self.key).unwrap();
        assert!(backend::verify(key, Self::MESSAGE, &self.signature));
    }
}

/// Every primitive that the two sides of a hybrid handshake call, and nothing between them.
pub fn handshake_floor() -> impl Fn() {
    let identities = [Signed::new(), Signed::new()];
    let aead = Aead::new();
    let statics = [Dh::new(rand::random()), Dh::new(rand::random())];
    move || {
        let ephemerals = [Dh::new(rand::random()), Dh::new(rand::random())];
        let bytes = &mut [0; 1216];
        for (own, other) in [(0, 1), (1, 0)] {
            black_box(ephemerals[own].agree(ephemerals[other].1));
            black_box(ephemerals[own].agree(statics[other].1));
            black_box(statics[own].agree(ephemerals[other].1));
            identities[other].verify();
            (0..5).for_each(|_| hkdf());
            // The name, then each `MixHash`: the hash and the prologue, a token or a payload.
            for length in [44, 32, 64, 1216, 32, 64, 1136, 80, 152, 80, 152] {
                black_box(backend::sha256(black_box(&bytes[..length])));
            }
        }
        kem();
        for length in [1088, 32, 104, 32, 104] {
            aead.seal_and_open(&mut bytes[..length]);
        }
    }
}
