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

/// Probes libp2p nodes for the hybrid post-quantum Noise handshake, and looks after their keys
/// and rules.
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
    /// Tells which handshakes each node completes
    Probe(Box<probe::Args>),
    /// Adds what the nodes show to a known-peers file, and never loosens a rule
    Pin(Box<pin::Args>),
    /// Denies peers in a known-peers file
    Revoke(revoke::Args),
    /// Adds the `*` line that a node requires to a known-peers file that has none
    AddDefault(add_default::Args),
    /// Adds a signature to a known-peers file, which makes it a signed list
    Sign(signed::sign::Args),
    /// Puts a signed list in force, if enough of the named signers have signed it
    Accept(signed::accept::Args),
    /// Makes a node's identity, or prints its peer id
    #[command(
        subcommand,
        after_help = "Examples:\n  noise-hfs identity new node.id\n  noise-hfs identity show node.id"
    )]
    Identity(identity::Command),
    /// Writes a new ML-DSA-65 key, and prints its fingerprint
    #[command(after_help = "Example:\n  noise-hfs keygen node.key")]
    Keygen {
        /// Where to write the key. It must not exist yet
        file: PathBuf,
    },
    /// Prints the fingerprint of a key
    #[command(after_help = "Example:\n  noise-hfs fingerprint node.key")]
    Fingerprint {
        /// A key from `keygen`, or - for standard input
        file: PathBuf,
    },
    /// Tells what a node would do with known-peers files: their faults, or their counts and digest
    #[command(after_help = "Example:\n  noise-hfs check known_peers")]
    Check {
        /// The known-peers file, or - for standard input. Several are also summed up together, as
        /// a node that watches them has them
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

/// A key of several words would otherwise be printed, as an unknown flag or a bad address.
fn refuse_keys_as_arguments() -> Result<(), Fatal> {
    let is_key = |text: &str| text.contains("-----BEGIN") || text.contains("/key/swarm/psk/");
    if std::env::args_os().any(|argument| is_key(&argument.to_string_lossy())) {
        return Err(Fatal::bad_input(
            "an argument is a key itself, where the path of its file belongs. To pass a key from a \
             variable, give `-` as the path, and pipe it in",
        ));
    }
    Ok(())
}
