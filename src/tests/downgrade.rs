//! The protocol lists, in both forms. `tests/nodes/swarms/downgrade.rs` has the attack on real swarms.

use libp2p_core::{Endpoint, UpgradeInfo};
use libp2p_identity::Keypair;
use prost::Message;

use super::support::{
    assert_fails,
    peers::{Meeting, SIDES, Side, connect, honest_payload, meet_edited, new_config},
};
use crate::{
    Config, DowngradeCheck, Error, Policy,
    crypto::hash::Hash,
    noise::{CLASSICAL_ID, HYBRID_ID},
    payload::{Extensions, Payload},
};

const ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";
const CLASSICAL_SIDES: [Side; 2] = [SIDES[2], SIDES[3]];

/// Written out here, apart from the code under test.
pub(super) fn signed_list(identity: &Keypair, hash: &Hash, ids: &[&str]) -> Extensions {
    let mut signed = b"noise-libp2p-transcript:".to_vec();
    signed.extend(hash);
    for id in ids {
        signed.extend([(id.len() >> 8) as u8, id.len() as u8]);
        signed.extend(id.bytes());
    }
    Extensions {
        security_protocols: ids.iter().map(|&id| id.into()).collect(),
        transcript_sig: identity.sign(&signed).unwrap(),
        ..Extensions::default()
    }
}

fn unsigned_list(ids: &[&str]) -> Extensions {
    Extensions {
        unsigned_protocols: ids.iter().map(|&id| id.into()).collect(),
        ..Extensions::default()
    }
}

/// Both forms of the list must end alike.
fn meet_listing(config: Config, side: Side, ids: &[&str]) -> Meeting {
    let signed = meet_edited(config.clone(), side, |payload, identity, hash| {
        payload.extensions = Some(signed_list(identity, hash, ids));
    });
    let unsigned = meet_edited(config, side, |payload, _, _| {
        payload.extensions = Some(unsigned_list(ids));
    });
    let error_of = |meeting: &Meeting| meeting.ours.as_ref().err().map(std::mem::discriminant);
    assert_eq!(error_of(&signed), error_of(&unsigned));
    unsigned
}

#[test]
fn no_honest_pairing_of_policies_and_aliases_raises_an_alarm() {
    use Policy::*;
    let mut configs = Vec::new();
    for policy in [RequireHybrid, PreferHybrid, AcceptHybrid, ClassicalOnly] {
        let config = new_config().with_policy(policy);
        configs.extend([config.clone().with_hybrid_alias(ALIAS), config]);
    }
    let mut connected = 0;
    for dialer in &configs {
        for listener in &configs {
            let is_shared = |id: &&str| listener.protocol_info().any(|theirs| theirs == *id);
            if let Some(id) = dialer.protocol_info().find(is_shared) {
                let (dialer, listener) = connect(dialer.clone(), listener.clone(), id);
                dialer.and(listener).unwrap();
                connected += 1;
            }
        }
    }
    assert_eq!(
        connected,
        64 - 8,
        "all but RequireHybrid with ClassicalOnly"
    );
}

#[test]
fn two_hybrid_peers_on_noise_is_a_downgrade_in_either_role() {
    for side in CLASSICAL_SIDES {
        let error = meet_listing(new_config(), side, &[HYBRID_ID, CLASSICAL_ID])
            .ours
            .unwrap_err();
        let text = error.to_string();
        assert!(
            text.contains("downgrade") && text.contains(HYBRID_ID),
            "{text}"
        );
        assert_fails!(
            Err::<(), _>(error),
            Error::Downgrade {
                negotiated: CLASSICAL_ID,
                expected: Some(HYBRID_ID),
                ..
            }
        );
    }
}

#[test]
fn the_dialers_order_decides() {
    let [as_dialer, as_listener] = CLASSICAL_SIDES;
    let classical_first = [CLASSICAL_ID, HYBRID_ID];
    let dialing = meet_listing(new_config(), as_dialer, &classical_first);
    assert_fails!(dialing.ours, Error::Downgrade { .. });
    meet_listing(new_config(), as_listener, &classical_first)
        .ours
        .unwrap();

    let accepting = || new_config().with_policy(Policy::AcceptHybrid);
    let hybrid_first = [HYBRID_ID, CLASSICAL_ID];
    meet_listing(accepting(), as_dialer, &hybrid_first)
        .ours
        .unwrap();
    let listening = meet_listing(accepting(), as_listener, &hybrid_first);
    assert_fails!(listening.ours, Error::Downgrade { .. });
}

#[test]
fn ids_that_only_one_side_has_are_passed_over() {
    for side in CLASSICAL_SIDES {
        let ids = ["/tls/1.0.0", ALIAS, CLASSICAL_ID];
        meet_listing(new_config(), side, &ids).ours.unwrap();
    }
}

#[test]
fn lists_that_arrive_in_a_hybrid_handshake_are_checked_too() {
    for side in &SIDES[..2] {
        meet_listing(new_config(), *side, &[HYBRID_ID, CLASSICAL_ID])
            .ours
            .unwrap();
        let error = meet_listing(new_config(), *side, &["/\x1b[2Jevil\n"])
            .ours
            .unwrap_err();
        assert!(matches!(error, Error::Downgrade { expected: None, .. }));
        assert!(!format!("{error} {error:?}").contains("evil"));
    }
}

#[test]
fn a_peer_that_sends_neither_field_is_accepted() {
    for side in SIDES {
        let empty = |payload: &mut Payload, _: &_, _: &_| {
            payload.extensions = Some(Extensions::default());
        };
        meet_edited(new_config(), side, empty).ours.unwrap();
    }
}

#[test]
fn one_field_alone_is_skipped() {
    let omissions: [fn(&mut Extensions); 2] = [
        |list| list.transcript_sig.clear(),
        |list| list.security_protocols.clear(),
    ];
    for side in SIDES {
        for omit in omissions {
            let meeting = meet_edited(new_config(), side, |payload, identity, hash| {
                omit(
                    payload
                        .extensions
                        .insert(signed_list(identity, hash, &["/other"])),
                );
            });
            meeting.ours.unwrap();
        }
    }
}

#[test]
fn a_bad_signature_is_refused_even_under_warn() {
    type Forgery = fn(&mut Extensions, &Keypair, &Hash);
    let forgeries: [(Forgery, &str); 3] = [
        (
            |list, _, _| list.security_protocols.push("/x".into()),
            "does not verify",
        ),
        (
            |list, key, _| *list = signed_list(key, &[0; 32], &[CLASSICAL_ID]),
            "does not verify",
        ),
        (
            |list, _, hash| {
                *list = signed_list(&Keypair::generate_ed25519(), hash, &[CLASSICAL_ID])
            },
            "does not verify",
        ),
    ];
    for side in SIDES {
        for check in [DowngradeCheck::Enforce, DowngradeCheck::Warn] {
            for (forge, cause) in forgeries {
                let config = new_config().with_downgrade_check(check);
                let meeting = meet_edited(config, side, |payload, identity, hash| {
                    let list = payload
                        .extensions
                        .insert(signed_list(identity, hash, &[side.1]));
                    forge(list, identity, hash);
                });
                assert_fails!(
                    meeting.ours,
                    Error::InvalidProtocolList { reason } if reason.contains(cause)
                );
            }
        }
    }
}

#[test]
fn a_list_may_have_32_ids_and_no_more() {
    for side in SIDES {
        meet_listing(new_config(), side, &[side.1; 32])
            .ours
            .unwrap();
        assert_fails!(
            meet_listing(new_config(), side, &[side.1; 33]).ours,
            Error::InvalidProtocolList { reason } if reason.contains("32")
        );
    }
}

#[test]
fn a_classical_handshake_carries_the_whole_list_and_no_signature_that_libp2p_noise_lacks() {
    for role in [Endpoint::Dialer, Endpoint::Listener] {
        let identity = Keypair::generate_ed25519();
        let config = Config::new(&identity).unwrap().with_hybrid_alias(ALIAS);
        #[cfg(feature = "ml-dsa")]
        let config = config.with_ml_dsa_key(crate::MlDsaKey::generate().unwrap());
        let meeting = meet_edited(config, Side(role, CLASSICAL_ID), |_, _, _| {});
        let received = meeting.theirs.unwrap().received;
        let mut expected = honest_payload(&identity, &received.static_key);
        expected.extensions = Some(unsigned_list(&[HYBRID_ID, ALIAS, CLASSICAL_ID]));
        assert_eq!(received.payload, expected.encode_to_vec());
    }
}

#[test]
fn off_neither_sends_nor_checks() {
    for side in CLASSICAL_SIDES {
        let config = new_config().with_downgrade_check(DowngradeCheck::Off);
        let meeting = meet_listing(config, side, &[HYBRID_ID; 40]);
        let sent = meeting.theirs.unwrap().received.payload;
        assert!(meeting.ours.is_ok());
        assert_eq!(Payload::decode(&*sent).unwrap().extensions, None);
    }
}
