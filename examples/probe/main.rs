//! Tells which Noise protocols each of some libp2p nodes completes.

mod attempt;
mod report;
mod target;

use std::{error::Error, io, process, time::Duration};

use clap::Parser;
use futures::{StreamExt, future::join_all, stream};
use libp2p::identity::Keypair;
use libp2p_noise_hfs::{Config, DowngradeCheck};

use crate::{report::Node, target::Target};

const HYBRID_ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";
const CLASSICAL: &str = "/noise";
const PROTOCOL_IDS: [&str; 3] = ["/noise-mlkem768-hfs/0.2.0", HYBRID_ALIAS, CLASSICAL];
const NODES_AT_ONCE: usize = 16;

/// Tells which of /noise-mlkem768-hfs/0.2.0, /noise-mlkem768-hfs/0.1.0 and /noise each node
/// completes, with one TCP connection for each.
#[derive(Parser)]
#[command(
    name = "probe",
    after_help = "Exit status: 0 if every node completes a hybrid handshake under either id, \
                  1 if one does not, 2 for a bad argument."
)]
struct Args {
    /// HOST:PORT, or a multiaddr: /ip4, /ip6, /dns, /dns4 or /dns6, then /tcp/PORT, then
    /// optionally /p2p/PEER_ID, which is checked
    #[arg(value_name = "ADDR", required = true)]
    targets: Vec<Target>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// How long to wait for each node
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_timeout)]
    timeout: Duration,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|timeout| !timeout.is_zero())
        .ok_or("expected a number of seconds above 0")
}

async fn run(args: Args) -> Result<bool, Box<dyn Error>> {
    // Each connection proposes one id on purpose, which the downgrade check would take amiss.
    let config = Config::new(&Keypair::generate_ed25519())?
        .with_hybrid_alias(HYBRID_ALIAS)
        .with_downgrade_check(DowngradeCheck::Off);
    let probe = async |target| {
        let attempts = PROTOCOL_IDS.map(|id| attempt::run(&config, target, id, args.timeout));
        Node::new(target, join_all(attempts).await)
    };
    let nodes: Vec<Node> = stream::iter(&args.targets)
        .map(probe)
        .buffered(NODES_AT_ONCE)
        .collect()
        .await;

    let write = if args.json {
        report::json
    } else {
        report::table
    };
    write(&nodes, &mut io::stdout())?;
    Ok(nodes.iter().all(|node| node.hybrid))
}

#[tokio::main]
async fn main() {
    let all_hybrid = run(Args::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        false
    });
    // Returning would wait for any name lookup that has outlived the timeout.
    process::exit(i32::from(!all_hybrid));
}
