#![no_main]

use libfuzzer_sys::fuzz_target;
use libp2p_noise_hfs::{KnownPeers, internal::known_peers::Reading};

const SAMPLE: &[u8] = include_bytes!("../../tests/data/known-peers-v1.txt");

fuzz_target!(
    init: libp2p_noise_hfs_fuzz::write_seeds("known_peers", [SAMPLE.to_vec(), b"* any\r\n* hybrid".to_vec()]),
    |input: &[u8]| check(&String::from_utf8_lossy(input))
);

/// Rules that parse survive being written and read as a file, and no error holds a control character.
fn check(text: &str) {
    match text.parse::<KnownPeers>() {
        Ok(peers) => {
            let written = peers.to_string();
            Reading::new(&written).check().unwrap();
            assert_eq!(written.parse::<KnownPeers>().unwrap().to_string(), written);
        }
        Err(error) => assert!(!error.faults().any(|fault| fault.contains(char::is_control))),
    }
}
