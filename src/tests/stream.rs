//! The encrypted stream, in both roles and on both protocols.

use std::{
    io::{self, ErrorKind, IoSlice},
    pin::Pin,
    task::{Context, Waker},
};

use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, FutureExt, StreamExt, future::join,
    stream::FuturesUnordered,
};
use libp2p_identity::Keypair;
use prost::Message;

use super::support::{
    exchange::{Inputs, honest, random_bytes, seal, seeded_rng},
    peers::{SIDES, Scripted, Side, Stream, honest_payload, meet_edited, new_config, streams},
    pipe::{frame_lengths, framed, socket_with},
    task::{run, try_run},
};
use crate::{
    Error, Output, Protocol, Security,
    config::AccessControl,
    frame::Framed,
    layers::Access,
    noise::{CipherState, Claim},
    payload::VerifiedPeer,
    security::SecuredBy,
};

/// Our stream, and a peer that can seal frames of any shape for it.
fn against_script(side: Side) -> (Stream, Scripted) {
    let meeting = meet_edited(new_config(), side, |_, _, _| {});
    (
        Stream::new(meeting.ours, meeting.our_socket),
        meeting.theirs.unwrap(),
    )
}

fn frame(peer: &mut Scripted, plaintext: &[u8]) -> Vec<u8> {
    framed(&seal(&mut peer.session.send, plaintext))
}

fn read(stream: &mut Stream) -> io::Result<Vec<u8>> {
    let mut buffer = [0; 4096];
    run(stream.io.read(&mut buffer)).map(|count| buffer[..count].to_vec())
}

fn send(io: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    run(io.write_all(bytes)).and_then(|()| run(io.flush()))
}

fn cause(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref()
}

fn assert_dead(stream: &mut Stream) {
    let calls = stream.socket.get().calls;
    for _ in 0..2 {
        assert_eq!(read(stream).unwrap_err().kind(), ErrorKind::InvalidData);
        assert!(run(stream.io.write(b"x")).is_err());
        assert!(run(stream.io.flush()).is_err());
        assert!(run(stream.io.close()).is_err());
    }
    let socket = stream.socket.get();
    assert_eq!(
        (socket.calls, socket.close_calls, socket.sent.len()),
        (calls, 0, 0)
    );
}

#[test]
fn a_write_of_any_size_arrives_whole_in_full_frames() {
    let data = random_bytes(&mut seeded_rng(1), 10_000_000);
    for (side, length) in SIDES
        .into_iter()
        .flat_map(|s| [(s, 65_519), (s, 65_520), (s, data.len())])
    {
        let (mut ours, mut theirs) = streams(side);
        send(&mut ours.io, &data[..length]).unwrap();
        let expected: Vec<_> = data[..length]
            .chunks(65_519)
            .map(|chunk| chunk.len() + 16)
            .collect();
        assert_eq!(frame_lengths(&ours.socket.get().sent), expected);
        assert_eq!(expected[0], 65_535);

        let mut received = vec![0; length];
        run(theirs.io.read_exact(&mut received)).unwrap();
        assert!(received == data[..length]);
    }
}

#[test]
fn small_and_vectored_writes_share_a_frame() {
    let (mut ours, mut theirs) = streams(SIDES[0]);
    let parts = [&b""[..], b"one ", b"", b"two "].map(IoSlice::new);
    assert_eq!(run(ours.io.write_vectored(&parts)).unwrap(), 8);
    send(&mut ours.io, b"three").unwrap();
    assert_eq!(frame_lengths(&ours.socket.get().sent), [13 + 16]);
    assert_eq!(read(&mut theirs).unwrap(), b"one two three");
}

#[test]
fn a_short_message_is_returned_at_once() {
    for side in SIDES {
        let (mut ours, mut theirs) = streams(side);
        send(&mut theirs.io, b"hello").unwrap();
        assert_eq!(
            ours.io
                .read(&mut [0; 4096])
                .now_or_never()
                .unwrap()
                .unwrap(),
            5
        );
    }
}

#[test]
fn close_flushes_first_and_never_after_the_socket_began_to_close() {
    for side in SIDES {
        let (mut ours, mut theirs) = streams(side);
        ours.socket.get().delivers_only_on_flush = true;
        ours.socket.get().pending_closes = 1;
        run(ours.io.write_all(b"last words")).unwrap();

        assert!(ours.io.close().now_or_never().is_none());
        run(ours.io.flush()).unwrap();
        for _ in 0..2 {
            run(ours.io.close()).unwrap();
            run(ours.io.flush()).unwrap();
        }
        assert_eq!(ours.socket.get().flushes_after_close, 0);
        assert_eq!(ours.socket.get().close_calls, 2);
        assert_eq!(read(&mut theirs).unwrap(), b"last words");
        assert_eq!(read(&mut theirs).unwrap(), b"");
    }
}

#[test]
fn a_write_after_close_is_an_error_and_reading_goes_on() {
    for side in SIDES {
        let (mut ours, mut theirs) = streams(side);
        run(ours.io.close()).unwrap();
        assert_eq!(
            run(ours.io.write(b"x")).unwrap_err().kind(),
            ErrorKind::BrokenPipe
        );
        send(&mut theirs.io, b"half open").unwrap();
        assert_eq!(read(&mut ours).unwrap(), b"half open");
    }
}

#[test]
fn an_empty_write_sends_nothing_and_an_empty_read_returns_at_once() {
    for side in SIDES {
        let (mut ours, _theirs) = streams(side);
        assert_eq!(run(ours.io.write(&[])).unwrap(), 0);
        assert_eq!(run(ours.io.write_vectored(&[])).unwrap(), 0);
        assert_eq!(run(ours.io.read(&mut [])).unwrap(), 0);
        run(ours.io.flush()).unwrap();
        run(ours.io.close()).unwrap();
        assert_eq!(ours.socket.get().sent, b"");
    }
}

#[test]
fn a_socket_error_ends_its_direction_for_good_and_spares_the_other() {
    for side in SIDES {
        let (mut ours, mut theirs) = streams(side);
        ours.socket.get().read_error = Some(ErrorKind::TimedOut);
        assert_eq!(read(&mut ours).unwrap_err().kind(), ErrorKind::TimedOut);
        ours.socket.get().read_error = None;
        send(&mut theirs.io, b"too late").unwrap();
        let calls = ours.socket.get().calls;
        assert_eq!(read(&mut ours).unwrap_err().kind(), ErrorKind::TimedOut);
        assert_eq!(ours.socket.get().calls, calls);
        send(&mut ours.io, b"still here").unwrap();
        assert_eq!(read(&mut theirs).unwrap(), b"still here");

        for kind in [ErrorKind::TimedOut, ErrorKind::WriteZero] {
            let (mut ours, mut theirs) = streams(side);
            ours.socket.get().write_error = Some(kind);
            assert_eq!(send(&mut ours.io, b"lost").unwrap_err().kind(), kind);
            ours.socket.get().write_error = None;
            let calls = ours.socket.get().calls;
            assert_eq!(run(ours.io.write(b"x")).unwrap_err().kind(), kind);
            assert_eq!(run(ours.io.flush()).unwrap_err().kind(), kind);
            assert_eq!(run(ours.io.close()).unwrap_err().kind(), kind);
            assert_eq!(ours.socket.get().calls, calls);
            send(&mut theirs.io, b"still here").unwrap();
            assert_eq!(read(&mut ours).unwrap(), b"still here");
        }
    }
}

#[test]
fn a_failed_direction_never_invites_a_retry() {
    let (mut ours, _theirs) = streams(SIDES[0]);
    ours.socket.get().read_error = Some(ErrorKind::Interrupted);
    read(&mut ours).unwrap_err();
    assert_eq!(read(&mut ours).unwrap_err().kind(), ErrorKind::Other);
}

#[test]
fn a_frame_too_short_for_a_tag_is_fatal() {
    for side in SIDES {
        for length in 0..16 {
            let (mut ours, _peer) = against_script(side);
            ours.socket.deliver(&framed(&vec![0; length]));
            assert!(matches!(
                cause(&read(&mut ours).unwrap_err()),
                Some(Error::BadFrameTag)
            ));
            assert_dead(&mut ours);
        }
    }
}

#[test]
fn after_a_bad_tag_every_read_and_write_fails() {
    for side in SIDES {
        let (mut ours, mut peer) = against_script(side);
        let first = frame(&mut peer, b"first");
        let good = frame(&mut peer, b"good");
        let mut bad = good.clone();
        bad[3] ^= 1;
        // The good frame follows under the nonce of the bad one, and then under the next.
        let next = frame(&mut peer, b"next");
        ours.socket.deliver(&[first, bad, good, next].concat());
        ours.socket.end_inbox();
        run(ours.io.write_all(b"unsent")).unwrap();

        assert_eq!(read(&mut ours).unwrap(), b"first");
        assert!(matches!(
            cause(&read(&mut ours).unwrap_err()),
            Some(Error::BadFrameTag)
        ));
        assert_dead(&mut ours);
    }
}

#[test]
fn a_bad_frame_wakes_a_writer_that_waits_in_another_task() {
    let (ours, _peer) = against_script(SIDES[0]);
    ours.socket.get().window = Some(1);
    let (mut reader, mut writer) = ours.io.split();
    // A task set polls the writer again only if its own waker is called.
    let mut writing = FuturesUnordered::from_iter([writer.write_all(&[1; 100_000])]);
    assert!(try_run(writing.next()).is_none());

    // Straight into the inbox, since the mock's own delivery wakes everyone.
    ours.socket.get().inbox.extend(framed(&[0; 20]));
    run(reader.read(&mut [0; 8])).unwrap_err();
    assert_eq!(
        run(writing.next()).unwrap().unwrap_err().kind(),
        ErrorKind::InvalidData
    );
}

#[test]
fn a_replayed_reordered_or_reflected_frame_is_fatal() {
    for side in SIDES {
        let (mut ours, mut peer) = against_script(side);
        ours.socket.deliver(&frame(&mut peer, b"once").repeat(2));
        assert_eq!(read(&mut ours).unwrap(), b"once");
        read(&mut ours).unwrap_err();

        let (mut ours, mut peer) = against_script(side);
        frame(&mut peer, b"skipped");
        ours.socket.deliver(&frame(&mut peer, b"second"));
        read(&mut ours).unwrap_err();

        let (mut ours, _peer) = against_script(side);
        send(&mut ours.io, b"echo").unwrap();
        let own_frame = ours.socket.get().sent.clone();
        ours.socket.deliver(&own_frame);
        read(&mut ours).unwrap_err();
    }
}

#[test]
fn a_frame_without_plaintext_is_skipped() {
    for side in SIDES {
        let (mut ours, mut peer) = against_script(side);
        ours.socket.deliver(&frame(&mut peer, b""));
        assert!(
            try_run(ours.io.read(&mut [0; 8])).is_none(),
            "not the end of the stream"
        );
        ours.socket.deliver(&frame(&mut peer, b"data"));
        assert_eq!(read(&mut ours).unwrap(), b"data");
    }
}

#[test]
fn a_flood_of_empty_frames_makes_the_read_yield() {
    let (mut ours, mut peer) = against_script(SIDES[1]);
    for _ in 0..10_000 {
        ours.socket.deliver(&frame(&mut peer, b""));
    }
    ours.socket.deliver(&frame(&mut peer, b"at last"));

    let cx = &mut Context::from_waker(Waker::noop());
    assert!(
        Pin::new(&mut ours.io)
            .poll_read(cx, &mut [0; 8])
            .is_pending()
    );
    assert!(ours.socket.get().inbox.len() > 9_000 * 18);
    // `run` polls again only after a wake.
    assert_eq!(read(&mut ours).unwrap(), b"at last");
}

#[test]
fn an_end_inside_a_frame_is_an_error_after_the_whole_frames() {
    for side in SIDES {
        for kept in [1, 2, 3, 20] {
            let (mut ours, mut peer) = against_script(side);
            ours.socket.deliver(&frame(&mut peer, b"whole"));
            ours.socket.deliver(&frame(&mut peer, b"cut")[..kept]);
            ours.socket.end_inbox();
            assert_eq!(read(&mut ours).unwrap(), b"whole");
            for _ in 0..2 {
                assert_eq!(
                    read(&mut ours).unwrap_err().kind(),
                    ErrorKind::UnexpectedEof
                );
            }
        }
    }
}

#[test]
fn a_peer_that_does_not_read_stops_the_writer_after_one_frame() {
    for side in SIDES {
        let (mut ours, mut theirs) = streams(side);
        ours.socket.get().window = Some(1000);
        let mut accepted = 0;
        while let Some(count) = try_run(ours.io.write(&[5; 4096])) {
            accepted += count.unwrap();
            assert!(accepted <= 65_519);
        }
        let mut received = Vec::new();
        let (closed, read) = run(join(ours.io.close(), theirs.io.read_to_end(&mut received)));
        closed.and(read).unwrap();
        assert_eq!(received, vec![5; accepted]);
    }
}

#[test]
fn a_stream_that_has_used_its_nonces_fails() {
    let mut session = honest(&Inputs::seeded(Protocol::Hybrid, 1)).initiator;
    session.send = CipherState::at_nonce(&[7; 32].into(), u64::MAX - 1);
    let payload = honest_payload(&Keypair::generate_ed25519(), &[1; 32]).encode_to_vec();
    let claim = Claim {
        static_key: [1; 32],
        payload: &payload,
        payload_hash: [0; 32],
    };
    let (peer, _) = VerifiedPeer::verify(&claim, &Default::default()).unwrap();
    let (socket, control) = socket_with(&[]);
    let security = Security::new(Protocol::Hybrid);
    let config = crate::Config::new(&Keypair::generate_ed25519()).unwrap();
    let handle = Access::admit(config.settings(), peer.id(), SecuredBy::Handshake(security));
    let mut io = Output::new(Framed::new(socket), session, security, &peer, handle);

    send(&mut io, b"last").unwrap();
    let error = send(&mut io, b"one more").unwrap_err();
    assert!(matches!(cause(&error), Some(Error::NonceExhausted)));
    run(io.close()).unwrap_err();
    assert_eq!(frame_lengths(&control.get().sent), [4 + 16]);
}
