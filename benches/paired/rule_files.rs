//! What a watched file costs, by the number of its rules: the time to load it, its memory then and
//! after changes, and the time from the write of a `deny` to the closing of that peer's connection.

use std::{
    env,
    fs::File,
    io::{BufWriter, Write},
    process::{self, Command},
    thread,
    time::{Duration, Instant},
};

use libp2p::{PeerId, identity::Keypair};
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::{
    interleave::{Effort, percentile},
    memory::resident_bytes,
    node::alone,
    revocation::{closed, connect},
    stacks::{SetUp, swarm, with_rules},
};

/// The last is about the most that fit in a file.
const SIZES: [usize; 3] = [10_000, 100_000, 500_000];
const CHANGES: usize = 10;
const REVOCATIONS: usize = 11;

/// Each size gets a process of its own, so that none uses memory that another has freed.
pub fn measure_and_print(effort: Effort) {
    println!(
        "\n{:<16}{:>10}{:>12}{:>20}{:>9}{:>21}{:>8}",
        "Rules in a file",
        "load, ms",
        "held, MiB",
        "after changes, MiB",
        "highest",
        "to the closing, ms",
        "worst"
    );
    for size in SIZES {
        let mut process = Command::new(env::current_exe().unwrap());
        process.args(["--file-of", &effort.scale(size).to_string()]);
        process.args((effort == Effort::Full).then_some("--bench"));
        assert!(process.status().unwrap().success());
    }
}

/// The other process.
pub fn print_row(size: usize, effort: Effort) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = BufWriter::new(file.as_file());
    for _ in 0..size {
        writeln!(writer, "{} hybrid", PeerId::random()).unwrap();
    }
    writeln!(writer, "* hybrid").unwrap();
    writer.into_inner().unwrap();

    let resident = || resident_bytes(process::id()).map_or(f64::NAN, |it| it as f64);
    let before = resident();
    let mebibytes = || (resident() - before) / f64::from(1 << 20);
    let started = Instant::now();
    let rules = KnownPeers::watch([&file]).unwrap();
    let load = started.elapsed().as_secs_f64() * 1e3;
    let held = mebibytes();

    let mut appending = File::options().append(true).open(&file).unwrap();
    let mut changed = held;
    let mut highest = held;
    for _ in 0..effort.scale(CHANGES) {
        change(&rules, &mut appending);
        changed = mebibytes();
        highest = highest.max(changed);
    }

    let millis = alone(revoke_some(&rules, appending, effort));
    let [median, worst] = [50, 99].map(|rank| percentile(&millis, rank));
    println!(
        "{size:<16}{load:>10.0}{held:>12.1}{changed:>20.1}{highest:>9.1}{median:>21.0}{worst:>8.0}"
    );
}

/// Appends a `deny`, which takes effect at once, and a line that waits until the file has settled.
/// After each, it asks for the digest, as a node's metrics and log do.
fn change(rules: &KnownPeers, file: &mut File) {
    let [denied, admitted] = [PeerId::random(), PeerId::random()];
    let lines = format!("{denied} deny\n{admitted} any\n");
    file.write_all(lines.as_bytes()).unwrap();
    for (peer, rule) in [(denied, Rule::Deny), (admitted, Rule::Any)] {
        while rules.rule(&peer) != rule {
            thread::sleep(Duration::from_millis(10));
        }
        rules.digest();
    }
    // The thread that logs the change holds the old rules until it has compared them with the new.
    thread::sleep(Duration::from_secs(1));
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
