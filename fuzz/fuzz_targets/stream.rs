#![no_main]

use libp2p_noise_hfs::internal::fuzzing;
use libp2p_noise_hfs_fuzz::write_seeds;

libfuzzer_sys::fuzz_target!(
    init: write_seeds("stream", fuzzing::stream_seeds()),
    |input: &[u8]| fuzzing::stream(input)
);
