//! The signature of a signed list, which only the tool makes and checks.

use crate::{
    crypto::{
        SystemEntropy,
        dsa::{DsaPublicKey, DsaSignature, sign_in_context, verify_in_context},
    },
    error::Error,
    key::{MlDsaKey, fingerprint_of},
    security::Fingerprint,
};

/// A co-signature has the empty context, so neither kind of signature is valid as the other.
const CONTEXT: &[u8] = b"noise-hfs signed list v1";

/// An ML-DSA-65 signature in the context of signed lists, with the signer's public key.
#[derive(Debug)]
pub struct ListSignature {
    key: Box<DsaPublicKey>,
    signature: Box<DsaSignature>,
}

impl ListSignature {
    /// Signs `message` with `key`.
    pub fn new(key: &MlDsaKey, message: &[u8]) -> Result<Self, Error> {
        let signature = sign_in_context(key.seed(), CONTEXT, message, &mut SystemEntropy)?;
        Ok(Self {
            key: Box::new(*key.public()),
            signature: Box::new(signature),
        })
    }

    /// Reads what `to_bytes` gives. Only the length is checked.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (key, signature) = bytes.split_first_chunk()?;
        Some(Self {
            key: Box::new(*key),
            signature: Box::new(signature.try_into().ok()?),
        })
    }

    /// The public key, then the signature.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.key[..], &self.signature[..]].concat()
    }

    /// Who claims to have signed. It proves nothing without `verifies`.
    pub fn signer(&self) -> Fingerprint {
        fingerprint_of(&self.key)
    }

    /// Whether the signer has signed `message`.
    pub fn verifies(&self, message: &[u8]) -> bool {
        verify_in_context(&self.key, CONTEXT, message, &self.signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::{SelectedBackend, dsa::Dsa};

    #[test]
    fn a_list_signature_is_no_co_signature_nor_the_reverse() {
        let key = MlDsaKey::from_seed(&[1; 32]).unwrap();
        let message = b"the same bytes";
        let of_list = ListSignature::new(&key, message).unwrap();
        let of_handshake = ListSignature {
            key: Box::new(*key.public()),
            signature: Box::new(key.sign(message).unwrap()),
        };
        let is_co_signature = |signed: &ListSignature| {
            SelectedBackend::verify(&signed.key, message, &signed.signature)
        };

        assert!(of_list.verifies(message));
        assert!(!of_list.verifies(b"other bytes"));
        assert!(!is_co_signature(&of_list));

        assert!(is_co_signature(&of_handshake));
        assert!(!of_handshake.verifies(message));
    }
}
