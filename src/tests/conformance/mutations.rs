//! Layer 5: a flipped bit in each byte, and each shorter length, of every message.

use super::{Layer, Named, REFUSED, SHARED, hexes, kem_keypair, verdict};
use crate::{
    Protocol,
    crypto::{
        AeadKey, Backend as _, DhKeypair, FixedEntropy, Secret, SelectedBackend, hash::sha256,
        kem::KemPublicKey,
    },
    noise::CipherState,
    tests::support::{
        exchange::{Inputs, PROTOCOLS, dh_keypair, exchange, honest, open, seal},
        on_both_backends,
        spy::split_keys,
    },
};

#[test]
fn mutations() {
    Layer::run("mutations", |layer| {
        for protocol in PROTOCOLS {
            on_both_backends!(handshake_messages(layer, protocol));
            on_both_backends!(transport_frame(layer, protocol));
        }
        implicit_rejection(layer);
        on_both_backends!(corrupt_ciphertext_under_a_good_tag(layer));
    });
}

/// Each mutant with its name. The first is unchanged, to show that a case can be accepted.
fn mutants(original: &[u8]) -> impl Iterator<Item = (String, &str, Vec<u8>)> {
    let flips = (0..original.len()).map(|at| {
        let mut mutant = original.to_vec();
        mutant[at] ^= 1 << (at % 8);
        (format!("flip {at}"), REFUSED, mutant)
    });
    let cuts =
        (0..original.len()).map(|to| (format!("cut {to}"), REFUSED, original[..to].to_vec()));
    [("unchanged".into(), "accepted", original.to_vec())]
        .into_iter()
        .chain(flips)
        .chain(cuts)
}

fn handshake_messages<B: Named>(layer: &mut Layer, protocol: Protocol) {
    let mut inputs = Inputs::seeded(protocol, 5);
    inputs.payloads = [vec![1; 4], vec![2; 16], vec![3; 16]];
    for (target, original) in honest::<B>(&inputs).messages.iter().enumerate() {
        for (name, expected, mutant) in mutants(original) {
            let id = format!("{protocol}/{}/{name}", ["A", "B", "C"][target]);
            layer.check(B::NAME, id, expected, || {
                verdict(
                    exchange::<B, B>(&inputs, |index, message| {
                        if index == target {
                            message.clone_from(&mutant);
                        }
                    })
                    .is_ok(),
                )
            });
        }
    }
}

fn transport_frame<B: Named>(layer: &mut Layer, protocol: Protocol) {
    let inputs = Inputs::seeded(protocol, 5);
    let mut done = honest::<B>(&inputs);
    let original = seal(&mut done.initiator.send, &[4; 100]);
    let [_, [_, receive_key]] = &split_keys::<B>(&inputs);
    for (name, expected, mutant) in mutants(&original) {
        layer.check(
            B::NAME,
            format!("{protocol}/frame/{name}"),
            expected,
            || verdict(open(&mut CipherState::<B>::at_nonce(receive_key, 0), &mutant).is_ok()),
        );
    }
}

/// FIPS 203 §6.3: a corrupt ciphertext gives a secret all the same.
fn implicit_rejection(layer: &mut Layer) {
    let keypair = kem_keypair(&[5; 64]);
    let key = KemPublicKey::parse(&keypair.public()).unwrap();
    let (ciphertext, shared) = key.encapsulate(&mut FixedEntropy(&[6; 32])).unwrap();
    for at in (0..ciphertext.len()).step_by(17) {
        let mut corrupt = ciphertext;
        corrupt[at] ^= 1 << (at % 8);
        let expected = "stable: true, differs: true";
        layer.check(
            SHARED,
            format!("implicit rejection/flip {at}"),
            expected,
            || {
                let secret = keypair.decapsulate(&corrupt);
                let stable = secret == keypair.decapsulate(&corrupt);
                format!("stable: {stable}, differs: {}", secret != shared)
            },
        );
    }
}

/// On the path, a changed ciphertext fails its own tag and never reaches the KEM. So this plays a
/// responder that corrupts it before sealing it, and otherwise goes on as if the secret had held.
fn corrupt_ciphertext_under_a_good_tag<B: Named>(layer: &mut Layer) {
    let inputs = Inputs::seeded(Protocol::Hybrid, 5);
    let [a, honest_b, _] = honest::<B>(&inputs).messages;
    let (e, m) = inputs.entropy[1].split_at(32);
    let e = dh_keypair::<B>(e.try_into().unwrap());
    let s = dh_keypair::<B>(inputs.static_secrets[1]);
    let (re, re1) = a.split_first_chunk().unwrap();
    let re1 = KemPublicKey::parse(re1.try_into().unwrap()).unwrap();

    let forge_b = |flip: u8| {
        let (mut ciphertext, shared) = re1.encapsulate(&mut FixedEntropy(m)).unwrap();
        ciphertext[0] ^= flip;
        let name = sha256(&[Protocol::Hybrid.noise_name().as_bytes()]);
        let so_far = [&[][..], &a[..32], &a[32..], &[], e.public()];
        let mut hash = so_far
            .into_iter()
            .fold(name, |hash, data| sha256(&[&hash, data]));
        let mut chaining_key = Secret::new(name);
        let mut b = e.public().to_vec();
        let fields = [
            (e.agree(re).unwrap(), ciphertext.to_vec()),
            (shared, s.public().to_vec()),
            (s.agree(re).unwrap(), vec![]),
        ];
        for (secret, mut field) in fields {
            let (next, key) = SelectedBackend::hkdf(&chaining_key, &*secret).unwrap();
            let tag = B::AeadKey::new(&key)
                .unwrap()
                .seal([0; 12], &hash, &mut field)
                .unwrap();
            (chaining_key, hash) = (next, sha256(&[&hash, &field, &tag]));
            b.extend(field.into_iter().chain(tag));
        }
        b
    };

    layer.check(B::NAME, "forged B/unchanged", hexes([honest_b]), || {
        hexes([forge_b(0)])
    });
    layer.check(
        B::NAME,
        "forged B/corrupt ciphertext",
        "Some(BadHandshakeTag) after B",
        || {
            let mut last = "";
            let result = exchange::<B, B>(&inputs, |index, message| {
                last = ["A", "B", "C"][index];
                if index == 1 {
                    *message = forge_b(1);
                }
            });
            format!("{:?} after {last}", result.err())
        },
    );
}
