//! What the two ends of the interop harness share. `tests/interop/README.md` has the contract.

use std::{error::Error, process::ExitCode, time::Duration};

use clap::{CommandFactory, FromArgMatches, Parser};
use futures::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, io::BufReader};
use libp2p::identity::Keypair;
use libp2p_noise_hfs::{Config, Policy, Protocol};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub const PROTOCOL_ID: &str = Protocol::Hybrid.id();
const GREETING: &str = "hello from Rust";
const MAX_GREETING_LEN: u64 = 1024;

#[derive(Parser)]
struct Args {
    /// The TCP port. A listener picks a free one for 0
    #[arg(
        required_unless_present = "port_option",
        conflicts_with = "port_option"
    )]
    port: Option<u16>,
    /// The same as PORT
    #[arg(long = "port", value_name = "PORT")]
    port_option: Option<u16>,
    /// The address or host name
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// How long the whole run may take
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    deadline: u64,
}

/// Runs one end with a fresh identity, and prints the first and last lines of the contract.
pub async fn main(
    about: &'static str,
    end: impl AsyncFnOnce(Config, &str, u16) -> Result<()>,
) -> ExitCode {
    match run(about, end).await {
        Ok(()) => {
            println!("INTEROP_OK");
            ExitCode::SUCCESS
        }
        Err(cause) => {
            eprintln!("ERROR {cause}");
            ExitCode::FAILURE
        }
    }
}

async fn run(
    about: &'static str,
    end: impl AsyncFnOnce(Config, &str, u16) -> Result<()>,
) -> Result<()> {
    let args = parse_args(about)?;
    let port = args.port.or(args.port_option).ok_or("no port was given")?;
    let identity = Keypair::generate_ed25519();
    println!("LOCAL {}", identity.public().to_peer_id());

    let config = Config::new(&identity)?.with_policy(Policy::RequireHybrid);
    let deadline = Duration::from_secs(args.deadline);
    match tokio::time::timeout(deadline, end(config, &args.host, port)).await {
        Ok(result) => result,
        Err(_) => Err(format!("the run did not end within {deadline:?}").into()),
    }
}

/// The contract wants `ERROR` and status 1 for a bad argument too, where clap would exit with 2.
fn parse_args(about: &'static str) -> Result<Args> {
    match Args::command().about(about).try_get_matches() {
        Ok(matches) => Ok(Args::from_arg_matches(&matches)?),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            let message = error.to_string();
            Err(message.trim_start_matches("error: ").trim().into())
        }
    }
}

pub async fn send_greeting(stream: &mut (impl AsyncWrite + Unpin)) -> Result<()> {
    stream.write_all(format!("{GREETING}\n").as_bytes()).await?;
    stream.flush().await?;
    println!("SENT {GREETING}");
    Ok(())
}

pub async fn receive_greeting(stream: &mut (impl AsyncRead + Unpin)) -> Result<()> {
    let mut line = Vec::new();
    let mut reader = BufReader::new(stream.take(MAX_GREETING_LEN));
    let length = reader.read_until(b'\n', &mut line).await? as u64;
    if let Some(greeting) = line.strip_suffix(b"\n") {
        println!("RECV {}", greeting.escape_ascii());
        Ok(())
    } else if length < MAX_GREETING_LEN {
        Err("the peer closed before its greeting ended".into())
    } else {
        Err(format!("the peer's greeting has over {MAX_GREETING_LEN} bytes").into())
    }
}
