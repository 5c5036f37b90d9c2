//! The Noise core, on byte slices.

use super::support::{
    assert_fails,
    exchange::{Inputs, PROTOCOLS, dh_keypair, exchange, honest, open, seal},
    on_both_backends,
    spy::split_keys,
};
use crate::{
    Protocol,
    crypto::{Backend, DhKeypair, Error, FixedEntropy, SelectedBackend as Selected},
    noise::{self, CipherState},
};

/// "nonce" under a key of 32 bytes 0x07, from OpenSSL's ChaCha20-Poly1305.
const SEALED_AT_2_POW_32: &str = "e578bcbc2455035b8dbc5958bfa88c8af62a30f10b";
const SEALED_AT_LAST_NONCE: &str = "5b50e82842d773a9f4cb6383c8684689823678ba64";

/// The least that A, B and C can have, which is what they have with empty payloads.
fn bare_lengths(protocol: Protocol) -> [usize; 3] {
    match protocol {
        Protocol::Hybrid => [1216, 1200, 64],
        Protocol::Classical => [32, 96, 64],
    }
}

#[test]
fn messages_have_the_specified_lengths() {
    for protocol in PROTOCOLS {
        let messages = honest::<Selected>(&Inputs::seeded(protocol, 1)).messages;
        assert_eq!(messages.map(|m| m.len()), bare_lengths(protocol));
    }
}

#[test]
fn each_side_learns_the_others_static_key_and_payload() {
    for protocol in PROTOCOLS {
        let inputs = Inputs::varied(protocol, 2);
        let [from_b, from_c] = honest::<Selected>(&inputs).received;
        let [initiator, responder] = inputs.static_secrets.map(dh_keypair::<Selected>);
        assert_eq!(&from_b.static_key, responder.public());
        assert_eq!(&from_c.static_key, initiator.public());
        assert_eq!([from_b.payload, from_c.payload], inputs.payloads[1..]);
    }
}

#[test]
fn a_message_one_byte_short_is_refused_with_both_lengths() {
    for protocol in PROTOCOLS {
        for (target, needed) in bare_lengths(protocol).into_iter().enumerate() {
            let result = exchange::<Selected, Selected>(&Inputs::seeded(protocol, 3), |i, m| {
                m.truncate(m.len() - usize::from(i == target));
            });
            assert_fails!(
                result,
                Error::MessageTooShort { received, minimum }
                    if (received, minimum) == (needed - 1, needed)
            );
        }
    }
}

#[test]
fn a_payload_in_message_a_is_hashed_and_ignored() {
    for protocol in PROTOCOLS {
        let plain = Inputs::seeded(protocol, 4);
        let mut early = plain.clone();
        early.payloads[0] = b"early data".to_vec();
        let hash = |inputs| honest::<Selected>(inputs).responder.hash;
        assert_ne!(hash(&plain), hash(&early));

        let appended = exchange::<Selected, Selected>(&plain, |index, message| {
            message.extend((index == 0).then_some(0));
        });
        assert_fails!(appended, Error::BadHandshakeTag);
    }
}

#[test]
fn a_low_order_ephemeral_key_is_refused_by_both_back_ends() {
    fn check<B: Backend>(protocol: Protocol, target: usize, u: u8) {
        let result = exchange::<B, B>(&Inputs::seeded(protocol, 5), |index, message| {
            if index == target {
                message[..32].fill(0);
                message[0] = u;
            }
        });
        assert_fails!(result, Error::LowOrderKey);
    }
    for protocol in PROTOCOLS {
        for (target, u) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            on_both_backends!(check(protocol, target, u));
        }
    }
}

/// A back end that shows an all-zero static key. With it, every shared secret is a constant.
mod zero_static {
    use crate::crypto::{Backend, DhKeypair, DhPublicKey, Error, Secret, pure_rust};

    pub(super) const SECRET: [u8; 32] = [0xee; 32];

    pub(super) enum Liar {}
    pub(super) struct Keypair(pure_rust::Keypair, bool);

    impl Backend for Liar {
        type DhKeypair = Keypair;
        type AeadKey = <pure_rust::PureRust as Backend>::AeadKey;

        fn sha256(parts: &[&[u8]]) -> [u8; 32] {
            pure_rust::PureRust::sha256(parts)
        }

        fn hkdf(chaining_key: &Secret, input: &[u8]) -> Result<(Secret, Secret), Error> {
            pure_rust::PureRust::hkdf(chaining_key, input)
        }

        fn verify_ed25519(_: &[u8; 32], _: &[u8], _: &[u8]) -> bool {
            unreachable!("Noise itself checks no signature")
        }
    }

    impl DhKeypair for Keypair {
        fn from_secret(secret: &Secret) -> Result<Self, Error> {
            Ok(Self(DhKeypair::from_secret(secret)?, **secret == SECRET))
        }

        fn public(&self) -> &DhPublicKey {
            if self.1 { &[0; 32] } else { self.0.public() }
        }

        fn agree(&self, remote: &DhPublicKey) -> Result<Secret, Error> {
            if self.1 {
                Ok(Secret::default())
            } else {
                self.0.agree(remote)
            }
        }
    }
}

#[test]
fn a_low_order_static_key_is_refused_by_both_back_ends() {
    fn check<B: Backend>(protocol: Protocol) {
        use zero_static::{Liar, SECRET};
        let mut inputs = Inputs::seeded(protocol, 6);
        inputs.static_secrets = [SECRET; 2];
        assert_fails!(exchange::<B, Liar>(&inputs, |_, _| {}), Error::LowOrderKey);
        assert_fails!(exchange::<Liar, B>(&inputs, |_, _| {}), Error::LowOrderKey);
    }
    for protocol in PROTOCOLS {
        on_both_backends!(check(protocol));
    }
}

#[test]
fn a_failing_random_source_is_an_error_at_every_draw() {
    // The X25519 key and the KEM seed of the initiator; the X25519 key and `m` of the responder.
    for (role, available) in [(0, 31), (0, 95), (1, 31), (1, 63)] {
        let mut inputs = Inputs::seeded(Protocol::Hybrid, 7);
        inputs.entropy[role].truncate(available);
        assert_fails!(
            exchange::<Selected, Selected>(&inputs, |_, _| {}),
            Error::Local {
                action: "get random bytes",
                ..
            }
        );
    }
}

#[test]
fn the_keys_depend_on_the_kem_secret() {
    let inputs = Inputs::seeded(Protocol::Hybrid, 8);
    let mut other_m = inputs.clone();
    other_m.entropy[1][63] ^= 1;
    // The split keys come from the chaining key alone, which takes in nothing but shared secrets.
    let keys = |inputs| split_keys::<Selected>(inputs)[0].clone();
    let ([a, b], [c, d]) = (keys(&inputs), keys(&other_m));
    assert!(a != c && b != d);
}

#[test]
fn the_classical_handshake_draws_nothing_for_the_kem() {
    let mut entropy = FixedEntropy(&[1; 96]);
    noise::write_a::<Selected>(Protocol::Classical, &[], &mut entropy, &[], &mut vec![]).unwrap();
    assert_eq!(entropy.0.len(), 64);
}

#[test]
fn nonce_2_pow_32_matches_a_known_answer() {
    fn check<B: Backend>() {
        let mut cipher = CipherState::<B>::at_nonce(&[7; 32].into(), (1 << 32) - 1);
        seal(&mut cipher, b"the one before");
        assert_eq!(hex::encode(seal(&mut cipher, b"nonce")), SEALED_AT_2_POW_32);
    }
    on_both_backends!(check());
}

#[test]
fn the_last_nonce_works_and_the_reserved_one_is_an_error() {
    fn check<B: Backend>() {
        let cipher = || CipherState::<B>::at_nonce(&[7; 32].into(), u64::MAX - 1);
        let mut sender = cipher();
        let mut receiver = cipher();
        let sealed = seal(&mut sender, b"nonce");
        assert_eq!(hex::encode(&sealed), SEALED_AT_LAST_NONCE);
        assert_eq!(open(&mut receiver, &sealed).unwrap(), b"nonce");
        for _ in 0..2 {
            assert_fails!(sender.encrypt(&[], &mut vec![1], 0), Error::NonceExhausted);
            assert_fails!(open(&mut receiver, &sealed), Error::NonceExhausted);
        }
    }
    on_both_backends!(check());
}
