//! The secure channels under comparison.

use libp2p::{identity::Keypair, noise, tls};
use libp2p_noise_hfs::{Config, DowngradeCheck, KnownPeers, MlDsaKey, Policy, Rule};

pub use super::channel::{Arm, End, transfer};

pub const HYBRID: &str = "hybrid";
pub const ENFORCED: &str = "hybrid, with a rule";
pub const RECONNECT: &str = "hybrid, met before";
pub const CO_SIGNED: &str = "hybrid, co-signed";
pub const CLASSICAL: &str = "classical";
pub const CLASSICAL_CHECKED: &str = "classical + downgrade check";
pub const STOCK: &str = "libp2p-noise";
pub const TLS: &str = "libp2p-tls (full)";

/// This crate's config for an arm. `classical` is `hybrid` without the KEM and nothing else.
pub fn our_config(name: &str, identity: &Keypair) -> Config {
    let config = Config::new(identity).unwrap();
    match name {
        HYBRID | RECONNECT | CO_SIGNED => config,
        ENFORCED => config
            .with_known_peers("* hybrid".parse().unwrap())
            .assume_noise_only(),
        CLASSICAL => config
            .with_policy(Policy::ClassicalOnly)
            .with_downgrade_check(DowngradeCheck::Off),
        CLASSICAL_CHECKED => config.with_policy(Policy::AcceptHybrid),
        _ => panic!("unknown arm {name}"),
    }
}

impl Arm {
    pub fn new(name: &'static str) -> Self {
        let [dialer, listener] = [(); 2].map(|()| Keypair::generate_ed25519());
        match name {
            STOCK => {
                let [dialer, listener] =
                    [dialer, listener].map(|id| noise::Config::new(&id).unwrap());
                Self::of(move || [dialer.clone(), listener.clone()])
            }
            // A cloned client config would resume the session and skip the certificates.
            TLS => {
                let listener = tls::Config::new(&listener).unwrap();
                Self::of(move || [tls::Config::new(&dialer).unwrap(), listener.clone()])
            }
            RECONNECT => {
                let configs = [dialer, listener].map(|id| our_config(name, &id));
                Self::of(move || configs.clone())
            }
            CO_SIGNED => {
                let peers = KnownPeers::new();
                let members = [dialer, listener].map(|id| {
                    let key = MlDsaKey::generate().unwrap();
                    peers.insert(
                        id.public().to_peer_id(),
                        Rule::MlDsa(vec![key.fingerprint()]),
                    );
                    (id, key)
                });
                Self::of(move || {
                    members.each_ref().map(|(id, key)| {
                        let config = our_config(name, id)
                            .with_known_peers(peers.clone())
                            .assume_noise_only();
                        config.with_ml_dsa_key(key.clone())
                    })
                })
            }
            // New configs have new static keys and remember nothing, as on a first contact.
            _ => Self::of(move || [&dialer, &listener].map(|id| our_config(name, id))),
        }
    }
}
