//! This file has only one test, because a process can be configured only once.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libp2p_noise_hfs::{Config, Policy};
use noise_0_57::ConfigureError;

static EVENTS: AtomicUsize = AtomicUsize::new(0);

fn observed(config: Config) -> Config {
    config.with_observer(|_| _ = EVENTS.fetch_add(1, SeqCst))
}

#[test]
fn the_first_valid_call_sets_up_both_versions() {
    for policy in [Policy::RequireHybrid, Policy::ClassicalOnly] {
        let result = noise_0_56::configure(move |config| {
            observed(config).with_policy(policy).with_prologue(vec![0])
        });
        assert!(
            matches!(result, Err(ConfigureError::Prologue)),
            "{result:?}"
        );
    }

    noise_0_56::configure(|config| observed(config).with_policy(Policy::AcceptHybrid)).unwrap();
    let again = noise_0_57::configure(|config| config.with_policy(Policy::ClassicalOnly));
    assert!(matches!(again, Err(ConfigureError::Twice)), "{again:?}");
    assert_eq!(EVENTS.load(SeqCst), 0, "the trials were reported");

    let ids = ["/noise", "/noise-mlkem768-hfs/0.2.0"];
    let identity = identity_0_56::Keypair::ed25519_from_bytes([1; 32]).unwrap();
    let config = noise_0_56::Config::new(&identity).unwrap();
    assert!(core_0_56::UpgradeInfo::protocol_info(&config).eq(ids));
    let identity = identity_0_57::Keypair::ed25519_from_bytes([1; 32]).unwrap();
    let config = noise_0_57::Config::new(&identity).unwrap();
    assert!(core_0_57::UpgradeInfo::protocol_info(&config).eq(ids));
}
