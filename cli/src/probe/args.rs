//! The command line of `probe`, and the part of it that `pin` shares.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroUsize,
    path::PathBuf,
    time::Duration,
};

use data_encoding::HEXLOWER_PERMISSIVE;

use super::{
    ids::{self, Id},
    verdict::Requirement,
};

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 if every node completes a hybrid handshake under either protocol id (with \
--known-peers: a handshake that its rule accepts), 1 if one does not, 2 for bad input, 130 after \
Ctrl-C.

Examples:
  noise-hfs probe /ip4/127.0.0.1/tcp/4001 localhost:4002
  ipfs id | noise-hfs probe --tls --file -
  noise-hfs probe --json --psk swarm.key /dnsaddr/fleet.example
  noise-hfs probe --known-peers known_peers --require pinned --file fleet.txt")]
pub struct Args {
    /// Print JSON instead of a table
    #[arg(long)]
    pub json: bool,
    /// Check each node against its rule in this file, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub known_peers: Option<PathBuf>,
    /// With --known-peers: also fail if a node's rule is weaker than this
    #[arg(
        long,
        value_name = "RULE",
        requires = "known_peers",
        ignore_case = true
    )]
    pub require: Option<Requirement>,
    /// Also try /tls/1.0.0, and report its key exchange
    #[arg(long)]
    pub tls: bool,
    #[command(flatten)]
    pub options: Options,
}

// The options that `pin` takes too. This is not a doc comment, because clap would print that as
// help.
#[derive(clap::Args)]
pub struct Options {
    /// HOST:PORT, or a TCP, WebSocket or /dnsaddr multiaddr. If it ends in /p2p/PEER_ID, the peer
    /// id is checked. Separate several with spaces or commas
    #[arg(value_name = "ADDR", required_unless_present = "files")]
    pub targets: Vec<String>,
    /// Read addresses from a list, or every multiaddr in a JSON, YAML, TOML or similar file. Use -
    /// for standard input
    #[arg(long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Try only these protocols: hybrid, classical, tls, or their protocol ids
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = ids::parse)]
    protocol: Vec<&'static [Id]>,
    /// The probe's own identity: a private key in libp2p's protobuf encoding, binary or base64
    #[arg(long, value_name = "FILE")]
    pub identity: Option<PathBuf>,
    /// The probe's own ML-DSA key, from `keygen`
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// The swarm.key of a private network
    #[arg(long, value_name = "FILE")]
    pub psk: Option<PathBuf>,
    /// The nodes' Noise prologue
    #[arg(long, value_name = "HEX", value_parser = parse_hex)]
    pub prologue: Option<Box<[u8]>>,
    /// PEM certificates to trust for /wss, in addition to Mozilla's root certificates
    #[arg(long, value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// The DNS server to ask instead of the system's, as IP or IP:PORT
    #[arg(long, value_name = "ADDR", value_parser = parse_resolver)]
    pub resolver: Option<SocketAddr>,
    /// How long to spend on each node
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// How many nodes to probe at once, if the limit on open files allows
    #[arg(long, value_name = "COUNT", default_value = "256")]
    pub concurrency: NonZeroUsize,
}

impl Args {
    /// The ids to try, in order.
    pub fn ids(&self) -> Vec<Id> {
        let mut ids = self.options.ids();
        if self.tls && !ids.contains(&Id::Tls) {
            ids.push(Id::Tls);
        }
        ids
    }
}

impl Options {
    /// The ids that `--protocol` names, in order. Without it, they are all the Noise ids.
    pub fn ids(&self) -> Vec<Id> {
        let is_chosen = |id: &Id| {
            if self.protocol.is_empty() {
                *id != Id::Tls
            } else {
                self.protocol.iter().any(|named| named.contains(id))
            }
        };
        Id::ALL.iter().copied().filter(is_chosen).collect()
    }
}

fn parse_hex(text: &str) -> Result<Box<[u8]>, &'static str> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    match HEXLOWER_PERMISSIVE.decode(digits.as_bytes()) {
        Ok(bytes) => Ok(bytes.into()),
        Err(_) => Err("expected two hex digits for each byte"),
    }
}

fn parse_resolver(text: &str) -> Result<SocketAddr, &'static str> {
    const DNS_PORT: u16 = 53;
    match text.parse::<IpAddr>() {
        Ok(ip) => Ok(SocketAddr::new(ip, DNS_PORT)),
        Err(_) => text.parse().map_err(|_| "expected IP or IP:PORT"),
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .filter(|timeout| !timeout.is_zero())
        .ok_or("expected a number of seconds above 0")
}
