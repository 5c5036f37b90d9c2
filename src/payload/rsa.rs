//! What RSA identities need beyond the other key types.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use asn1_der::typed::{DerDecodable, Sequence};
use prost::Message;
use web_time::Instant;

use crate::error::Error;

/// A listener signs its protocol list for anyone who sends a message A, and an RSA signature
/// costs many times the rest of the handshake. So it makes a few at once, then one a second.
#[derive(Default)]
pub(crate) struct SigningBudget {
    /// When the signatures made so far are paid for.
    repaid: Mutex<Option<Instant>>,
}

impl SigningBudget {
    const BURST: u32 = 8;
    const INTERVAL: Duration = Duration::from_secs(1);

    pub(crate) fn try_spend(&self, now: Instant) -> bool {
        let mut repaid = self.repaid.lock().unwrap_or_else(PoisonError::into_inner);
        let next = repaid.map_or(now, |repaid| repaid.max(now)) + Self::INTERVAL;
        let is_affordable = next <= now + Self::BURST * Self::INTERVAL;
        if is_affordable {
            *repaid = Some(next);
        }
        is_affordable
    }
}

/// The part of libp2p's `PublicKey` that holds the key.
#[derive(Message)]
struct EncodedKey {
    #[prost(bytes = "vec", tag = "2")]
    data: Vec<u8>,
}

/// libp2p reports a key of a size that it does not take as a signature that does not verify.
pub(super) fn size_error(encoded_key: &[u8]) -> Option<Error> {
    let x509 = EncodedKey::decode(encoded_key).ok()?.data;
    let bit_string = Sequence::decode(&x509).ok()?.get(1).ok()?.value();
    let modulus = Sequence::decode(bit_string.get(1..)?)
        .ok()?
        .get(0)
        .ok()?
        .value();
    let start = modulus.iter().position(|&byte| byte != 0)?;
    let bits = 8 * (modulus.len() - start) - modulus[start].leading_zeros() as usize;
    (!(2048..=8192).contains(&bits)).then_some(Error::RsaKeySize { bits })
}
