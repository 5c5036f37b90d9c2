//! Rules, as a handshake applies them. `co_signature` has those with fingerprints.

use libp2p_identity::Keypair;

use super::support::{
    assert_fails,
    peers::{SIDES, meet_as, new_config},
};
use crate::{Error, KnownPeers, Protocol, Refusal, Rule, Security};

#[test]
fn a_peer_that_needs_hybrid_is_refused_on_noise_before_the_dialer_shows_its_identity() {
    let identity = Keypair::generate_ed25519();
    let id = identity.public().to_peer_id();
    for text in [format!("{id} hybrid"), "* hybrid".into()] {
        for side in SIDES {
            let config = new_config()
                .with_known_peers(text.parse().unwrap())
                .assume_noise_only();
            let meeting = meet_as(config, side, &identity);
            if side.protocol() == Protocol::Hybrid {
                assert!(!meeting.ours.unwrap().1.security().is_pinned());
                continue;
            }
            meeting.assert_sent_one_message();
            let error = meeting.ours.unwrap_err();
            assert!(
                error
                    .to_string()
                    .starts_with(&format!("{id} is refused by its rule `hybrid`"))
            );
            assert!(matches!(
                error,
                Error::Refused {
                    reason: Refusal::NotHybrid,
                    ..
                }
            ));
        }
    }
}

#[test]
fn a_change_binds_the_next_handshake_of_every_clone() {
    let identity = Keypair::generate_ed25519();
    let id = identity.public().to_peer_id();
    for side in &SIDES[2..] {
        let peers = KnownPeers::new();
        let config = new_config()
            .with_known_peers(peers.clone())
            .assume_noise_only();
        let attempt = || meet_as(config.clone(), *side, &identity).ours;
        attempt().unwrap();
        peers.set_default(Rule::Hybrid).unwrap();
        assert_fails!(attempt(), Error::Refused { .. });
        assert_eq!(peers.insert(id, Rule::Any), None);
        attempt().unwrap();
        assert_eq!(peers.remove(&id), Some(Rule::Any));
        assert_fails!(attempt(), Error::Refused { .. });
        peers.replace(peers.clone());
        assert_fails!(attempt(), Error::Refused { .. });
        peers.replace(KnownPeers::new());
        attempt().unwrap();
    }
}

#[test]
fn no_reader_sees_a_replacement_half_done() {
    let id = libp2p_identity::PeerId::random();
    let versions = [format!("{id} hybrid\n* any"), "* hybrid".into()];
    let peers: KnownPeers = versions[0].parse().unwrap();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for text in versions.iter().cycle().take(2000) {
                peers.replace(text.parse().unwrap());
            }
        });
        while !writer.is_finished() {
            assert_eq!(peers.rule(&id), Rule::Hybrid);
        }
    });
}

#[test]
fn the_rules_answer_for_a_connection_that_is_open() {
    let id = libp2p_identity::PeerId::random();
    for (text, admits_noise, demands_hybrid) in [
        ("* any".into(), true, false),
        ("* deny".into(), false, false),
        ("* hybrid".into(), false, true),
        (format!("{id} hybrid"), false, true),
    ] {
        let peers: KnownPeers = text.parse().unwrap();
        let verdict = peers.check(&id, &Security::new(Protocol::Classical));
        assert_eq!(verdict.is_ok(), admits_noise, "{text}");
        assert_eq!(peers.demands_hybrid(), demands_hybrid, "{text}");
        assert!(!peers.is_empty());
        assert_eq!(format!("{peers:?}"), "KnownPeers { len: 1, .. }");
    }
}
