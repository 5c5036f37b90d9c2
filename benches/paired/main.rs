//! This crate against libp2p-noise and libp2p-tls, in interleaved rounds.
//! `docs/performance.md` explains the method.

mod bursts;
#[path = "../../tests/common/cargo.rs"]
mod cargo;
mod chart;
#[path = "../common/mod.rs"]
mod common;
mod flood;
mod guard;
mod handshake;
mod interleave;
mod latency;
#[path = "../../tests/common/lockfile.rs"]
mod lockfile;
mod machine;
mod memory;
mod network;
mod node;
mod restart;
mod revocation;
mod rule_files;
mod stacks;
mod swarms;
mod table;
mod throughput;

use std::{
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::{ExitCode, Stdio},
};

use clap::Parser;
use serde::{Deserialize, Serialize};

use crate::{
    common::{
        MESSAGE_SIZES,
        arm::{HYBRID, STOCK},
        counts::Counts,
    },
    handshake::Handshakes,
    interleave::{Comparison, Effort, Times},
    machine::Machine,
    memory::Resident,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Compares this crate with libp2p-noise and libp2p-tls. Under `cargo test` it only checks that
/// everything runs.
#[derive(Parser)]
#[command(name = "paired", bin_name = "cargo bench --bench paired --")]
struct Args {
    /// Also write the results as JSON
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "target/paired.json")]
    json: Option<PathBuf>,
    /// Also draw the chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Measure nothing, and take the results that --json wrote
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Measure a Kademlia network instead
    #[arg(long, conflicts_with_all = ["json", "svg", "from"])]
    network: bool,
    /// Measure bursts of thousands of connections instead
    #[arg(long, conflicts_with_all = ["json", "svg", "from"])]
    bursts: bool,
    /// Measure how long 2,000 peers take to return to a restarted node instead
    #[arg(long, conflicts_with_all = ["json", "svg", "from"])]
    restart: bool,
    /// Measure what a stack's guard costs on TCP and QUIC instead
    #[arg(long, conflicts_with_all = ["json", "svg", "from"])]
    guard: bool,
    /// Measure watched files of rules instead
    #[arg(long, conflicts_with_all = ["json", "svg", "from"])]
    files: bool,
    /// Be the listener whose memory is measured
    #[arg(long, hide = true)]
    listen_for: Option<usize>,
    /// Be the process that watches a file with this many rules
    #[arg(long, hide = true)]
    file_of: Option<usize>,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Serialize, Deserialize)]
struct Results {
    machine: Machine,
    handshake: Handshakes,
    /// For each of `MESSAGE_SIZES`.
    throughput: [Comparison; 3],
    connections: Comparison,
    bulk: Comparison,
    counted: Counts,
    times: Vec<Times>,
    worst_placements: Vec<(String, f64)>,
    first_contact_round_trips: f64,
    memory: Vec<Resident>,
}

fn measure(effort: Effort) -> Result<Results> {
    Ok(Results {
        machine: Machine::describe(effort),
        counted: run_counted(effort)?,
        handshake: handshake::measure(effort),
        throughput: MESSAGE_SIZES.map(|size| throughput::measure(size, effort)),
        connections: swarms::connections(effort),
        bulk: swarms::bulk(effort),
        times: vec![
            swarms::requests(effort),
            flood::measure(effort),
            latency::measure(effort),
        ],
        worst_placements: [HYBRID, STOCK]
            .map(|arm| throughput::worst_placement(arm, effort))
            .into(),
        first_contact_round_trips: latency::first_contacts(effort),
        memory: memory::measure(effort),
    })
}

fn run_counted(effort: Effort) -> Result<Counts> {
    let mut cargo = cargo::cargo(if effort == Effort::Full {
        "bench"
    } else {
        "test"
    });
    cargo.args(["--bench", "counted"]);
    eprintln!("counting");
    let output = cargo.stderr(Stdio::inherit()).output()?;
    serde_json::from_slice(&output.stdout).map_err(|_| "the bench `counted` failed".into())
}

fn about(file: &Path, cause: impl Error) -> Box<dyn Error> {
    format!("{}: {cause}", file.display()).into()
}

fn run(args: Args) -> Result<()> {
    // Cargo starts a bench in its package's folder, but the paths in `args` start at the root.
    std::env::set_current_dir(cargo::workspace())?;
    if let Some(case) = args.listen_for {
        memory::listen_for(case);
        return Ok(());
    }
    let effort = match args.bench {
        true => Effort::Full,
        false => Effort::SmokeTest,
    };
    if let Some(size) = args.file_of {
        rule_files::print_row(size, effort);
        return Ok(());
    }
    let is_smoke_test = effort == Effort::SmokeTest && args.from.is_none();
    if args.network || is_smoke_test {
        network::measure_and_print(effort);
    }
    if args.bursts || is_smoke_test {
        bursts::measure(effort).iter().for_each(table::print_times);
        revocation::measure_and_print(effort);
    }
    if args.restart || is_smoke_test {
        table::print_times(&restart::measure(effort));
    }
    if args.guard || is_smoke_test {
        guard::measure_and_print(effort);
    }
    if args.files || is_smoke_test {
        rule_files::measure_and_print(effort);
    }
    if args.network || args.bursts || args.restart || args.guard || args.files {
        return Ok(());
    }
    let results = match &args.from {
        Some(file) => {
            let json = fs::read(file).map_err(|cause| about(file, cause))?;
            serde_json::from_slice(&json).map_err(|cause| about(file, cause))?
        }
        None => measure(effort)?,
    };
    table::print(&results);
    let json = serde_json::to_string_pretty(&results)? + "\n";
    for (file, text) in [(args.json, json), (args.svg, chart::draw(&results))] {
        if let Some(file) = file {
            fs::write(&file, text).map_err(|cause| about(&file, cause))?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
