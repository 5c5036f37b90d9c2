#![no_main]

use libp2p_noise_hfs::internal::fuzzing;
use libp2p_noise_hfs_fuzz::{identities, write_seeds};

libfuzzer_sys::fuzz_target!(
    init: write_seeds("payload", identities().iter().flat_map(fuzzing::payload_seeds)),
    |input: &[u8]| fuzzing::payload(input)
);
