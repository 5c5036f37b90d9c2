//! A back end that gives its cipher keys away, for the tests that pin them.

use std::{cell::RefCell, marker::PhantomData};

use super::exchange::{Inputs, honest};
use crate::crypto::{AeadKey, Backend, BadTag, Error, Nonce, Secret, Tag};

thread_local!(static KEYS: RefCell<Vec<Secret>> = const { RefCell::new(Vec::new()) });

struct Spy<B>(PhantomData<B>);

impl<B: Backend> Backend for Spy<B> {
    type DhKeypair = B::DhKeypair;
    type AeadKey = SpiedKey<B>;

    fn sha256(parts: &[&[u8]]) -> [u8; 32] {
        B::sha256(parts)
    }

    fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error> {
        B::hkdf(chaining_key, input)
    }

    fn verify_ed25519(key: &[u8; 32], message: &[u8], signature: &[u8]) -> bool {
        B::verify_ed25519(key, message, signature)
    }
}

struct SpiedKey<B: Backend>(B::AeadKey);

impl<B: Backend> AeadKey for SpiedKey<B> {
    fn new(key: &Secret) -> Result<Self, Error> {
        KEYS.with_borrow_mut(|keys| keys.push(key.clone()));
        B::AeadKey::new(key).map(Self)
    }

    fn seal(&self, nonce: Nonce, ad: &[u8], text: &mut [u8]) -> Result<Tag, Error> {
        self.0.seal(nonce, ad, text)
    }

    fn open(&self, nonce: Nonce, ad: &[u8], text: &mut [u8], tag: &Tag) -> Result<(), BadTag> {
        self.0.open(nonce, ad, text, tag)
    }
}

/// For the initiator, then the responder: the key that it sends with, and that it receives with.
pub(crate) fn split_keys<B: Backend>(inputs: &Inputs) -> [[Secret; 2]; 2] {
    honest::<Spy<B>>(inputs);
    // Between the two splits, the responder makes the key of `se`.
    let [a, b, _, c, d] = KEYS.take().last_chunk().unwrap().clone();
    [[a, b], [c, d]]
}
