//! The options `policy`, `rule` and `key`, which only the patched program has.

use libp2p_noise_hfs::{KnownPeers, Metrics, MlDsaKey, Policy};
use prometheus_client::{encoding::text::encode, registry::Registry};

/// Does not call `configure` if none of the options is given.
pub fn configure(options: &[(&str, &str)]) -> Registry {
    tracing_subscriber::fmt().init();
    let option = |wanted| Some(options.iter().find(|(name, _)| *name == wanted)?.1);
    let mut registry = Registry::default();
    if ["policy", "rule", "key"].map(option) == [None; 3] {
        return registry;
    }

    let policy = option("policy").map_or_else(Policy::default, |text| text.parse().unwrap());
    let line = |seed| {
        let identity = identity_0_57::Keypair::ed25519_from_bytes([seed; 32]).unwrap();
        let rule = option("rule").unwrap_or("any");
        format!("{} {rule}\n", identity.public().to_peer_id())
    };
    let peers: KnownPeers = (line(1) + &line(2)).parse().unwrap();
    let key = option("key").map(|path| MlDsaKey::load(path).unwrap());
    let metrics = Metrics::new(&mut registry);

    noise_0_57::configure(move |config| {
        let config = config
            .with_policy(policy)
            .with_known_peers(peers.clone())
            .assume_noise_only()
            .with_metrics(metrics.clone());
        match &key {
            Some(key) => config.with_ml_dsa_key(key.clone()),
            None => config,
        }
    })
    .unwrap();
    registry
}

pub fn print_metrics(registry: &Registry) {
    let mut text = String::new();
    encode(&mut text, registry).unwrap();
    let counts = |line: &&str| line.contains("handshakes_total{") && !line.ends_with(" 0");
    for line in text.lines().filter(counts) {
        println!("{line}");
    }
}
