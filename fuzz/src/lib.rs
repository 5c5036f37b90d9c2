//! Fills each target's corpus before libFuzzer reads it, so that no corpus is committed.

use std::{fs, path::Path};

use aws_lc_rs::{encoding::AsDer, rsa};
use libp2p_identity::Keypair;

pub fn write_seeds(target: &str, seeds: impl IntoIterator<Item = Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}

/// One of each of libp2p's key types.
pub fn identities() -> [Keypair; 4] {
    let rsa = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
    [
        Keypair::generate_ed25519(),
        Keypair::generate_secp256k1(),
        Keypair::generate_ecdsa(),
        Keypair::rsa_from_pkcs8(&mut rsa.as_der().unwrap().as_ref().to_vec()).unwrap(),
    ]
}
