//! What a watched file costs, by the number of its rules: to load it, to hold it, and from the write
//! of a `deny` to the closing of that peer's connection.

use std::{
    fs::{self, File},
    io::Write,
    time::{Duration, Instant},
};

use libp2p::{PeerId, identity::Keypair};
use libp2p_noise_hfs::KnownPeers;

use crate::{
    interleave::{Effort, percentile},
    memory::resident_bytes,
    node::alone,
    revocation::{closed, connect},
    stacks::{SetUp, swarm, with_rules},
};

/// The last is about the most that fit in a file.
const SIZES: [usize; 3] = [10_000, 100_000, 500_000];
const REVOCATIONS: usize = 11;

pub fn measure_and_print(effort: Effort) {
    println!(
        "\n{:<16}{:>14}{:>14}{:>24}{:>10}",
        "Rules in a file", "load, ms", "held, MiB", "to the closing, ms", "worst"
    );
    // No rules are dropped, so that the next cannot take their memory.
    let mut held = Vec::new();
    for size in SIZES.map(|size| effort.scale(size)) {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = (0..size).map(|_| format!("{} hybrid\n", PeerId::random()));
        fs::write(&file, lines.collect::<String>() + "* hybrid\n").unwrap();

        let resident = || resident_bytes(std::process::id()).map_or(f64::NAN, |it| it as f64);
        let before = resident();
        let started = Instant::now();
        let rules = KnownPeers::watch([&file]).unwrap();
        let load = started.elapsed().as_secs_f64() * 1e3;
        let mebibytes = (resident() - before) / f64::from(1 << 20);

        let appending = File::options().append(true).open(&file).unwrap();
        let millis = alone(revoke_some(&rules, appending, effort));
        let [median, worst] = [50, 99].map(|rank| percentile(&millis, rank));
        println!("{size:<16}{load:>14.0}{mebibytes:>14.1}{median:>24.0}{worst:>10.0}");
        held.push(rules);
    }
}

async fn revoke_some(rules: &KnownPeers, mut file: File, effort: Effort) -> Vec<f64> {
    let identity = Keypair::generate_ed25519();
    let (transport, behaviour) = with_rules(SetUp::Transport, &identity, rules.clone());
    let mut swarm = swarm(transport, behaviour, &identity);
    let mut millis = Vec::new();
    for peer in connect(&mut swarm, effort.scale(REVOCATIONS)).await {
        // The writes fall all over the time between two reads.
        tokio::time::sleep(Duration::from_millis(50) * millis.len() as u32).await;
        let started = Instant::now();
        file.write_all(format!("{peer} deny\n").as_bytes()).unwrap();
        closed(&mut swarm, peer).await;
        millis.push(started.elapsed().as_secs_f64() * 1e3);
    }
    millis
}
