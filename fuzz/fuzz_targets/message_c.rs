#![no_main]

use libp2p_noise_hfs::internal::fuzzing;
use libp2p_noise_hfs_fuzz::write_seeds;

libfuzzer_sys::fuzz_target!(
    init: write_seeds("message_c", fuzzing::message_seeds(2)),
    |input: &[u8]| fuzzing::message(2, input)
);
