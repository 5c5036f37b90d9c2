//! The size of a peer's RSA key, for the error.

use std::ops::RangeInclusive;

use asn1_der::typed::{DerDecodable, Sequence};
use prost::Message;

use crate::error::Error;

/// The sizes of modulus that libp2p verifies.
const SUPPORTED_BITS: RangeInclusive<usize> = 2048..=8192;

/// The part of libp2p's `PublicKey` that holds the key.
#[derive(Message)]
struct EncodedKey {
    #[prost(bytes = "vec", tag = "2")]
    data: Vec<u8>,
}

/// libp2p reports a key of an unsupported size as a bad signature. This names the real cause.
pub(super) fn check_size(encoded_key: &[u8]) -> Result<(), Error> {
    match modulus_bits(encoded_key) {
        Some(bits) if !SUPPORTED_BITS.contains(&bits) => Err(Error::RsaKeySize { bits }),
        _ => Ok(()),
    }
}

/// The size of the key's modulus, or `None` if the key is malformed.
fn modulus_bits(encoded_key: &[u8]) -> Option<usize> {
    // X.509's `SubjectPublicKeyInfo` is a sequence of the algorithm and a bit string.
    let key_info = EncodedKey::decode(encoded_key).ok()?.data;
    let bit_string = Sequence::decode(&key_info).ok()?.get(1).ok()?.value();
    // After a byte that counts its unused bits, that holds a sequence of modulus and exponent.
    let public_key = Sequence::decode(bit_string.get(1..)?).ok()?;
    let modulus = public_key.get(0).ok()?.value();

    let zero_bytes = modulus.iter().position(|&byte| byte != 0)?;
    let zero_bits = modulus[zero_bytes].leading_zeros() as usize;
    Some(8 * (modulus.len() - zero_bytes) - zero_bits)
}
