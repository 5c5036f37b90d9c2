//! The libp2p payload, from honest and from lying peers.

use std::collections::HashSet;

use libp2p_core::{Endpoint, multihash::Multihash};
use libp2p_identity::{DecodingError, Keypair};
use prost::Message;

use super::support::{
    assert_fails,
    peers::{
        IDS, SIDES, Side, config_for, connect, honest_payload, meet, meet_as, meet_edited,
        new_config,
    },
};
use crate::{
    Error,
    noise::HYBRID_ID,
    payload::{Extensions, Payload},
};

fn certhashes(tags: impl IntoIterator<Item = u16>) -> HashSet<Multihash<64>> {
    let hash = |tag: u16| Multihash::wrap(0x12, &tag.to_be_bytes().repeat(16)).unwrap();
    tags.into_iter().map(hash).collect()
}

#[test]
fn a_bad_identity_signature_is_refused_before_the_dialer_shows_its_identity() {
    let forgeries: [fn(&mut Payload, &Keypair); 4] = [
        |payload, _| payload.identity_sig.clear(),
        |payload, _| payload.identity_sig[20] ^= 1,
        |payload, _| payload.identity_key = Keypair::generate_ed25519().public().encode_protobuf(),
        |payload, identity| *payload = honest_payload(identity, &[1; 32]),
    ];
    for side in SIDES {
        for forge in forgeries {
            let meeting = meet_edited(new_config(), side, |payload, key, _| forge(payload, key));
            meeting.assert_sent_one_message();
            assert_fails!(meeting.ours, Error::BadSignature);
        }
    }
}

#[test]
fn the_peer_id_is_that_of_the_key_that_signed() {
    for side in SIDES {
        let identity = Keypair::generate_ed25519();
        let meeting = meet_as(new_config(), side, &identity);
        assert_eq!(meeting.ours.unwrap().0, identity.public().to_peer_id());
    }
}

#[test]
fn an_unknown_key_type_or_a_malformed_key_is_an_error() {
    for side in SIDES {
        let meeting = meet_edited(new_config(), side, |payload, _, _| {
            payload.identity_key[1] = 42;
        });
        assert_fails!(meeting.ours, e @ Error::InvalidKey(_) if e.to_string().contains("42"));

        let meeting = meet_edited(new_config(), side, |payload, _, _| {
            payload.identity_key.pop();
        });
        let error = meeting.ours.unwrap_err();
        assert!(matches!(error, Error::InvalidKey(_)));
        assert!(
            std::error::Error::source(&error)
                .unwrap()
                .is::<DecodingError>()
        );
    }
}

#[test]
fn a_decoding_error_converts_as_in_libp2p_noise() {
    let cause = libp2p_identity::PublicKey::try_decode_protobuf(b"\xff").unwrap_err();
    assert!(matches!(Error::from(cause), Error::InvalidKey(_)));
}

#[test]
fn an_empty_or_malformed_payload_is_refused() {
    for side in SIDES {
        for payload in [&b""[..], b"\x0a\x7f\x00", b"\xff\xff\xff"] {
            let meeting = meet(new_config(), side, |_, _| payload.to_vec());
            meeting.assert_sent_one_message();
            assert_fails!(meeting.ours, Error::InvalidPayload { .. });
        }
    }
}

#[test]
fn unknown_fields_and_stream_muxers_are_skipped() {
    // Extensions with field 2 "/yamux", field 3 and field 9; then fields 3 and 15 of the payload.
    let extra = b"\x22\x0d\x12\x06/yamux\x1a\x01x\x48\x01\x1a\x02hi\x78\x05";
    for side in SIDES {
        let meeting = meet(new_config(), side, |static_key, _| {
            let payload = honest_payload(&Keypair::generate_ed25519(), static_key);
            [&payload.encode_to_vec(), &extra[..]].concat()
        });
        meeting.ours.unwrap();
    }
}

#[test]
fn a_hybrid_payload_is_the_key_and_the_signature_and_no_more() {
    for role in [Endpoint::Dialer, Endpoint::Listener] {
        let identity = Keypair::generate_ed25519();
        let config = crate::Config::new(&identity).unwrap();
        let meeting = meet_edited(config, Side(role, HYBRID_ID), |_, _, _| {});
        let received = meeting.theirs.unwrap().received;
        let expected = honest_payload(&identity, &received.static_key);
        assert_eq!(received.payload, expected.encode_to_vec());
    }
}

#[test]
fn the_dialer_needs_the_listener_to_report_every_expected_certhash() {
    for id in IDS {
        let with = |tags| config_for(id).with_webtransport_certhashes(certhashes(tags));
        for (expected, reported) in [(1..3, 1..3), (1..2, 1..4), (0..0, 1..3)] {
            let (dialer, listener) = connect(with(expected), with(reported), id);
            assert!(dialer.is_ok() && listener.is_ok());
        }
        for reported in [2..4, 0..0] {
            let (dialer, listener) = connect(with(1..3), with(reported.clone()), id);
            assert!(
                dialer
                    .as_ref()
                    .unwrap_err()
                    .to_string()
                    .contains("/certhash/")
            );
            assert_fails!(
                dialer,
                Error::UnknownWebTransportCerthashes(expected, received)
                    if expected == certhashes(1..3) && received == certhashes(reported.clone())
            );
            assert_fails!(listener, Error::Closed { .. });
        }
    }
}

#[test]
fn a_reported_certhash_that_does_not_parse_is_skipped() {
    let config = new_config().with_webtransport_certhashes(certhashes([1]));
    let meeting = meet_edited(config, SIDES[0], |payload, _, _| {
        let mut reported: Vec<_> = certhashes([1]).iter().map(Multihash::to_bytes).collect();
        reported.insert(0, vec![0x12, 0xff]);
        payload.extensions = Some(Extensions {
            webtransport_certhashes: reported,
            ..Extensions::default()
        });
    });
    let sent = meeting.theirs.unwrap().received.payload;
    assert!(meeting.ours.is_ok());
    assert_eq!(
        Payload::decode(&*sent).unwrap().extensions,
        None,
        "a dialer reports none"
    );
}

#[test]
fn a_payload_too_long_for_a_frame_is_an_error_and_is_not_sent() {
    let config = new_config().with_webtransport_certhashes(certhashes(0..2000));
    let meeting = meet_edited(config, Side(Endpoint::Listener, HYBRID_ID), |_, _, _| {});
    assert_eq!(meeting.our_socket.get().sent, b"");
    assert_fails!(meeting.ours, Error::MessageTooLong { length } if length > 65_535);
}
