//! The `tracing` events. A process of its own, because `tracing` caches what is enabled globally.

use std::{
    io::{Read, pipe},
    sync::Mutex,
};

use futures::{executor::block_on, future::join, io::Cursor};
use libp2p::{
    core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
    identity::Keypair,
};
use libp2p_noise_hfs::{Config, DowngradeCheck, Protocol};
use tokio_util::compat::TokioAsyncReadCompatExt;
use tracing::Level;

const HYBRID: &str = Protocol::Hybrid.id();

/// The lines that `work` logs.
fn log_of(level: Level, work: impl FnOnce()) -> Vec<String> {
    let (mut reader, writer) = pipe().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_ansi(false)
        .without_time()
        .with_target(false)
        .with_writer(Mutex::new(writer));
    tracing::subscriber::with_default(subscriber.finish(), work);
    let mut log = String::new();
    reader.read_to_string(&mut log).unwrap();
    log.lines().map(|line| line.trim_start().into()).collect()
}

#[track_caller]
fn assert_logs(expected: &[&str], work: impl FnOnce()) {
    let log = log_of(Level::TRACE, work);
    let matches = log
        .iter()
        .zip(expected)
        .all(|(line, start)| line.starts_with(start));
    assert!(matches && log.len() == expected.len(), "{log:#?}");
}

fn config() -> Config {
    Config::new(&Keypair::generate_ed25519()).unwrap()
}

fn connect(dialer: Config, id: &'static str) {
    let (a, b) = tokio::io::duplex(4096);
    let listening = config().upgrade_inbound(b.compat(), id);
    drop(block_on(join(
        dialer.upgrade_outbound(a.compat(), id),
        listening,
    )));
}

/// One test, since two at once would race for that cache.
#[test]
fn the_log() {
    a_downgrade_is_a_warning_and_a_peers_failure_is_debug();
    what_unknown_peers_can_cause_at_will_takes_a_few_lines_with_a_count();
}

fn what_unknown_peers_can_cause_at_will_takes_a_few_lines_with_a_count() {
    let cases = [
        (config(), "WARN downgrade refused"),
        #[cfg(feature = "rules")]
        (
            config()
                .with_known_peers("* hybrid".parse().unwrap())
                .assume_noise_only(),
            "WARN peer refused",
        ),
        (
            config()
                .with_downgrade_check(DowngradeCheck::Off)
                .with_observer(|_| panic!("on purpose")),
            "ERROR an observer panicked",
        ),
    ];
    for (node, start) in cases {
        // Each is a fresh identity whose list says that hybrid should have won.
        let log = log_of(Level::WARN, || {
            (0..100).for_each(|_| connect(node.clone(), "/noise"))
        });
        let counts = log
            .iter()
            .map(|line| Some(line.strip_prefix(start)?.split_once("count=")?.1));
        assert_eq!(
            counts.collect::<Vec<_>>(),
            ["1", "2", "3", "10", "100"].map(Some)
        );
    }
}

fn a_downgrade_is_a_warning_and_a_peers_failure_is_debug() {
    let inbound = |bytes: &[u8]| config().upgrade_inbound(Cursor::new(bytes.to_vec()), HYBRID);

    assert_logs(&["DEBUG handshake established"; 2], || {
        connect(config(), HYBRID)
    });
    assert_logs(&["DEBUG handshake failed role=Listener"], || {
        drop(block_on(inbound(&[0, 1, 2])))
    });
    assert_logs(&["DEBUG handshake abandoned"], || drop(inbound(&[])));
    assert_logs(
        &[
            "WARN downgrade refused role=Dialer",
            "DEBUG handshake failed",
        ],
        || connect(config(), "/noise"),
    );
    assert_logs(
        &[
            "WARN downgrade accepted",
            "DEBUG handshake established",
            "WARN downgrade refused",
        ],
        || {
            connect(
                config().with_downgrade_check(DowngradeCheck::Warn),
                "/noise",
            )
        },
    );
}
