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
use libp2p_noise_hfs::{Config, DowngradeCheck};
use tokio_util::compat::TokioAsyncReadCompatExt;

const HYBRID: &str = "/noise-mlkem768-hfs/0.2.0";

/// The lines that `work` logs.
fn log_of(work: impl FnOnce()) -> Vec<String> {
    let (mut reader, writer) = pipe().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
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
    let log = log_of(work);
    let matches = log
        .iter()
        .zip(expected)
        .all(|(line, start)| line.starts_with(start));
    assert!(matches && log.len() == expected.len(), "{log:#?}");
}

#[test]
fn a_downgrade_is_a_warning_and_a_peers_failure_is_debug() {
    let config = || Config::new(&Keypair::generate_ed25519()).unwrap();
    let connect = |dialer: Config, id| {
        let (a, b) = tokio::io::duplex(4096);
        let listening = config().upgrade_inbound(b.compat(), id);
        drop(block_on(join(
            dialer.upgrade_outbound(a.compat(), id),
            listening,
        )));
    };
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
