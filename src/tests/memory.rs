//! What a connection holds on Rust's heap, measured by what dropping it frees.

use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p_core::Endpoint;
use libp2p_identity::Keypair;
use prost::Message;

use super::support::{
    exchange::{Inputs, dh_keypair, honest},
    peers::{SIDES, honest_payload, new_config, streams},
    pipe::{Socket, framed, pipe, socket_with},
    task::{run, try_run},
};
use crate::{
    Output, Protocol,
    config::ConnectionHandle,
    crypto::{DhKeypair, SelectedBackend, SystemEntropy},
    frame::Framed,
    noise,
};

fn held_by<T>(value: T) -> usize {
    let freed = -allocation_counter::measure(|| drop(value)).bytes_current;
    freed.try_into().unwrap()
}

#[test]
fn a_claimed_length_allocates_nothing() {
    for side in SIDES {
        let config = new_config();
        let (socket, control) = socket_with(&[&[0xff; 2][..], &[1; 10]].concat());
        let mut handshake = None;
        let peak = allocation_counter::measure(|| {
            let future = handshake.insert(side.upgrade(config.clone(), socket));
            assert!(try_run(future).is_none());
        });
        assert!(peak.bytes_max < 24 * 1024, "{side:?}: {peak:?}");
        assert_eq!(control.get().inbox.len(), 0);
        assert!(held_by(handshake) > 1024);
    }
}

#[test]
fn a_stalled_inbound_handshake_holds_at_most_24_kib_beyond_what_it_was_sent() {
    for side in SIDES
        .into_iter()
        .filter(|side| side.0 == Endpoint::Listener)
    {
        let config = new_config();
        let [message_a, ..] =
            honest::<SelectedBackend>(&Inputs::seeded(side.protocol(), 1)).messages;
        // It stalls in message A, or after A in message C.
        for before in [vec![], framed(&message_a)] {
            for partial in [0, 10, 1342, 1343, 2686, 20_000, 33_000, 65_534] {
                let sent = [&before[..], &[0xff; 2], &vec![1; partial]].concat();
                let (socket, control) = socket_with(&sent);
                let mut handshake = side.upgrade(config.clone(), socket);
                assert!(try_run(&mut handshake).is_none());
                assert_eq!(control.get().inbox.len(), 0);

                let held = held_by(handshake);
                assert!(
                    (partial..=partial + 24 * 1024).contains(&held),
                    "{partial}: {held}"
                );
            }
        }
    }
}

#[test]
fn a_dialer_that_waits_to_send_c_does_not_hold_the_decoded_payload() {
    let (a, b) = pipe();
    let control = a.control.clone();
    let mut dialing = SIDES[0].upgrade(new_config(), a);
    assert!(try_run(&mut dialing).is_none());

    let mut listener = Framed::new(b);
    let message_a = run(listener.receive()).unwrap();
    let state = noise::read_a::<SelectedBackend>(Protocol::Hybrid, &[], message_a).unwrap();
    let s = dh_keypair::<SelectedBackend>([9; 32]);
    let mut payload = honest_payload(&Keypair::generate_ed25519(), s.public());
    payload
        .extensions
        .get_or_insert_default()
        .webtransport_certhashes = vec![vec![]; 30_000];
    let payload = |_: &_| Ok(payload.encode_to_vec());
    run(listener.send(|out| state.write_b(&s, &mut SystemEntropy, payload, out))).unwrap();

    control.get().window = Some(1);
    assert!(try_run(&mut dialing).is_none());
    assert_eq!(control.get().sent.len(), 1218 + 1, "message C has begun");
    let held = held_by(dialing);
    assert!(held < 24 * 1024, "{held}");
}

#[test]
fn a_dropped_handshake_leaves_nothing_behind() {
    for side in SIDES {
        let config = new_config();
        let stall = || {
            let (socket, _) = socket_with(&[0xff; 5000]);
            assert!(try_run(side.upgrade(config.clone(), socket)).is_none());
        };
        // The first gives the thread its spare buffers.
        stall();
        // Over many, so that what `tracing` allocates once per thread does not count.
        let left = allocation_counter::measure(|| (0..100).for_each(|_| stall()));
        assert!(left.bytes_current < 800, "{side:?}: {left:?}");
    }
}

#[test]
fn buffers_are_given_back_after_a_burst() {
    for side in SIDES {
        let (mut a, mut b) = streams(side);
        let mut burst = vec![3; 1 << 20];
        for stream in [&mut a, &mut b] {
            run(stream.io.write_all(&burst)).unwrap();
            run(stream.io.flush()).unwrap();
        }
        for stream in [&mut a, &mut b] {
            run(stream.io.read_exact(&mut burst)).unwrap();
        }
        // One end waits for more, as a muxer does. The other is never polled again.
        assert!(try_run(a.io.read(&mut burst)).is_none());
        for io in [a.io, b.io] {
            // All connections of a node share this.
            #[cfg(feature = "rules")]
            let _admission = io.handle.permit().admission.clone();
            let _observers = io.handle.hang_up_watch().observers.clone();
            // AWS-LC keeps the two cipher keys on the C heap, in 584 bytes each.
            let held = held_by(io);
            assert!(
                held + size_of::<Output<Socket>>() + 2 * 584 <= 4096,
                "{held}"
            );
        }
    }
}

#[test]
fn a_busy_connection_holds_little_more_than_one_frame() {
    for write_len in [1000, 30_000, 1 << 20] {
        let (mut a, mut b) = streams(SIDES[0]);
        for chunk in vec![3; 1 << 20].chunks(write_len) {
            run(a.io.write_all(chunk)).unwrap();
        }
        run(b.io.read_exact(&mut vec![0; 500_000])).unwrap();
        for io in [a.io, b.io] {
            let held = held_by(io);
            assert!(
                (64 * 1024..68 * 1024).contains(&held),
                "{write_len}: {held}"
            );
        }
    }
}

#[test]
fn small_messages_need_no_allocation() {
    let (mut a, mut b) = streams(SIDES[0]);
    a.socket.get().sent.reserve(1 << 20);
    b.socket.get().inbox.reserve(1 << 12);
    run(a.io.write_all(&[1; 2048]))
        .and(run(a.io.flush()))
        .and(run(b.io.read_exact(&mut [0; 2048])))
        .unwrap();
    let allocations = allocation_counter::measure(|| {
        for _ in 0..100 {
            let round = async {
                a.io.write_all(&[1; 2048]).await?;
                a.io.flush().await?;
                b.io.read_exact(&mut [0; 2048]).await
            };
            futures::FutureExt::now_or_never(round).unwrap().unwrap();
        }
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_trickled_frame_holds_memory_for_what_has_arrived_and_not_for_its_claim() {
    for arrived in [1, 1342, 1344, 5000, 8190, 20_000] {
        // A thread of its own has no spare buffer, so any growth shows.
        let trickle = move || {
            let (mut a, mut b) = streams(SIDES[0]);
            run(a.io.write_all(&[7; 65_519])).unwrap();
            run(a.io.flush()).unwrap();
            let wire = Vec::from(std::mem::take(&mut b.socket.get().inbox));
            b.socket.get().inbox.reserve(1344);
            let peak = allocation_counter::measure(|| {
                for piece in wire[..arrived].chunks(1344) {
                    b.socket.deliver(piece);
                    assert!(try_run(b.io.read(&mut [0; 1])).is_none());
                }
            });
            assert!(
                peak.bytes_max as usize <= 4 * arrived + 1024,
                "{arrived}: {peak:?}"
            );

            b.socket.deliver(&wire[arrived..]);
            let mut received = vec![0; 65_519];
            run(b.io.read_exact(&mut received)).unwrap();
            assert!(received == [7; 65_519]);
        };
        std::thread::spawn(trickle).join().unwrap();
    }
}

#[test]
fn a_mid_sized_frame_takes_one_read() {
    let (mut a, mut b) = streams(SIDES[0]);
    for _ in 0..3 {
        run(a.io.write_all(&[1; 2048])).unwrap();
        run(a.io.flush()).unwrap();
        let before = b.socket.get().calls;
        run(b.io.read_exact(&mut [0; 2048])).unwrap();
        assert_eq!(b.socket.get().calls, before + 1);
        assert!(try_run(b.io.read(&mut [0; 1])).is_none());
    }
}

#[test]
#[cfg(feature = "swarm")]
fn hints_about_100_000_fresh_identities_take_under_1_mib() {
    let mut hints = crate::stack::hints::Hints::default();
    let heap = allocation_counter::measure(|| {
        for _ in 0..100_000 {
            hints.set_relayed(&libp2p_identity::PeerId::random(), true);
            hints.count_first_contact("/noise");
        }
    });
    // With the 256 KiB of the signature cache.
    assert!((100 << 10..768 << 10).contains(&heap.bytes_max), "{heap:?}");
}
