#![no_main]

use libp2p_noise_hfs::internal::fuzzing;
use libp2p_noise_hfs_fuzz::write_seeds;

libfuzzer_sys::fuzz_target!(
    init: write_seeds("message_a", fuzzing::message_seeds(0)),
    |input: &[u8]| fuzzing::message(0, input)
);
