//! What a listening swarm holds for each idle connection, yamux and C heap included: the growth
//! of its resident memory, in a process of its own.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use futures::{AsyncReadExt, StreamExt};
use libp2p::Multiaddr;
use serde::{Deserialize, Serialize};

use crate::{
    common::arm::{HYBRID, STOCK, TLS},
    interleave::Effort,
    node::{alone, answer, ask, established, listen, open_stream, serve, swarm},
};

const NAMES: [&str; 3] = [HYBRID, STOCK, TLS];
const SIZES: [usize; 2] = [32, 1 << 20];

#[derive(Serialize, Deserialize)]
pub struct Resident {
    pub arm: String,
    /// After each of `SIZES` has gone each way.
    pub bytes: [u64; 2],
}

/// The other process. `case` counts through `SIZES` for each of `NAMES`.
pub fn listen_for(case: usize) {
    alone(async {
        let mut listener = swarm(NAMES[case / 2]);
        println!("{}", listen(&mut listener).await);
        let mut incoming = serve(listener);
        let mut buffer = vec![0; SIZES[case % 2]];
        while let Some((_, mut stream)) = incoming.next().await {
            answer(&mut stream, &mut buffer).await;
        }
    });
}

pub fn resident_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(1024 * line.split_whitespace().next()?.parse::<u64>().ok()?)
}

fn per_connection(case: usize, effort: Effort) -> Option<u64> {
    let mut listener = Command::new(env::current_exe().unwrap());
    listener
        .args(["--listen-for", &case.to_string()])
        .stdout(Stdio::piped());
    let mut listener = listener.spawn().unwrap();
    let mut lines = BufReader::new(listener.stdout.take().unwrap()).lines();
    let address: Multiaddr = lines.next().unwrap().unwrap().parse().unwrap();
    let count = effort.scale(300);
    let connect = async |count| {
        for _ in 0..count {
            let mut dialer = swarm(NAMES[case / 2]);
            dialer.dial(address.clone()).unwrap();
            let peer = established(&mut dialer).await;
            let mut stream = open_stream(dialer, peer).await;
            ask(&mut stream, &mut vec![1; SIZES[case % 2]]).await;
            // The listener ends the stream, and keeps the connection.
            drop(stream.read(&mut [0]).await);
        }
        resident_bytes(listener.id())
    };
    let grown = alone(async {
        let before = connect(effort.scale(50)).await?;
        Some(connect(count).await?.saturating_sub(before))
    });
    listener.kill().unwrap();
    listener.wait().unwrap();
    Some(grown? / count as u64)
}

/// Empty where there is no `/proc`.
pub fn measure(effort: Effort) -> Vec<Resident> {
    eprintln!("measuring memory");
    let of_arm = |(index, arm): (usize, &str)| {
        let [small, large] = [0, 1].map(|size| per_connection(2 * index + size, effort));
        Some(Resident {
            arm: arm.into(),
            bytes: [small?, large?],
        })
    };
    NAMES.into_iter().enumerate().filter_map(of_arm).collect()
}
