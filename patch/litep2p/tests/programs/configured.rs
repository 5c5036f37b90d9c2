//! The same node after a call of `litep2p::configure`. Its further arguments:
//!
//! - `policy=NAME`
//! - `rules=FILE`: watched
//! - `key=FILE`: an ML-DSA key
//! - `downgrade=warn`
//!
//! It answers each line of standard input with its metrics.

mod node;

use std::{io, process::ExitCode, thread};

use libp2p_noise_hfs::{Config, DowngradeCheck, KnownPeers, Metrics, MlDsaKey, Policy};
use node::option;
use prometheus_client::{encoding::text::encode, registry::Registry};

fn main() -> ExitCode {
    node::start_logging();
    let policy = option("policy").map_or_else(Policy::default, |name| name.parse().unwrap());
    let rules = option("rules").map(|path| KnownPeers::watch([path]).unwrap());
    let key = option("key").map(|path| MlDsaKey::load(path).unwrap());
    let downgrade_check = match option("downgrade").as_deref() {
        Some("warn") => DowngradeCheck::Warn,
        _ => DowngradeCheck::Enforce,
    };
    let mut registry = Registry::default();
    let metrics = Metrics::new(&mut registry);

    let settings = move |config: Config| {
        println!("made a Config");
        let config = config
            .with_policy(policy)
            .with_downgrade_check(downgrade_check)
            .with_metrics(metrics.clone());
        match &key {
            Some(key) => config.with_ml_dsa_key(key.clone()),
            None => config,
        }
    };
    match rules {
        Some(rules) => {
            litep2p::configure(move |config| settings(config).with_known_peers(rules.clone()))
        }
        None => litep2p::configure(settings),
    }
    .unwrap();

    thread::spawn(move || {
        for _ in io::stdin().lines() {
            let mut text = String::new();
            encode(&mut text, &registry).unwrap();
            print!("{text}");
        }
    });
    node::run()
}
