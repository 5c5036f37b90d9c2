//! The handshake drivers, over sockets and against peers that misbehave.

use std::{collections::HashSet, io::ErrorKind};

use futures::{AsyncReadExt, AsyncWriteExt, future::join};
use libp2p_core::Endpoint;

use super::support::{
    assert_fails,
    peers::{IDS, SIDES, Side, config_for, connect, connect_over, new_config},
    pipe::{framed, pipe, socket_with},
    task::{run, try_run},
};
use crate::{
    Error, Protocol,
    noise::{CLASSICAL_ID, HYBRID_ID},
};

#[test]
fn both_ends_agree_on_the_protocol_and_on_a_hash_unique_to_the_connection() {
    let mut hashes = HashSet::new();
    for (id, protocol) in IDS.into_iter().zip([Protocol::Hybrid, Protocol::Classical]) {
        let a = config_for(id);
        let b = config_for(id);
        for _ in 0..2 {
            let (dialer, listener) = connect(a.clone(), b.clone(), id);
            let ((_, dialer), (_, listener)) = (dialer.unwrap(), listener.unwrap());
            assert_eq!([dialer.protocol(), listener.protocol()], [protocol; 2]);
            assert_eq!(dialer.handshake_hash(), listener.handshake_hash());
            assert!(hashes.insert(dialer.handshake_hash()));
        }
    }
}

#[test]
fn every_handshake_has_fresh_ephemeral_keys() {
    let dialer = new_config();
    let listener = new_config();
    let mut seen = HashSet::new();
    for _ in 0..3 {
        let (a, b) = pipe();
        let dialer_socket = a.control.clone();
        let listener_socket = b.control.clone();
        let _streams = connect_over((a, b), dialer.clone(), listener.clone(), HYBRID_ID);
        let a = &dialer_socket.get().sent;
        let b = &listener_socket.get().sent;
        assert_eq!(a[..2], 1216_u16.to_be_bytes(), "message A has no payload");
        for key in [&a[2..34], &a[34..1218], &b[2..34]] {
            assert!(seen.insert(key.to_vec()));
        }
    }
}

#[test]
fn the_prologues_must_match() {
    for id in IDS {
        let with = |prologue: &[u8]| config_for(id).with_prologue(prologue.to_vec());
        let (dialer, listener) = connect(with(b"mainnet"), with(b"mainnet"), id);
        dialer.and(listener).unwrap();

        for other in [&b"testnet"[..], b""] {
            let (dialer, listener) = connect(with(b"mainnet"), with(other), id);
            assert_fails!(dialer, e @ Error::BadHandshakeTag if e.to_string().contains("prologue"));
            assert_fails!(listener, Error::Closed { .. });
        }
    }
}

#[test]
fn two_dialers_fail_with_an_error_that_suggests_it() {
    for id in IDS {
        let (a, b) = pipe();
        let dial = |socket| Side(Endpoint::Dialer, id).upgrade(new_config(), socket);
        let (first, second) = run(join(dial(a), dial(b)));
        for result in [first, second] {
            assert!(
                result
                    .unwrap_err()
                    .to_string()
                    .contains("both sides are dialing")
            );
        }
    }
}

#[test]
fn a_classical_message_a_is_too_short_for_a_hybrid_listener() {
    let (a, b) = pipe();
    let (_, listener) = run(join(
        Side(Endpoint::Dialer, CLASSICAL_ID).upgrade(new_config(), a),
        Side(Endpoint::Listener, HYBRID_ID).upgrade(new_config(), b),
    ));
    assert_fails!(
        listener,
        Error::MessageTooShort {
            received: 32,
            minimum: 1216
        }
    );
}

#[test]
fn an_invalid_key_in_message_a_gets_no_message_b() {
    let answer_to = |e: [u8; 32], e1: [u8; 1184]| {
        let (socket, control) = socket_with(&framed(&[&e[..], &e1].concat()));
        let result = run(Side(Endpoint::Listener, HYBRID_ID).upgrade(new_config(), socket));
        assert_eq!(control.get().sent, b"");
        result
    };
    assert_fails!(answer_to([9; 32], [0xff; 1184]), Error::InvalidKemKey);
    assert_fails!(answer_to([0; 32], [0; 1184]), Error::LowOrderKey);
}

#[test]
fn an_empty_frame_is_too_short() {
    for side in SIDES {
        let result = run(side.upgrade(new_config(), socket_with(&[0, 0]).0));
        assert_fails!(result, Error::MessageTooShort { received: 0, .. });
    }
}

#[test]
fn a_peer_that_closes_or_resets_is_told_apart_from_a_failing_socket() {
    for side in SIDES {
        let protocol = side.protocol();
        for received in [&[][..], &[4], &[4, 0, 1]] {
            let (socket, control) = socket_with(received);
            control.end_inbox();
            let error = run(side.upgrade(new_config(), socket)).unwrap_err();
            assert!(
                matches!(error, Error::Closed { protocol: p, role } if p == protocol && role == side.0)
            );
            let cause = match side.0 {
                Endpoint::Dialer => format!("or does not speak the {protocol} protocol"),
                Endpoint::Listener => format!(
                    "it proposed the {protocol} protocol, then refused this node or gave up"
                ),
            };
            assert!(error.to_string().ends_with(&cause), "{error}");
        }

        let failing = |kind| {
            let (socket, control) = socket_with(&[]);
            control.get().read_error = Some(kind);
            run(side.upgrade(new_config(), socket))
        };
        assert_fails!(failing(ErrorKind::ConnectionReset), Error::Closed { .. });
        assert_fails!(failing(ErrorKind::TimedOut), Error::Io(e) if e.kind() == ErrorKind::TimedOut);
    }
}

#[test]
fn the_handshake_and_data_cross_a_socket_that_moves_one_byte_at_a_time() {
    for id in IDS {
        for (steps, only_on_flush) in [(vec![1, 0], false), (vec![0, 0, 1], true), (vec![], true)] {
            let (a, b) = pipe();
            for socket in [&a, &b] {
                socket.control.get().steps = steps.clone().into();
                socket.control.get().delivers_only_on_flush = only_on_flush;
            }
            let (dialer, listener) = connect_over((a, b), config_for(id), config_for(id), id);
            let ((_, mut dialer), (_, mut listener)) = (dialer.unwrap(), listener.unwrap());

            run(dialer.write_all(&[7; 3000])).unwrap();
            run(dialer.close()).unwrap();
            let mut received = Vec::new();
            run(listener.read_to_end(&mut received)).unwrap();
            assert_eq!(received, [7; 3000]);
        }
    }
}

#[test]
fn bytes_that_arrive_with_message_c_are_kept() {
    for id in IDS {
        let (a, b) = pipe();
        let mut dialing = Side(Endpoint::Dialer, id).upgrade(config_for(id), a);
        let mut listening = Side(Endpoint::Listener, id).upgrade(config_for(id), b);
        assert!(try_run(&mut dialing).is_none() && try_run(&mut listening).is_none());

        let (_, mut dialer) = run(dialing).unwrap();
        for part in [&b"early"[..], &[1; 5000]] {
            run(dialer.write_all(part)).unwrap();
            run(dialer.flush()).unwrap();
        }
        drop(dialer);

        let mut received = Vec::new();
        run(run(listening).unwrap().1.read_to_end(&mut received)).unwrap();
        assert_eq!(received, [&b"early"[..], &[1; 5000]].concat());
    }
}
