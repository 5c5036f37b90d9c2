//! Benchmarks a patched litep2p against an unpatched one. docs/performance.md has the method and
//! the figures.

mod interleave;
mod link;
mod memory;
mod node;
mod noise;
mod traffic;
mod whole_nodes;

use std::env;

use tokio::runtime::{Builder, Runtime};

/// Both ends of a connection run on the calling thread, so its CPU time is that of both.
fn new_runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let [flag, build] = arguments.as_slice()
        && flag == memory::CHILD_FLAG
    {
        return memory::measure_in_this_process(build);
    }

    noise::compare_handshakes();
    noise::compare_throughput();
    whole_nodes::compare_connecting();
    whole_nodes::compare_throughput();
    whole_nodes::compare_time_to_connect();
    memory::compare();
}
