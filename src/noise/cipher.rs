//! Noise §5.1: a key and its nonce counter.

use crate::crypto::{AeadKey, Backend, BadTag, Error, Nonce, Secret};

/// Unlike Noise's, it always has a key. Before the first `MixKey`, the symmetric state has none.
pub(crate) struct CipherState<B: Backend> {
    key: B::AeadKey,
    counter: u64,
}

impl<B: Backend> CipherState<B> {
    pub(super) fn new(key: &Secret) -> Result<Self, Error> {
        Ok(Self {
            key: B::AeadKey::new(key)?,
            counter: 0,
        })
    }

    /// Encrypts `buffer[start..]` in place and appends the tag.
    pub(crate) fn encrypt(
        &mut self,
        ad: &[u8],
        buffer: &mut Vec<u8>,
        start: usize,
    ) -> Result<(), Error> {
        let nonce = self.next_nonce()?;
        let tag = self.key.seal(nonce, ad, &mut buffer[start..])?;
        buffer.extend_from_slice(&tag);
        Ok(())
    }

    /// Decrypts in place and returns the plaintext, which starts where `sealed` does.
    ///
    /// Noise keeps the nonce after a bad tag, to allow another try. Here any error is final.
    pub(crate) fn decrypt<'a>(
        &mut self,
        ad: &[u8],
        sealed: &'a mut [u8],
        bad_tag: fn() -> Error,
    ) -> Result<&'a mut [u8], Error> {
        let nonce = self.next_nonce()?;
        let (text, tag) = sealed.split_last_chunk_mut().ok_or_else(bad_tag)?;
        self.key
            .open(nonce, ad, text, tag)
            .map_err(|BadTag| bad_tag())?;
        Ok(text)
    }

    /// Noise §12.3: four zero bytes, then the counter in little-endian. §5.1 reserves 2^64 - 1, so
    /// that value is never used.
    fn next_nonce(&mut self) -> Result<Nonce, Error> {
        let mut nonce = Nonce::default();
        nonce[4..].copy_from_slice(&self.counter.to_le_bytes());
        match self.counter.checked_add(1) {
            Some(next) => self.counter = next,
            None => return Err(Error::NonceExhausted),
        }
        Ok(nonce)
    }

    #[cfg(test)]
    pub(crate) fn at_nonce(key: &Secret, counter: u64) -> Self {
        let key = B::AeadKey::new(key).unwrap();
        Self { key, counter }
    }
}
