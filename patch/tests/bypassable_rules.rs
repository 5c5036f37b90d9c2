//! This file has only one test, because a process can be configured only once.

use libp2p_noise_hfs::KnownPeers;

#[test]
fn a_replacement_refuses_rules_given_to_litep2p_without_assume_noise_only() {
    libp2p_noise_hfs_litep2p::configure(|config| config.with_known_peers(KnownPeers::new()))
        .unwrap();
    let old = identity_0_56::Keypair::ed25519_from_bytes([1; 32]).unwrap();
    let new = identity_0_57::Keypair::ed25519_from_bytes([1; 32]).unwrap();
    for error in [
        noise_0_56::Config::new(&old).unwrap_err().to_string(),
        noise_0_57::Config::new(&new).unwrap_err().to_string(),
    ] {
        assert!(error.contains("add `assume_noise_only`"), "{error}");
    }
}
