//! Fields that this crate does not know, or that others may use in their own way.

use futures::future::join;
use libp2p_core::{
    Endpoint,
    upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
};
use libp2p_identity::Keypair;
use prost::Message;
use rand::{RngExt, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

use super::support::{
    assert_fails,
    exchange::{random_bytes, seeded_rng},
    peers::{SIDES, Side, honest_payload, meet, new_config, script},
    pipe::pipe,
    task::run,
};
use crate::{Error, crypto::DhPublicKey, noise::CLASSICAL_ID};

const LENGTH_DELIMITED: u64 = 2;

fn varint(value: u64) -> Vec<u8> {
    match value >> 7 {
        0 => vec![value as u8],
        high => [vec![value as u8 | 0x80], varint(high)].concat(),
    }
}

fn delimited(number: u64, bytes: &[u8]) -> Vec<u8> {
    [
        varint(number << 3 | LENGTH_DELIMITED),
        varint(bytes.len() as u64),
        bytes.to_vec(),
    ]
    .concat()
}

/// Wire type 3 is a group with its end. Types 4, 6 and 7 are malformed.
fn field(rng: &mut Xoshiro256PlusPlus, number: u64, wire_type: u64) -> Vec<u8> {
    let value = match wire_type {
        0 => varint(rng.random()),
        1 => random_bytes(rng, 8),
        LENGTH_DELIMITED => {
            let length = *[0, 1, 11, 64, 5261].choose(rng).unwrap();
            return delimited(number, &random_bytes(rng, length));
        }
        3 => [delimited(4, b"inside"), varint(number << 3 | 4)].concat(),
        5 => random_bytes(rng, 4),
        _ => Vec::new(),
    };
    [varint(number << 3 | wire_type), value].concat()
}

fn payload_with(extra: &[u8], static_key: &DhPublicKey) -> Vec<u8> {
    let payload = honest_payload(&Keypair::generate_ed25519(), static_key);
    [&payload.encode_to_vec(), extra].concat()
}

fn stock_accepts(role: Endpoint, extra: &[u8]) -> bool {
    let config = libp2p::noise::Config::new(&Keypair::generate_ed25519()).unwrap();
    let (ours, theirs) = pipe();
    let upgrade = match role {
        Endpoint::Dialer => config.upgrade_outbound(ours, CLASSICAL_ID),
        Endpoint::Listener => config.upgrade_inbound(ours, CLASSICAL_ID),
    };
    let peer = script(theirs, Side(role, CLASSICAL_ID), |key, _| {
        payload_with(extra, key)
    });
    run(join(upgrade, peer)).0.is_ok()
}

#[test]
fn a_name_in_field_4_is_skipped() {
    let extra = delimited(4, b"\x22\x0bexample.com");
    for side in SIDES {
        meet(new_config(), side, |key, _| payload_with(&extra, key))
            .ours
            .unwrap();
    }
}

#[test]
fn a_payload_is_accepted_exactly_when_libp2p_noise_accepts_it() {
    let mut rng = seeded_rng(10);
    let mut verdicts = [0; 2];
    for round in 0..8 {
        for number in [3, 4, 5, 6, 1025, 20465, (1 << 29) - 1] {
            for wire_type in 0..8 {
                let mut extensions = field(&mut rng, number, wire_type);
                // Both 4 and 5, length-delimited, would be a protocol list.
                let other = rng.random_range(3..8);
                let other_type = *[0, 1, 3, 5].choose(&mut rng).unwrap();
                extensions.extend(field(&mut rng, other, other_type));
                let extra = match round {
                    ..6 => delimited(4, &extensions),
                    _ => field(&mut rng, number + 2 * u64::from(number == 4), wire_type),
                };
                let side = SIDES[round % 4];
                let ours = meet(new_config(), side, |key, _| payload_with(&extra, key)).ours;
                assert_eq!(
                    ours.is_ok(),
                    stock_accepts(side.0, &extra),
                    "{side:?} {extra:02x?}"
                );
                verdicts[usize::from(ours.is_ok())] += 1;
            }
        }
    }
    assert_eq!(verdicts, [8 * 7 * 3, 8 * 7 * 5]);
}

#[test]
fn foreign_data_beside_a_list_does_not_switch_the_check_off() {
    for side in SIDES {
        let meeting = meet(new_config(), side, |static_key, hash| {
            let identity = Keypair::generate_ed25519();
            let list = super::downgrade::signed_list(&identity, hash, &["/other"]);
            let extensions = [&list.encode_to_vec()[..], b"\x20\x01\x28\x01"].concat();
            [
                honest_payload(&identity, static_key).encode_to_vec(),
                delimited(4, &extensions),
            ]
            .concat()
        });
        assert_fails!(meeting.ours, Error::Downgrade { .. });
    }
}
