//! The commands of `noise-hfs`. They are a library only so that the fuzzer can reach
//! them: nothing here is a stable API.

mod add_default;
mod check;
mod exit;
mod identity;
mod interrupt;
mod keys;
mod pin;
mod probe;
mod revoke;
mod rules;
mod secret_file;
mod signed;
mod text;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use self::exit::Fatal;
#[cfg(fuzzing)]
pub use self::{probe::input::read_targets, signed::rewrite_signed_list};

/// Probes libp2p nodes for the hybrid post-quantum Noise handshake, and manages their keys and
/// rules.
#[derive(Parser)]
#[command(
    name = "noise-hfs",
    version,
    after_help = "\
Examples:
  noise-hfs probe /ip4/127.0.0.1/tcp/4001 localhost:4002
  noise-hfs keygen node.key
  noise-hfs pin known_peers --file fleet.txt
  noise-hfs add-default known_peers any
  noise-hfs check known_peers
  noise-hfs probe --known-peers known_peers --file fleet.txt

Every command exits with status 3 if it cannot print its result."
)]
struct Tool {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Shows which handshakes each node completes
    Probe(Box<probe::Args>),
    /// Probes nodes, and adds their rules to a known-peers file. Never loosens a rule
    Pin(Box<pin::Args>),
    /// Denies peers in a known-peers file
    Revoke(revoke::Args),
    /// Adds the `*` line that a node requires to a known-peers file that has none
    AddDefault(add_default::Args),
    /// Adds a signature to a known-peers file, which makes it a signed list
    Sign(signed::sign::Args),
    /// Installs a signed list, if enough trusted signers have signed it
    Accept(signed::accept::Args),
    /// Generates a node's identity key, or prints its peer id
    #[command(
        subcommand,
        after_help = "Examples:\n  noise-hfs identity new node.id\n  noise-hfs identity show node.id"
    )]
    Identity(identity::Command),
    /// Generates an ML-DSA-65 key, and prints its fingerprint
    #[command(after_help = "Example:\n  noise-hfs keygen node.key")]
    Keygen {
        /// Where to write the key. It must not exist yet
        file: PathBuf,
    },
    /// Prints the fingerprint of an ML-DSA key
    #[command(after_help = "Example:\n  noise-hfs fingerprint node.key")]
    Fingerprint {
        /// A key from `keygen`, or - for standard input
        file: PathBuf,
    },
    /// Checks known-peers files, and prints their errors, or their rule counts and digest
    #[command(after_help = "\
Exit status: 0 if a node would load every file, 1 if a file is broken, 2 for bad arguments or a \
file that cannot be read.

Example:
  noise-hfs check known_peers")]
    Check {
        /// The known-peers file, or - for standard input. With several files, also shows the
        /// combined rules of a node that watches them all
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
}

/// Runs `noise-hfs` with this process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    if let Err(fatal) = refuse_keys_as_arguments() {
        return exit::code(Err(fatal));
    }
    exit::code(match Tool::parse().command {
        Command::Probe(args) => probe::run(&args),
        Command::Pin(args) => pin::run(&args),
        Command::Revoke(args) => revoke::run(&args),
        Command::AddDefault(args) => add_default::run(&args),
        Command::Sign(args) => signed::sign::run(&args),
        Command::Accept(args) => signed::accept::run(&args),
        Command::Identity(command) => identity::run(&command),
        Command::Keygen { file } => keys::generate(&file),
        Command::Fingerprint { file } => keys::fingerprint(&file),
        Command::Check { files } => check::run(&files),
    })
}

/// Without this check, an error about an unknown flag or a bad address would print the key.
fn refuse_keys_as_arguments() -> Result<(), Fatal> {
    let is_key = |text: &str| text.contains("-----BEGIN") || text.contains("/key/swarm/psk/");
    if std::env::args_os().any(|argument| is_key(&argument.to_string_lossy())) {
        return Err(Fatal::bad_input(
            "an argument contains the key itself instead of the path of a key file. To pass a key \
             from a variable, give `-` as the path, and pipe it in",
        ));
    }
    Ok(())
}
