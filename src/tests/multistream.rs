//! Our multistream-select: its limits, and its agreement with the crate of that name.

use std::{io, pin::pin};

use futures::future::{Either, join, select};
use multistream_select::{Version, dialer_select_proto, listener_select_proto};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng, seq::IndexedRandom};

use super::support::{
    assert_fails,
    peers::new_config,
    pipe::{Control, Socket, pipe, socket_with},
    task::{run, try_run},
};
use crate::{
    Config, Error, Policy,
    noise::{CLASSICAL_ID, HYBRID_ID},
    stack::{
        multistream::{HEADER, NOT_AVAILABLE, encode},
        negotiation::{Negotiation, Prediction},
    },
};

const ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";
const POLICIES: [Policy; 4] = [
    Policy::ClassicalOnly,
    Policy::AcceptHybrid,
    Policy::PreferHybrid,
    Policy::RequireHybrid,
];

fn negotiation(config: &Config) -> Negotiation {
    Negotiation::of_listener(config.settings().clone(), None, &[])
}

/// How a listener ends, if it does, when a dialer sends `wire` and then waits.
fn listen_to(wire: &[u8]) -> (Option<Result<(), Error>>, Control) {
    let (socket, control) = socket_with(wire);
    let result = try_run(negotiation(&new_config()).answer(socket));
    (result.map(|result| result.map(drop)), control)
}

fn is_malformed(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidData
}

#[test]
fn a_listener_declines_a_message_of_1024_bytes_and_reads_no_longer_one() {
    let proposal = |length: usize| encode([HEADER, &"/".repeat(length - 1)]);
    let (result, control) = listen_to(&proposal(1024));
    assert!(result.is_none());
    assert_eq!(control.get().sent, encode([HEADER, NOT_AVAILABLE]));

    for length in [1025, 16_383, 16_384, 3_000_000] {
        let wire = proposal(length);
        let (result, control) = listen_to(&wire);
        assert_fails!(result.unwrap(), Error::Io(error) if is_malformed(&error));
        let read = wire.len() - control.get().inbox.len();
        assert_eq!(read, encode([HEADER]).len() + 2, "{length}");
    }
}

#[test]
fn a_listener_hears_64_proposals() {
    let after = |unknown| {
        let proposals = std::iter::repeat_n("/unknown", unknown).chain([CLASSICAL_ID]);
        listen_to(&encode([HEADER].into_iter().chain(proposals)))
    };
    let (result, control) = after(63);
    assert!(result.is_none() && control.get().sent.ends_with(&encode([CLASSICAL_ID])));

    for unknown in [64, 10_000] {
        let (result, control) = after(unknown);
        assert_fails!(result.unwrap(), Error::Unsupported { .. });
        let refusals = [HEADER].into_iter().chain([NOT_AVAILABLE; 64]);
        assert_eq!(control.get().sent, encode(refusals));
    }
}

#[test]
fn both_roles_refuse_what_is_not_multistream_select() {
    let after_header = |bytes: &[u8]| [&encode([HEADER]), bytes].concat();
    for wire in [
        encode(["/multistream/2.0.0"]),
        encode([CLASSICAL_ID]),
        b"\x13/multistream/1.0.0\r".to_vec(),
        after_header(b"\0"),
        after_header(b"\x06/noise"),
        after_header(b"\x81\x08"),
        after_header(b"\xff\xff"),
    ] {
        let ours = negotiation(&new_config());
        for result in [
            run(ours.answer(socket_with(&wire).0)).map(drop),
            run(ours.ask(socket_with(&wire).0)).map(drop),
        ] {
            assert_fails!(result, Error::Io(error) if is_malformed(&error));
        }
    }
}

#[test]
fn a_dialer_refuses_an_answer_to_another_proposal() {
    for answer in [CLASSICAL_ID, HEADER, "", "NA", "ls"] {
        let (socket, _) = socket_with(&encode([HEADER, answer]));
        let result = run(negotiation(&new_config()).ask(socket));
        assert_fails!(result, Error::Io(error) if is_malformed(&error));
    }
}

/// A config, its ids, a peer's ids, and two sockets that trickle.
fn draw(rng: &mut Rng) -> (Config, Vec<&'static str>, Vec<&'static str>, Socket, Socket) {
    // A length of two bytes.
    static LONG: [u8; 200] = [b'/'; 200];
    let long = str::from_utf8(&LONG).unwrap();
    let mut config = new_config().with_policy(*POLICIES.choose(rng).unwrap());
    if rng.random() {
        config = config.with_hybrid_alias(ALIAS);
    }
    let pool = [
        HYBRID_ID,
        ALIAS,
        CLASSICAL_ID,
        "/tls/1.0.0",
        "/noise/",
        "/NOISE",
        long,
    ];
    let count = rng.random_range(1..5);
    let theirs = pool.sample(rng, count).copied().collect();
    let (a, b) = pipe();
    for socket in [&a, &b] {
        socket.control.get().steps = [rng.random_range(0..3), rng.random_range(1..300)].into();
    }
    let ours = config.settings().offered_ids();
    (config, ours, theirs, a, b)
}

fn first_shared(dialer: &[&'static str], listener: &[&str]) -> Option<&'static str> {
    dialer.iter().copied().find(|id| listener.contains(id))
}

/// What `theirs` ends with. `ours` goes on to a handshake that nobody answers.
fn beside<T>(ours: impl Future, theirs: impl Future<Output = T>) -> T {
    run(async {
        match select(pin!(ours), pin!(theirs)).await {
            Either::Left((_, theirs)) => theirs.await,
            Either::Right((result, _)) => result,
        }
    })
}

#[test]
fn our_listener_agrees_with_the_crates_dialer() {
    let mut rng = Rng::seed_from_u64(1);
    for _ in 0..300 {
        let (config, ours, theirs, a, b) = draw(&mut rng);
        let dial = dialer_select_proto(a, theirs.clone(), Version::V1);
        let agreed = beside(negotiation(&config).answer(b), dial);
        let agreed = agreed.ok().map(|(id, _)| id);
        assert_eq!(agreed, first_shared(&theirs, &ours), "{theirs:?} {ours:?}");
    }
}

#[test]
fn our_dialer_agrees_with_the_crates_listener_whatever_it_predicts() {
    let mut rng = Rng::seed_from_u64(2);
    for _ in 0..300 {
        let (config, ours, theirs, a, b) = draw(&mut rng);
        let dialer = negotiation(&config);
        let expected = first_shared(&ours, &theirs);
        let listen = async { listener_select_proto(b, theirs.clone()).await.ok() };
        let place = rng.random_range(0..=ours.len());
        if place == ours.len() {
            let agreed = beside(dialer.ask(a), listen).map(|(id, _)| id);
            assert_eq!(agreed, expected, "{ours:?} {theirs:?}");
            continue;
        }
        // The crate sends its confirmation before it returns, and then the socket is dropped.
        let listen = async { listen.await.map(|(id, _)| id) };
        let (prediction, agreed) = run(join(dialer.propose_optimistically(a, place), listen));
        assert_eq!(agreed, first_shared(&ours[..=place], &theirs));
        match prediction {
            Ok(Prediction::Wrong(wrong)) => {
                assert_ne!(agreed, Some(ours[place]));
                let told = wrong.next_prediction.map(|told| ours[told]);
                assert!(told.is_none() || expected.is_none() || told == expected);
            }
            Err(Error::Unsupported { .. }) => assert_eq!(expected, None),
            Err(Error::Closed { .. }) => assert!(agreed.is_none_or(|id| id == ours[place])),
            other => panic!("{:?}", other.map(|_| "a handshake with nobody")),
        }
    }
}

/// `bytes` with a few changes, as a faulty peer or a fuzzer would send them.
fn damage(mut bytes: Vec<u8>, rng: &mut Rng) -> Vec<u8> {
    for _ in 0..rng.random_range(0..3) {
        let at = rng.random_range(0..bytes.len());
        match rng.random_range(0..3) {
            0 => bytes[at] = rng.random(),
            1 => bytes.insert(at, rng.random()),
            _ => drop(bytes.remove(at)),
        }
    }
    bytes
}

#[test]
fn on_damaged_input_our_listener_confirms_whatever_the_crates_does() {
    let mut rng = Rng::seed_from_u64(3);
    let config = new_config();
    let mut confirmed = 0;
    let ours = config.settings().offered_ids();
    for _ in 0..3000 {
        let id = *ours.choose(&mut rng).unwrap();
        let wire = damage(encode([HEADER, "/tls/1.0.0", id]), &mut rng);
        let theirs = try_run(listener_select_proto(socket_with(&wire).0, ours.clone()));
        let (socket, control) = socket_with(&wire);
        try_run(negotiation(&config).answer(socket));
        let sent = &control.get().sent;
        let our_id = ours.iter().find(|id| sent.ends_with(&encode([**id])));
        match theirs {
            Some(Ok((their_id, _))) => {
                confirmed += 1;
                assert_eq!(our_id, Some(&their_id), "{wire:?}");
            }
            // Like go-libp2p, and unlike the crate, ours declines a proposal that is no id.
            _ => assert!(
                our_id.is_none() || wire.ends_with(&encode([id])),
                "{wire:?}"
            ),
        }
    }
    assert!((1000..2000).contains(&confirmed), "{confirmed}");
}
