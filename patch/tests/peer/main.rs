//! Usage: peer 0.56|0.57 dialer|listener WAY [NAME=VALUE...]
//!
//! Runs one handshake over the socket that is its standard input, and prints the result.
#![allow(clippy::duplicate_mod, reason = "one source for both versions")]

#[cfg(feature = "patched")]
mod settings;

#[path = "."]
mod v0_56 {
    pub mod handshake;
    use {core_0_56 as p2p, identity_0_56 as identity, noise_0_56 as noise, webrtc_0_56 as webrtc};
}

#[path = "."]
mod v0_57 {
    pub mod handshake;
    use {core_0_57 as p2p, identity_0_57 as identity, noise_0_57 as noise, webrtc_0_57 as webrtc};
}

use std::{env, fs::File, io, os::fd::AsFd};

use futures::{executor::block_on, io::AllowStdIo};

pub struct Job<'a> {
    dials: bool,
    way: &'a str,
    options: Vec<(&'a str, &'a str)>,
    socket: AllowStdIo<File>,
}

fn main() {
    let words: Vec<_> = env::args().skip(1).collect();
    let [version, role, way, options @ ..] = words.as_slice() else {
        panic!("too few arguments");
    };
    let options = options.iter().map(|word| word.split_once('=').unwrap());
    let job = Job {
        dials: role == "dialer",
        way,
        options: options.collect(),
        socket: AllowStdIo::new(io::stdin().as_fd().try_clone_to_owned().unwrap().into()),
    };

    #[cfg(feature = "patched")]
    let registry = settings::configure(&job.options);
    match version.as_str() {
        "0.56" => block_on(v0_56::handshake::report(job)),
        "0.57" => block_on(v0_57::handshake::report(job)),
        _ => panic!("unknown version {version}"),
    }
    #[cfg(feature = "patched")]
    settings::print_metrics(&registry);
}
