//! A move leaves its bytes behind, and no `Drop` wipes them. So a secret that lay inside the
//! handshake's boxed future would still be there when that box is freed.
#![cfg(target_os = "linux")]

use std::{fs::File, os::unix::fs::FileExt};

use futures::future::join;
use libp2p_core::Endpoint;
use libp2p_identity::Keypair;

use super::support::{
    exchange::{Inputs, dh_keypair},
    pipe::pipe,
    task::run,
};
use crate::{
    Config, Policy, Protocol,
    crypto::{DhKeypair, FixedEntropy, Secret, SelectedBackend, hash::hkdf},
    protocol::CLASSICAL_ID,
    upgrade::upgrade,
};

fn bytes_of<T>(value: &T) -> Vec<u8> {
    let mut bytes = vec![0; size_of::<T>()];
    let address = std::ptr::from_ref(value).addr() as u64;
    File::open("/proc/self/mem")
        .unwrap()
        .read_exact_at(&mut bytes, address)
        .unwrap();
    bytes
}

/// The ephemeral keys, every chaining key and every cipher key of a classical handshake. The
/// hybrid one keeps them in the same places, and `ml-kem` boxes its own.
fn secrets(inputs: &Inputs) -> Vec<Secret> {
    let ephemeral = inputs
        .entropy
        .each_ref()
        .map(|bytes| *bytes.first_chunk().unwrap());
    let [e_i, e_r] = ephemeral.map(dh_keypair::<SelectedBackend>);
    let [s_i, s_r] = inputs.static_secrets.map(dh_keypair::<SelectedBackend>);
    let shared = [(&e_i, &e_r), (&e_i, &s_r), (&s_i, &e_r)]
        .map(|(a, b)| a.agree(b.public()).unwrap().to_vec());

    let mut secrets = Vec::from(ephemeral.map(Secret::new));
    let mut chaining_key = Secret::new(*b"Noise_XX_25519_ChaChaPoly_SHA256");
    for input in shared.into_iter().chain([vec![]]) {
        let (next, key) = hkdf(&chaining_key, &input).unwrap();
        secrets.extend([next.clone(), key]);
        chaining_key = next;
    }
    secrets
}

#[test]
fn no_secret_stays_in_the_memory_of_a_finished_handshake() {
    let inputs = Inputs::seeded(Protocol::Classical, 1);
    let start = |role: usize, socket| {
        let entropy = &mut FixedEntropy(&inputs.static_secrets[role]);
        let config = Config::from_entropy(&Keypair::generate_ed25519(), entropy).unwrap();
        let config = config.with_policy(Policy::ClassicalOnly);
        let endpoint = [Endpoint::Dialer, Endpoint::Listener][role];
        Box::pin(upgrade(
            config,
            socket,
            endpoint,
            CLASSICAL_ID,
            FixedEntropy(&inputs.entropy[role]),
        ))
    };
    let (a, b) = pipe();
    let (mut dialing, mut listening) = (start(0, a), start(1, b));
    let (dialer, listener) = run(join(&mut dialing, &mut listening));
    let ((_, dialer), (_, listener)) = (dialer.unwrap(), listener.unwrap());

    let memory = [
        bytes_of(&*dialing),
        bytes_of(&*listening),
        bytes_of(&dialer),
        bytes_of(&listener),
    ]
    .concat();
    let holds = |bytes: &[u8]| memory.windows(32).any(|window| window == bytes);
    assert!(
        holds(&dialer.handshake_hash()),
        "the search finds what is there"
    );
    for (index, secret) in secrets(&inputs).iter().enumerate() {
        assert!(!holds(&**secret), "secret {index} was left behind");
    }
}
