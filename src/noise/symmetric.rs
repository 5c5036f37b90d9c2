//! Noise §5.2: the chaining key and the handshake hash.

use super::{Protocol, cipher::CipherState};
use crate::crypto::{Backend, Error, Secret, TAG_LEN, hash::Hash};

pub(super) struct SymmetricState<B: Backend> {
    /// Boxed like the back ends' keys, so that moving the state leaves no copy of it behind.
    chaining_key: Box<Secret>,
    hash: Hash,
    cipher: Option<CipherState<B>>,
}

impl<B: Backend> SymmetricState<B> {
    /// `InitializeSymmetric`, then the prologue (§5.3), which is hashed even when it is empty.
    pub(super) fn new(protocol: Protocol, prologue: &[u8]) -> Self {
        // A name of 32 bytes, as the classical one is, is used as it is. A longer one, such as the
        // hybrid one, is hashed. Noise would pad a shorter one, but there is none.
        let name = protocol.noise_name().as_bytes();
        let hash = name.try_into().unwrap_or_else(|_| B::sha256(&[name]));
        let mut state = Self {
            chaining_key: Box::new(Secret::new(hash)),
            hash,
            cipher: None,
        };
        state.mix_hash(prologue);
        state
    }

    pub(super) fn hash(&self) -> Hash {
        self.hash
    }

    /// The length of the tag that `encrypt_and_hash` would add now: 0 before the first `mix_key`.
    pub(super) fn tag_len(&self) -> usize {
        if self.cipher.is_some() { TAG_LEN } else { 0 }
    }

    pub(super) fn mix_hash(&mut self, data: &[u8]) {
        self.hash = B::sha256(&[&self.hash, data]);
    }

    pub(super) fn mix_key(&mut self, shared: &Secret) -> Result<(), Error> {
        let (chaining_key, key) = B::hkdf(&self.chaining_key, &**shared)?;
        *self.chaining_key = chaining_key;
        self.cipher = Some(CipherState::new(&key)?);
        Ok(())
    }

    /// Appends the result to `out`.
    pub(super) fn encrypt_and_hash(&mut self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        out.extend_from_slice(text);
        if let Some(cipher) = &mut self.cipher {
            cipher.encrypt(&self.hash, out, start)?;
        }
        self.mix_hash(&out[start..]);
        Ok(())
    }

    /// Decrypts in place, so the ciphertext is hashed first.
    pub(super) fn decrypt_and_hash<'a>(&mut self, sealed: &'a mut [u8]) -> Result<&'a [u8], Error> {
        let ad = self.hash;
        self.mix_hash(sealed);
        match &mut self.cipher {
            Some(cipher) => Ok(cipher.decrypt(&ad, sealed, || Error::BadHandshakeTag)?),
            None => Ok(sealed),
        }
    }

    /// The key that the initiator sends with, then the responder's.
    pub(super) fn split(self) -> Result<(Secret, Secret), Error> {
        B::hkdf(&self.chaining_key, &[])
    }
}
