//! A back end that tells Valgrind which of its results are public, for `.ci/steps/constant-time`.
//!
//! Each `PUBLIC` below is a place where the protocol makes a value public. Such places inside a
//! dependency are listed in `tests/constant-time/public.supp`.

use std::{hint::black_box, marker::PhantomData, sync::OnceLock};

use super::{
    AeadKey, Backend, BadTag, DhKeypair, DhPublicKey, Error, Nonce, Secret, Tag, hash::Hash,
};

/// For a value that only this node may know.
pub const SECRET: bool = true;
/// For a value that a branch or an index may depend on.
pub const PUBLIC: bool = false;

/// The function that marks bytes for Valgrind. The test program sets it, so that this crate does
/// not depend on Valgrind.
pub static MARK: OnceLock<fn(&mut [u8], bool)> = OnceLock::new();

pub(crate) fn mark(bytes: &mut [u8], is_secret: bool) {
    let mark = MARK.get().expect("the program sets `MARK` first");
    mark(bytes, is_secret);
}

/// The back end `B`, with its public results marked.
pub(crate) struct Marked<B>(PhantomData<B>);

impl<B: Backend> Backend for Marked<B> {
    type DhKeypair = MarkedKeypair<B::DhKeypair>;
    type AeadKey = MarkedAeadKey<B::AeadKey>;

    fn sha256(parts: &[&[u8]]) -> Hash {
        B::sha256(parts)
    }

    fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error> {
        B::hkdf(chaining_key, input)
    }

    fn verify_ed25519(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
        B::verify_ed25519(key, message, signature)
    }
}

pub(crate) struct MarkedKeypair<K> {
    keypair: K,
    public: DhPublicKey,
}

impl<K: DhKeypair> DhKeypair for MarkedKeypair<K> {
    fn from_secret(secret: &Secret) -> Result<Self, Error> {
        let keypair = K::from_secret(secret)?;
        let mut public = *keypair.public();
        // An ephemeral key goes on the wire, and anyone who dials learns the static one.
        mark(&mut public, PUBLIC);
        Ok(Self { keypair, public })
    }

    fn public(&self) -> &DhPublicKey {
        &self.public
    }

    fn agree(&self, remote: &DhPublicKey) -> Result<Secret, Error> {
        // `public.supp` names `K::agree` for its low-order check, so that must not be inlined.
        let agree = black_box(K::agree as fn(&K, &DhPublicKey) -> _);
        agree(&self.keypair, remote)
    }
}

pub(crate) struct MarkedAeadKey<K>(K);

impl<K: AeadKey> AeadKey for MarkedAeadKey<K> {
    fn new(key: &Secret) -> Result<Self, Error> {
        K::new(key).map(Self)
    }

    fn seal(&self, nonce: Nonce, ad: &[u8], text: &mut [u8]) -> Result<Tag, Error> {
        let mut tag = self.0.seal(nonce, ad, text)?;
        // The ciphertext and the tag go on the wire.
        mark(text, PUBLIC);
        mark(&mut tag, PUBLIC);
        Ok(tag)
    }

    fn open(&self, nonce: Nonce, ad: &[u8], text: &mut [u8], tag: &Tag) -> Result<(), BadTag> {
        let mut verdict = [u8::from(self.0.open(nonce, ad, text, tag).is_ok())];
        // The peer sees a hang-up if a tag is wrong.
        mark(&mut verdict, PUBLIC);
        if verdict == [0] {
            return Err(BadTag);
        }
        // Opened plaintext is what the peer meant this node to act on.
        mark(text, PUBLIC);
        Ok(())
    }
}
