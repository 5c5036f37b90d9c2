//! A hint never changes which protocol runs: seeded histories of one dialer and one changing listener.

use libp2p::{core::UpgradeInfo, identity::Keypair};
use libp2p_noise_hfs::{Config, KnownPeers, Policy, Rule};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng, seq::IndexedRandom};

use crate::support::{
    ALIAS, CLASSICAL,
    memory::{Dialer, Stack, new_config, one_line, stock, stripped, transport},
};

fn vary(config: Config, rng: &mut Rng) -> Config {
    use Policy::*;
    let policies = [
        PreferHybrid,
        PreferHybrid,
        RequireHybrid,
        AcceptHybrid,
        ClassicalOnly,
    ];
    let config = config.with_policy(*policies.choose(rng).unwrap());
    if rng.random_ratio(1, 3) {
        config.with_hybrid_alias(ALIAS)
    } else {
        config
    }
}

struct Listener {
    stack: Stack,
    /// The ids that a dialer can get.
    offered: Vec<&'static str>,
    /// The ids that it has, and signs.
    listed: Vec<&'static str>,
}

fn listener(identity: &Keypair, rng: &mut Rng) -> Listener {
    let config = vary(Config::new(identity).unwrap(), rng);
    let listed: Vec<_> = config.protocol_info().collect();
    let (stack, offered) = match rng.random_range(0..6) {
        0 => {
            return Listener {
                stack: stock(identity),
                offered: vec![CLASSICAL],
                listed: vec![CLASSICAL],
            };
        }
        1 => (
            stripped(config),
            listed
                .iter()
                .copied()
                .filter(|id| *id == CLASSICAL)
                .collect(),
        ),
        2 | 3 => (transport(&config), listed.clone()),
        _ => (one_line(config), listed.clone()),
    };
    Listener {
        stack,
        offered,
        listed,
    }
}

/// Worked out without hints. An error is a part of its message.
fn expected(
    ours: &[&'static str],
    needs_hybrid: bool,
    is_named: bool,
    listener: &Listener,
) -> Result<&'static str, &'static str> {
    let skips_noise = needs_hybrid && is_named && ours != [CLASSICAL];
    let first_of = |theirs: &[&str]| {
        ours.iter()
            .copied()
            .find(|id| theirs.contains(id) && !(skips_noise && *id == CLASSICAL))
    };
    match first_of(&listener.offered) {
        None => Err("does not speak"),
        Some(CLASSICAL) if needs_hybrid => Err("refused by its rule"),
        Some(id) if first_of(&listener.listed) != Some(id) => Err("protocol downgrade"),
        Some(id) => Ok(id),
    }
}

#[tokio::test]
async fn whatever_came_before_a_dial_ends_as_the_policies_and_the_rule_say() {
    let mut second_dials = 0;
    let mut downgrades = 0;
    for seed in 0..40 {
        let rng = &mut Rng::seed_from_u64(seed);
        let rules = KnownPeers::new();
        let identity = Keypair::generate_ed25519();
        // Its clones share their hints, whatever their policies.
        let node = new_config()
            .with_known_peers(rules.clone())
            .assume_noise_only();
        if rng.random() {
            let mut dialer = Dialer::new(node.clone());
            for _ in 0..8 {
                dialer
                    .dial(stock(&Keypair::generate_ed25519()), None)
                    .await
                    .result
                    .unwrap();
            }
        }
        for step in 0..12 {
            let config = vary(node.clone(), rng);
            let listener = listener(&identity, rng);
            let needs_hybrid = rng.random_ratio(1, 5);
            let is_named = rng.random_ratio(4, 5);
            let id = identity.public().to_peer_id();
            rules.insert(
                id,
                if needs_hybrid {
                    Rule::Hybrid
                } else {
                    Rule::Any
                },
            );
            let expected = expected(
                &config.protocol_info().collect::<Vec<_>>(),
                needs_hybrid,
                is_named,
                &listener,
            );

            let dialed = Dialer::new(config)
                .dial(listener.stack, is_named.then_some(id))
                .await;
            let is_right = match (&dialed.result, expected) {
                (Err(error), Err(cause)) => error.contains(cause),
                (result, expected) => result.as_ref().ok() == expected.as_ref().ok(),
            };
            assert!(
                is_right,
                "seed {seed}, step {step}: {:?}, not {expected:?}",
                dialed.result
            );
            assert!(dialed.connections.len() <= 2);
            second_dials += dialed.connections.len() - 1;
            downgrades += usize::from(expected == Err("protocol downgrade"));
        }
    }
    assert!(
        second_dials > 40 && downgrades > 5,
        "{second_dials}, {downgrades}"
    );
}
