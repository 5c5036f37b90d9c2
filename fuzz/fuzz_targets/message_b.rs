#![no_main]

use libp2p_noise_hfs::internal::fuzzing;
use libp2p_noise_hfs_fuzz::write_seeds;

libfuzzer_sys::fuzz_target!(
    init: write_seeds("message_b", fuzzing::message_seeds(1)),
    |input: &[u8]| fuzzing::message(1, input)
);
