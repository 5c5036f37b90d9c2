//! `ping`, `fleet`, and the two ends of the interop harness.

use futures::AsyncWriteExt;
use libp2p::{core::upgrade::OutboundConnectionUpgrade, identity::Keypair};
use libp2p_noise_hfs::Config;
use tokio::net::TcpStream;
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::support::{
    HYBRID, bounded,
    process::{Ended, run, start},
};

const LISTENER: &str = "noise_hfs_listener";
const DIALER: &str = "noise_hfs_dialer";

#[tokio::test]
async fn ping_without_arguments_pings_over_hybrid() {
    let ping = run("ping", &[]).await;
    assert_eq!(ping.status, 0, "{ping:?}");
    for (text, count) in [
        (HYBRID, 2),
        ("Listener is ", 1),
        ("Dialer is 12D3", 1),
        ("Ping to 12D3", 3),
    ] {
        assert_eq!(ping.stdout.matches(text).count(), count, "{ping:?}");
    }
}

#[tokio::test]
async fn ping_runs_one_side_each_and_follows_its_policy() {
    let mut listener = start(
        "ping",
        &[
            "--listen",
            "/ip4/127.0.0.1/tcp/0",
            "--policy",
            "classical-only",
        ],
    );
    let address = listener.line("Listener is ").await;

    let fallback = run("ping", &["--dial", &address]).await;
    assert!(
        fallback.status == 0 && fallback.stdout.contains("negotiated /noise\n"),
        "{fallback:?}"
    );

    let refused = run("ping", &["--dial", &address, "--policy", "require-hybrid"]).await;
    assert_eq!(refused.status, 1);
    assert!(
        refused
            .stderr
            .contains("does not speak the hybrid protocol"),
        "{refused:?}"
    );
}

#[tokio::test]
async fn ping_refuses_a_taken_port_and_dials_a_name() {
    let mut listener = start("ping", &["--listen", "/ip4/127.0.0.1/tcp/0"]);
    let address = listener.line("Listener is ").await;
    let second = run(
        "ping",
        &["--listen", address.split("/p2p/").next().unwrap()],
    )
    .await;
    assert!(
        second.status == 1 && second.stderr.contains("in use"),
        "{second:?}"
    );

    let named = run(
        "ping",
        &[
            "--dial",
            &address.replace("/ip4/127.0.0.1", "/dns4/localhost"),
        ],
    )
    .await;
    assert!(
        named.status == 0 && named.stdout.contains(HYBRID),
        "{named:?}"
    );
}

#[tokio::test]
async fn fleet_says_who_got_in_and_who_was_refused_and_why() {
    let fleet = run("fleet", &[]).await;
    let (_, verdicts) = fleet.stdout.split_once("at Alice:\n").expect(&fleet.stderr);
    let expected = [
        ("Bob", "in, over hybrid, with a pinned ML-DSA key"),
        ("A public peer", "in, over classical"),
        (
            "Carol",
            "is refused by its rule `hybrid`: the connection is classical",
        ),
        ("A thief", "it signed with another key, ml-dsa-65:"),
    ];
    assert_eq!((fleet.status, verdicts.lines().count()), (0, 4));
    for (line, (who, verdict)) in verdicts.lines().zip(expected) {
        assert!(line.starts_with(who) && line.contains(verdict), "{line}");
    }
}

#[tokio::test]
async fn the_harness_prints_the_lines_of_its_contract() {
    let mut listener = start(LISTENER, &["0"]);
    let listener_id = listener.line("LOCAL ").await;
    let port = listener.line("READY ").await;
    let mut dialer = start(DIALER, &["--port", &port, "--host", "localhost"]);
    let dialer_id = dialer.line("LOCAL ").await;
    let dialer = dialer.end().await;
    let listener = listener.end().await;

    let sent = "SENT hello from Rust";
    let received = "RECV hello from Rust";
    assert_eq!(
        listener.stdout,
        format!(
            "LOCAL {listener_id}\nREADY {port}\nPEER {dialer_id}\n{sent}\n{received}\nINTEROP_OK\n"
        ),
    );
    assert_eq!(
        dialer.stdout,
        format!("LOCAL {dialer_id}\nPEER {listener_id}\n{received}\n{sent}\nINTEROP_OK\n"),
    );
    assert_eq!((listener.status, dialer.status), (0, 0));
}

/// How the harness listener ends when its peer sends these frames and closes.
async fn greet_with(frames: &[&[u8]]) -> Ended {
    let mut listener = start(LISTENER, &["--port", "0"]);
    let address = format!("127.0.0.1:{}", listener.line("READY ").await);
    let socket = TcpStream::connect(address).await.unwrap().compat();
    let config = Config::new(&Keypair::generate_ed25519()).unwrap();
    let (_, mut stream) = bounded(config.upgrade_outbound(socket, HYBRID))
        .await
        .unwrap();
    for frame in frames {
        stream.write_all(frame).await.unwrap();
        stream.flush().await.unwrap();
    }
    // The listener may have hung up by now.
    drop(stream.close().await);
    listener.end().await
}

#[tokio::test]
async fn the_harness_reads_a_greeting_across_frames_and_escapes_it() {
    let listener = greet_with(&[b"hello ", b"\x1b[2J\rINTEROP_OK", b"\n"]).await;
    assert!(
        listener
            .stdout
            .contains("\nRECV hello \\x1b[2J\\rINTEROP_OK\n"),
        "{listener:?}"
    );
    assert_eq!(
        greet_with(&[&[&[b'a'; 1023][..], b"\n"].concat()])
            .await
            .status,
        0
    );
}

#[tokio::test]
async fn the_harness_fails_on_a_greeting_that_is_too_long_or_cut_off() {
    for (greeting, cause) in [(&[b'a'; 1024][..], "over 1024 bytes"), (b"hello", "closed")] {
        let listener = greet_with(&[greeting]).await;
        assert!(
            listener.stderr.starts_with("ERROR ") && listener.stderr.contains(cause),
            "{listener:?}"
        );
        assert!(listener.status == 1 && !listener.stdout.contains("INTEROP_OK"));
    }
}

#[tokio::test]
async fn the_harness_ends_a_stalled_run() {
    let listener = run(LISTENER, &["0", "--deadline", "1"]).await;
    assert!(
        run(LISTENER, &["--help"])
            .await
            .stdout
            .contains("[default: 30]")
    );
    assert_eq!(
        (listener.status, &*listener.stderr),
        (1, "ERROR the run did not end within 1s\n")
    );
}

#[tokio::test]
async fn each_example_has_help_and_names_a_bad_argument() {
    let cases: [(&str, &[&str], i32, &str); 6] = [
        (
            "ping",
            &["--downgrade-check", "on"],
            2,
            "enforce, warn, off",
        ),
        ("ping", &["--dial", "nowhere"], 2, "'nowhere'"),
        ("ping", &["--policy", "quantum"], 2, "prefer-hybrid"),
        (
            "ping",
            &["--listen", "/ip4/127.0.0.1/udp/0"],
            1,
            "not supported",
        ),
        (LISTENER, &["70000"], 1, "ERROR invalid value '70000'"),
        (DIALER, &[], 1, "ERROR the following required arguments"),
    ];
    for (example, args, status, cause) in cases {
        let bad = run(example, args).await;
        assert!(
            bad.status == status && bad.stderr.contains(cause),
            "{bad:?}"
        );
        let help = run(example, &["--help"]).await;
        assert!(
            help.status == 0 && help.stdout.contains("Usage:"),
            "{help:?}"
        );
    }
}
