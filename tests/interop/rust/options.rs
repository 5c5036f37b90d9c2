//! The host's command line.

use std::net::Ipv4Addr;

use clap::{Parser, Subcommand, ValueEnum};
use libp2p::{Multiaddr, PeerId, identity::Keypair, multiaddr::Protocol};
use libp2p_noise_hfs::{Config, MlDsaKey, Policy};

use crate::Fallible;

#[derive(Parser)]
pub struct Options {
    #[command(subcommand)]
    pub role: Role,
    #[arg(long = "host", global = true, default_value = "hybrid")]
    security: Security,
    #[arg(long, global = true, default_value = "one-line")]
    pub set_up: SetUp,
    /// Use WebSocket in place of plain TCP
    #[arg(long, global = true)]
    pub websocket: bool,
    /// Offer yamux and mplex, with this one first. Only with the set-up `transport`
    #[arg(long, global = true)]
    pub first_muxer: Option<Muxer>,
    /// Co-sign with the ML-DSA key of this seed
    #[arg(long, global = true, value_name = "HEX", value_parser = seed)]
    ml_dsa_seed: Option<[u8; 32]>,
    /// The text of a known-peers file
    #[arg(long, global = true, value_name = "TEXT")]
    known_peers: Option<String>,
}

#[derive(Subcommand)]
pub enum Role {
    Listen {
        port: u16,
    },
    Dial {
        port: u16,
        #[arg(long)]
        peer: PeerId,
        /// First ping the same peer at this port, and hang up
        #[arg(long, value_name = "PORT")]
        met: Option<u16>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Security {
    /// `Config::new`
    Hybrid,
    /// `Policy::RequireHybrid`
    HybridOnly,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Muxer {
    Yamux,
    Mplex,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SetUp {
    /// The `Config` as a security upgrade
    OneLine,
    /// `Config::transport`
    Transport,
    /// `Config::beside`, with TLS
    BesideTls,
    /// No host: the harness contract, for a peer that has only that
    Bare,
}

impl Options {
    pub fn config(&self, identity: &Keypair) -> Fallible<Config> {
        let mut config = match self.security {
            Security::Hybrid => Config::new(identity)?,
            Security::HybridOnly => Config::new(identity)?.with_policy(Policy::RequireHybrid),
        };
        if let Some(seed) = &self.ml_dsa_seed {
            let key = MlDsaKey::from_seed(seed)?;
            println!("KEY {}", key.fingerprint());
            config = config.with_ml_dsa_key(key);
        }
        if let Some(text) = &self.known_peers {
            config = config.with_known_peers(text.parse()?).assume_noise_only();
        }
        Ok(config)
    }

    pub fn address(&self, port: u16) -> Multiaddr {
        let mut address = Multiaddr::from(Ipv4Addr::LOCALHOST).with(Protocol::Tcp(port));
        if self.websocket {
            address.push(Protocol::Ws("/".into()));
        }
        address
    }
}

fn seed(text: &str) -> Result<[u8; 32], hex::FromHexError> {
    hex::FromHex::from_hex(text)
}
