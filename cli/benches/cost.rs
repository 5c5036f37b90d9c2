//! The CPU time of the commands that change a file of 100,000 rules, as a ratio to that of `check`.
//!
//! `cargo bench -p libp2p-noise-hfs-cli --bench cost`. It needs bash, whose `time` does the timing.

use std::{fmt::Write, fs, path::Path, process::Command};

use futures::StreamExt;
use libp2p::{
    PeerId, Swarm, Transport,
    core::upgrade::Version,
    identity::Keypair,
    swarm::{self, SwarmEvent, dummy},
    tcp, yamux,
};
use libp2p_noise_hfs::{Config, MlDsaKey};
use tokio::runtime::Runtime;

const RULES: usize = 100_000;
const ROUNDS: usize = 9;

/// One command, and the file that `file` is a copy of when it starts.
struct Arm {
    name: &'static str,
    before: &'static str,
    command: String,
}

fn main() {
    let runtime = Runtime::new().unwrap();
    let (peer, address) = runtime.block_on(start_node());
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_files(folder, peer);

    let arm = |name, before, command: &str| Arm {
        name,
        before,
        command: command.into(),
    };
    let accept = "accept file next --network n --threshold 2 --signer $(cat signers)";
    let arms = [
        arm("check", "signed", "check file"),
        arm("pin", "signed", &format!("pin file {address}")),
        arm("revoke", "signed", &format!("revoke file {peer}")),
        arm(
            "sign",
            "signed",
            "sign file --previous signed --key 1.key --network n --renew",
        ),
        arm("accept, over the last list", "signed", accept),
        arm("accept, over one rule", "small", accept),
    ];

    // Each round runs every arm, so that a change in the machine's load hits them all.
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(arms.each_ref().map(|arm| {
            fs::copy(folder.join(arm.before), folder.join("file")).unwrap();
            cpu_seconds(folder, &arm.command)
        }));
    }
    println!("{RULES} rules, medians of {ROUNDS} rounds");
    for (index, arm) in arms.iter().enumerate() {
        let seconds = median(rounds.iter().map(|round| round[index]));
        let ratio = median(rounds.iter().map(|round| round[index] / round[0]));
        println!("{:<28} {seconds:>6.3} s  {ratio:.2} times check", arm.name);
    }
}

/// Starts a node with an ML-DSA key, and returns its peer id and its address.
async fn start_node() -> (PeerId, String) {
    let identity = Keypair::generate_ed25519();
    let peer = identity.public().to_peer_id();
    let key = MlDsaKey::generate().unwrap();
    let transport = tcp::tokio::Transport::default()
        .upgrade(Version::V1)
        .authenticate(Config::new(&identity).unwrap().with_ml_dsa_key(key))
        .multiplex(yamux::Config::default())
        .boxed();
    let config = swarm::Config::with_tokio_executor();
    let mut swarm = Swarm::new(transport, dummy::Behaviour, peer, config);
    swarm
        .listen_on("/ip4/127.0.0.1/tcp/0".parse().unwrap())
        .unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = swarm.next().await else {
        panic!("the node does not listen");
    };
    tokio::spawn(swarm.for_each(|_| async {}));
    (peer, address.to_string())
}

/// Writes the list `signed`, in which `node` has the rule `hybrid`, and the list `next`, which
/// revokes it. Every other peer has a fingerprint and a comment, as `pin` writes them.
fn write_files(folder: &Path, node: PeerId) {
    let mut text = format!("{node} hybrid\n");
    for number in 1..RULES {
        let peer = Keypair::generate_ed25519().public().to_peer_id();
        let address = format!("/dns4/node{number}.example/tcp/4001");
        writeln!(text, "{peer} ml-dsa-65:{number:064x}  # {address}").unwrap();
    }
    fs::write(folder.join("signed"), text + "* hybrid\n").unwrap();
    fs::write(folder.join("small"), "* deny\n").unwrap();
    let script = format!(
        r#"set -e
        for key in 1 2; do "$0" keygen $key.key; done > signers
        for key in 1 2; do "$0" sign signed --key $key.key --network n; done
        cp signed next
        "$0" revoke next {node}
        for key in 1 2; do "$0" sign next --previous signed --key $key.key --network n; done"#
    );
    run_bash(folder, &script);
}

fn cpu_seconds(folder: &Path, command: &str) -> f64 {
    let script = format!(r#"TIMEFORMAT='%3U %3S'; time "$0" {command} >/dev/null 2>&1"#);
    let times = run_bash(folder, &script);
    let seconds = |time: &str| time.parse::<f64>().unwrap();
    times.split_whitespace().map(seconds).sum()
}

/// Runs `script` with the tool as `$0`, and returns its standard error.
fn run_bash(folder: &Path, script: &str) -> String {
    let output = Command::new("bash")
        .args(["-c", script, env!("CARGO_BIN_EXE_noise-hfs")])
        .env("LC_ALL", "C")
        .current_dir(folder)
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{script}: {stderr}");
    stderr
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
