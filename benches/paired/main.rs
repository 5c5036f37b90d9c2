//! This crate against libp2p-noise and libp2p-tls, in interleaved rounds.
//! `docs/performance.md` explains the method.

mod chart;
#[path = "../common/mod.rs"]
mod common;
mod handshake;
mod interleave;
#[path = "../../tests/common/lockfile.rs"]
mod lockfile;
mod machine;
mod swarms;
mod table;
mod targets;
mod throughput;

use std::{
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
};

use clap::Parser;
use serde::{Deserialize, Serialize};

use crate::{
    common::{MESSAGE_SIZES, counts::Counts},
    handshake::Handshakes,
    interleave::{Comparison, Effort},
    machine::Machine,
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
}

fn measure(effort: Effort) -> Result<Results> {
    Ok(Results {
        machine: Machine::describe(effort),
        counted: run_counted(effort)?,
        handshake: handshake::measure(effort),
        throughput: MESSAGE_SIZES.map(|size| throughput::measure(size, effort)),
        connections: swarms::connections(effort),
        bulk: swarms::bulk(effort),
    })
}

fn run_counted(effort: Effort) -> Result<Counts> {
    let features = [
        ("aws-lc-rs", cfg!(feature = "aws-lc-rs")),
        ("metrics", cfg!(feature = "metrics")),
    ];
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg(if effort == Effort::Full {
        "bench"
    } else {
        "test"
    });
    cargo.args(["--quiet", "--bench", "counted", "--no-default-features"]);
    for (feature, _) in features.into_iter().filter(|(_, enabled)| *enabled) {
        cargo.args(["--features", feature]);
    }
    eprintln!("counting");
    let output = cargo.stderr(Stdio::inherit()).output()?;
    serde_json::from_slice(&output.stdout).map_err(|_| "the bench `counted` failed".into())
}

fn about(file: &Path, cause: impl Error) -> Box<dyn Error> {
    format!("{}: {cause}", file.display()).into()
}

fn run(args: Args) -> Result<()> {
    let results = match &args.from {
        Some(file) => {
            let json = fs::read(file).map_err(|cause| about(file, cause))?;
            serde_json::from_slice(&json).map_err(|cause| about(file, cause))?
        }
        None => measure(if args.bench {
            Effort::Full
        } else {
            Effort::SmokeTest
        })?,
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
