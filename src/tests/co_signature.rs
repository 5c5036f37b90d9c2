//! The co-signature, against an attacker who has the victim's identity key and static key.

use libp2p_core::Endpoint;
use libp2p_identity::Keypair;
use prost::Message;

use super::support::{
    assert_fails,
    peers::{
        Meeting, SCRIPTED_STATIC_KEY, SIDES, Side, connect, honest_payload, meet, meet_edited,
        new_config,
    },
};
use crate::{
    Config, Error, KnownPeers, MlDsaKey, Refusal, Rule,
    crypto::{FixedEntropy, hash::Hash},
    noise::HYBRID_ID,
    payload::Payload,
};

const HYBRID_SIDES: [Side; 2] = [SIDES[0], SIDES[1]];

struct Victim {
    identity: Keypair,
    key: MlDsaKey,
}

impl Victim {
    fn new() -> Self {
        Self {
            identity: Keypair::generate_ed25519(),
            key: MlDsaKey::generate().unwrap(),
        }
    }

    /// Its own node, which has the static key of the scripted peer.
    fn config(&self) -> Config {
        let config = Config::from_entropy(&self.identity, &mut FixedEntropy(&SCRIPTED_STATIC_KEY));
        config.unwrap().with_ml_dsa_key(self.key.clone())
    }

    fn rules(&self, keys: &[&MlDsaKey]) -> KnownPeers {
        let peers = KnownPeers::new();
        let pinned = keys.iter().map(|key| key.fingerprint()).collect();
        peers.insert(self.identity.public().to_peer_id(), Rule::MlDsa(pinned));
        peers
    }

    fn friend(&self) -> Config {
        new_config()
            .with_known_peers(self.rules(&[&self.key]))
            .assume_noise_only()
    }

    /// Written out here, apart from the code under test.
    fn field(&self, key: &MlDsaKey, signer: Endpoint, hash: &Hash) -> Vec<u8> {
        let mut signed = b"noise-libp2p-ml-dsa-65:".to_vec();
        signed.push(u8::from(signer == Endpoint::Listener));
        signed.extend(hash);
        signed.extend(self.identity.public().encode_protobuf());
        [&key.public()[..], &key.sign(&signed).unwrap()].concat()
    }

    /// Someone with the victim's classical keys meets `config`, and sends `field`.
    fn posed_as(
        &self,
        config: Config,
        side: Side,
        field: impl FnOnce(&Hash) -> Vec<u8>,
    ) -> Meeting {
        meet(config, side, |static_key, hash| {
            let mut payload = honest_payload(&self.identity, static_key);
            payload.extensions.get_or_insert_default().co_signature = field(hash);
            payload.encode_to_vec()
        })
    }

    #[track_caller]
    fn assert_refused(&self, side: Side, expected: Refusal, field: impl FnOnce(&Hash) -> Vec<u8>) {
        let meeting = self.posed_as(self.friend(), side, field);
        meeting.assert_sent_one_message();
        assert_fails!(meeting.ours, Error::Refused { reason, .. } if reason == expected);
    }
}

/// The field that `config` sends to an unknown peer.
fn field_sent(config: Config, side: Side) -> Vec<u8> {
    let sent = meet_edited(config, side, |_, _, _| {})
        .theirs
        .unwrap()
        .received
        .payload;
    Payload::decode(&*sent)
        .unwrap()
        .extensions
        .unwrap_or_default()
        .co_signature
}

#[test]
fn two_nodes_that_pin_each_other_connect_and_say_so() {
    let a = Victim::new();
    let b = Victim::new();
    let (sender, events) = std::sync::mpsc::channel();
    let dialer = a
        .config()
        .with_known_peers(b.rules(&[&b.key]))
        .assume_noise_only();
    let dialer = dialer.with_observer(move |event| sender.send(event.security()).unwrap());
    let listener = b
        .config()
        .with_known_peers(a.rules(&[&a.key]))
        .assume_noise_only();
    let (dialer, listener) = connect(dialer, listener, HYBRID_ID);
    let [of_b, of_a] = [dialer, listener].map(|end| end.unwrap().1.security());
    assert_eq!(
        [of_a.fingerprint(), of_b.fingerprint()],
        [&a, &b].map(|node| Some(node.key.fingerprint()))
    );
    assert!(of_a.is_pinned() && of_b.is_pinned());
    assert_eq!(events.try_recv(), Ok(Some(of_b)));
}

#[test]
fn any_of_a_rules_keys_gets_in() {
    let victim = Victim::new();
    let next = MlDsaKey::generate().unwrap();
    for side in HYBRID_SIDES {
        for key in [&victim.key, &next] {
            let config = new_config()
                .with_known_peers(victim.rules(&[&victim.key, &next]))
                .assume_noise_only();
            let meeting = victim.posed_as(config, side, |hash| victim.field(key, !side.0, hash));
            assert!(meeting.ours.unwrap().1.security().is_pinned());
        }
    }
}

#[test]
fn a_node_co_signs_hybrid_handshakes_only() {
    let victim = Victim::new();
    let lengths = SIDES.map(|side| field_sent(victim.config(), side).len());
    assert_eq!(lengths, [1952 + 3309, 1952 + 3309, 0, 0]);
}

#[test]
fn no_signature_is_refused() {
    for side in HYBRID_SIDES {
        Victim::new().assert_refused(side, Refusal::NoKey, |_| Vec::new());
    }
}

#[test]
fn the_attackers_own_key_is_refused_and_shown() {
    let victim = Victim::new();
    let own = MlDsaKey::generate().unwrap();
    let reason = Refusal::OtherKey(own.fingerprint());
    assert!(reason.to_string().ends_with(&own.fingerprint().to_string()));
    for side in HYBRID_SIDES {
        victim.assert_refused(side, reason, |hash| victim.field(&own, !side.0, hash));
        victim.assert_refused(side, Refusal::BadSignature, |hash| {
            [
                &victim.key.public()[..],
                &victim.field(&own, !side.0, hash)[1952..],
            ]
            .concat()
        });
    }
}

#[test]
fn a_replay_from_another_handshake_is_refused() {
    let victim = Victim::new();
    for side in HYBRID_SIDES {
        let recorded = field_sent(victim.config(), Side(!side.0, HYBRID_ID));
        victim.assert_refused(side, Refusal::BadSignature, |_| recorded);
    }
}

#[test]
fn a_reflection_from_the_other_role_is_refused() {
    let victim = Victim::new();
    for side in HYBRID_SIDES {
        let recorded = field_sent(victim.config(), side);
        victim.assert_refused(side, Refusal::BadSignature, |_| recorded);
        // Even if the hash were the same.
        victim.assert_refused(side, Refusal::BadSignature, |hash| {
            victim.field(&victim.key, side.0, hash)
        });
    }
}

#[test]
fn a_relay_between_two_honest_handshakes_is_refused() {
    let victim = Victim::new();
    for side in HYBRID_SIDES {
        // While the friend waits for this payload, the attacker has the victim make one.
        let meeting = meet(victim.friend(), side, |_, _| {
            let upstream = meet_edited(victim.config(), Side(!side.0, HYBRID_ID), |_, _, _| {});
            upstream.theirs.unwrap().received.payload
        });
        meeting.assert_sent_one_message();
        assert_fails!(
            meeting.ours,
            Error::Refused {
                reason: Refusal::BadSignature,
                ..
            }
        );
    }
}

#[test]
fn a_fall_back_to_noise_is_refused_even_with_a_good_signature() {
    let victim = Victim::new();
    for side in [SIDES[2], SIDES[3]] {
        let good = |hash: &Hash| victim.field(&victim.key, !side.0, hash);
        victim.assert_refused(side, Refusal::NotHybrid, good);
        let unpinned = victim.posed_as(new_config(), side, good);
        assert_eq!(unpinned.ours.unwrap().1.security().fingerprint(), None);
    }
}

#[test]
fn a_spoiled_field_counts_as_no_key_and_troubles_only_a_pinned_peer() {
    let spoilers: [fn(&mut Vec<u8>); 6] = [
        |field| field.truncate(1),
        |field| field.truncate(5260),
        |field| field.push(0),
        |field| field[100] ^= 1,
        |field| field[3000] ^= 1,
        |field| field.fill(0xff),
    ];
    let victim = Victim::new();
    for side in HYBRID_SIDES {
        let good = |hash: &Hash| victim.field(&victim.key, !side.0, hash);
        let seen = victim
            .posed_as(new_config(), side, good)
            .ours
            .unwrap()
            .1
            .security();
        assert_eq!(
            (seen.fingerprint(), seen.is_pinned()),
            (Some(victim.key.fingerprint()), false)
        );
        for spoil in spoilers {
            let spoiled = |hash: &Hash| {
                let mut field = good(hash);
                spoil(&mut field);
                field
            };
            victim.assert_refused(side, Refusal::BadSignature, spoiled);
            let config = new_config()
                .with_known_peers("* hybrid".parse().unwrap())
                .assume_noise_only();
            let meeting = victim.posed_as(config, side, spoiled);
            assert_eq!(meeting.ours.unwrap().1.security().fingerprint(), None);
        }
    }
}
