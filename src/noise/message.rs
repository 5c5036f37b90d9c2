//! Takes a received handshake message apart, field by field.

use super::symmetric::SymmetricState;
use crate::crypto::{Backend, Error};

pub(super) struct Message<'a> {
    unread: &'a mut [u8],
    received: usize,
    minimum: usize,
}

impl<'a> Message<'a> {
    /// Refuses a message of under `minimum` bytes before any work is spent on it.
    pub(super) fn new(bytes: &'a mut [u8], minimum: usize) -> Result<Self, Error> {
        let message = Self {
            received: bytes.len(),
            unread: bytes,
            minimum,
        };
        if message.received < minimum {
            return Err(message.too_short());
        }
        Ok(message)
    }

    /// `DecryptAndHash` of the next field. With no key yet, that is `MixHash` alone.
    pub(super) fn field<const N: usize>(
        &mut self,
        state: &mut SymmetricState<impl Backend>,
    ) -> Result<&'a [u8; N], Error> {
        let Some(sealed) = self.unread.split_off_mut(..N + state.tag_len()) else {
            return Err(self.too_short());
        };
        let field = state.decrypt_and_hash(sealed)?;
        field.try_into().map_err(|_| self.too_short())
    }

    /// `DecryptAndHash` of all that is left.
    pub(super) fn payload(
        self,
        state: &mut SymmetricState<impl Backend>,
    ) -> Result<&'a [u8], Error> {
        state.decrypt_and_hash(self.unread)
    }

    fn too_short(&self) -> Error {
        Error::MessageTooShort {
            received: self.received,
            minimum: self.minimum,
        }
    }
}
