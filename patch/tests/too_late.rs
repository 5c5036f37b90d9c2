//! This file has only one test, because a process can be configured only once.

use core_0_57::UpgradeInfo;
use libp2p_noise_hfs::Policy;
use noise_0_57::{Config, ConfigureError, configure};

#[test]
fn a_call_after_the_first_config_fails_and_changes_nothing() {
    let identity = identity_0_57::Keypair::ed25519_from_bytes([1; 32]).unwrap();
    Config::new(&identity).unwrap();

    let late = configure(|config| config.with_policy(Policy::ClassicalOnly));
    assert!(matches!(late, Err(ConfigureError::TooLate)), "{late:?}");
    let ids = Config::new(&identity).unwrap().protocol_info();
    assert!(ids.eq(["/noise-mlkem768-hfs/0.2.0", "/noise"]));
}
