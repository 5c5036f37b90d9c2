//! What the log and the metrics say of refusals, closings and other protocols.

use std::{cell::RefCell, io, sync::Once};

use futures::{AsyncWriteExt, future::poll_fn};
use libp2p::{Multiaddr, Transport, core::muxing::StreamMuxerExt, multiaddr::Protocol};
use libp2p_noise_hfs::{Enforcement, Metrics, Policy, Rule};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tracing::Level;

use crate::support::*;

thread_local! {
    static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Each test has one thread, and so a log of its own.
struct ToThisThread;

impl io::Write for ToThisThread {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| io::Write::write(log, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// This crate's lines since the last call, without those that other tests are about.
fn logged() -> Vec<String> {
    static SUBSCRIBE: Once = Once::new();
    SUBSCRIBE.call_once(|| {
        let subscriber = tracing_subscriber::fmt().with_max_level(Level::INFO);
        subscriber
            .without_time()
            .with_writer(|| ToThisThread)
            .init();
    });
    let text = String::from_utf8(LOG.take());
    let lines = text.as_ref().unwrap().lines().map(String::from);
    lines
        .filter(|line| line.contains("libp2p_noise_hfs"))
        .filter(|line| !line.contains("peer connected") && !line.contains("hung up before"))
        .collect()
}

#[track_caller]
fn assert_logged_once(parts: &[&str]) {
    let lines = logged();
    let is_right = matches!(&lines[..], [line] if parts.iter().all(|part| line.contains(part)));
    assert!(is_right, "{parts:?} in {lines:#?}");
}

fn measured(who: Who) -> (Who, Registry) {
    let mut registry = Registry::default();
    let metrics = Metrics::new(&mut registry);
    (who.with(|config| config.with_metrics(metrics)), registry)
}

/// The labels and values of a metric's series that are not zero.
fn series(registry: &Registry, metric: &str) -> Vec<String> {
    let mut text = String::new();
    let prefix = format!("libp2p_noise_hfs_{metric}");
    encode(&mut text, registry).unwrap();
    let nonzero = text.lines().filter(|line| !line.ends_with(" 0"));
    let mut series: Vec<_> = nonzero
        .filter_map(|line| Some(line.strip_prefix(&prefix)?.replace('"', "")))
        .collect();
    series.sort();
    series
}

#[tokio::test]
async fn a_refusal_is_logged_and_counted_once_wherever_it_is_decided() {
    logged();
    let (member, pin) = Who::pinned();
    let id = member.id().to_string();
    let rule = pin.to_string();
    let cases = [
        (
            Layout::ALL,
            Secure::Upgrade,
            TCP,
            "start the peer with its ML-DSA key",
        ),
        (
            Layout::ALL.securing(Secure::Upgrade),
            Secure::Stock,
            TCP,
            "prefer-hybrid",
        ),
        (
            Layout::ALL.securing(Secure::BesideTls),
            Secure::Tls,
            TCP,
            "Give both nodes a rule",
        ),
        (Layout::ALL, Secure::Upgrade, QUIC, "Give both nodes a rule"),
    ];
    for (layout, secure, route, remedy) in cases {
        let (who, registry) = measured(Who::new().ruling(&member, &pin));
        let node = who.start(layout);
        let (twin, address) = member.twin().serve(secure, route).await;
        let address = without_peer(&address);
        node.connect(&[&address]).await.unwrap_err();
        assert_logged_once(&[
            "WARN",
            "peer refused",
            &id,
            &rule,
            &address.to_string(),
            remedy,
        ]);
        node.visited_by(&twin, &node.listen(route).await)
            .await
            .unwrap_err();
        assert_logged_once(&[
            "WARN",
            "peer refused",
            &id,
            &rule,
            "/ip4/127.0.0.1/",
            remedy,
        ]);
        assert_eq!(series(&registry, "refusals_total"), ["{action=refused} 2"]);
    }
}

#[tokio::test]
async fn a_closing_is_a_warning_and_a_skipped_address_is_not() {
    logged();
    let (member, (who, registry)) = (Who::new(), measured(Who::new()));
    let (_peer, quic) = member.serve(Secure::Upgrade, QUIC).await;
    let node = who.start(Layout::ALL);
    node.connect(&[&quic]).await.unwrap();
    who.ruling(&member, &Rule::Hybrid);
    until("a closing", || {
        node.seen(|seen| seen.closing.first().copied())
    })
    .await;
    assert_logged_once(&[
        "WARN",
        "connection closed",
        "`hybrid`",
        &quic.to_string(),
        "Give both nodes",
    ]);

    // Kademlia can bring an address with any text in it.
    let forged: Multiaddr = quic
        .replace(0, |_| Some(Protocol::Dns4("a\n\x1b[2J".into())))
        .unwrap();
    node.connect(&[&forged]).await.unwrap_err();
    assert_logged_once(&["INFO", "address not dialed", r"/dns4/a\n\u{1b}[2J/udp"]);
    assert_eq!(
        series(&registry, "refusals_total"),
        ["{action=closed} 1", "{action=skipped} 1"]
    );
}

#[tokio::test]
async fn the_gauge_counts_every_connection_once() {
    let (who, registry) = measured(Who::new());
    let node = who.start(Layout::ALL.securing(Secure::BesideTls));
    let mut peers = Vec::new();
    for (secure, route) in [
        (Secure::Upgrade, TCP),
        (Secure::Stock, TCP),
        (Secure::Tls, TCP),
        (Secure::Stock, QUIC),
    ] {
        let (peer, address) = Who::new().serve(secure, route).await;
        node.connect(&[&address]).await.unwrap();
        peers.push(peer);
    }
    assert_eq!(
        series(&registry, "connections"),
        [
            "{protocol=classical,pinned=false} 1",
            "{protocol=hybrid,pinned=false} 1",
            "{protocol=other,pinned=false} 2",
        ]
    );
    drop(node);
    until("an empty gauge", || {
        series(&registry, "connections").is_empty().then_some(())
    })
    .await;
}

#[test]
fn a_classical_only_node_with_rules_is_warned_once() {
    logged();
    let classical = |config: libp2p_noise_hfs::Config| config.with_policy(Policy::ClassicalOnly);
    let rules = |text: &str, config: libp2p_noise_hfs::Config| {
        let config = config.with_known_peers(text.parse().unwrap());
        config.assume_noise_only()
    };
    for harmless in ["", "* any", "* deny"] {
        Who::new().with(|config| classical(rules(harmless, config)));
    }
    Who::new().with(|config| rules("* hybrid", config));
    assert_eq!(logged(), [""; 0]);
    Who::new().with(|config| classical(classical(rules("* hybrid", config))));
    assert_logged_once(&["WARN", "classical-only", "remove those rules"]);
    Who::new().with(|config| rules("* hybrid", classical(config)));
    assert_logged_once(&["WARN", "classical-only"]);
}

#[tokio::test]
async fn a_closing_is_logged_and_counted_once_with_a_stack_and_without() {
    logged();
    for layout in [
        Layout::ALL,
        Layout::NOISE_ONLY,
        Layout::NOISE_ONLY.securing(Secure::Upgrade),
    ] {
        let (who, registry) = measured(Who::new());
        let node = who.start(layout);
        let thief = Who::new();
        let (_thief, address) = thief.serve(Secure::Upgrade, TCP).await;
        node.connect(&[&address]).await.unwrap();
        assert_eq!(
            series(&registry, "connections"),
            ["{protocol=hybrid,pinned=false} 1"]
        );
        who.ruling(&thief, &Rule::Deny);
        until("a closing", || {
            node.seen(|seen| seen.open().next().is_none()).then_some(())
        })
        .await;
        assert_logged_once(&["WARN", "connection closed", "`deny`"]);
        assert_eq!(series(&registry, "refusals_total"), ["{action=closed} 1"]);
    }
}

#[tokio::test]
async fn under_report_tls_is_reported_once() {
    logged();
    let member = Who::new();
    let (_peer, address) = member.serve(Secure::Tls, TCP).await;
    let (who, registry) = measured(Who::new().ruling(&member, &Rule::Hybrid));
    let who = who.with(|config| config.with_enforcement(Enforcement::Report));
    let node = who.start(Layout::ALL.securing(Secure::BesideTls));
    assert_logged_once(&["WARN", "rules are only reported"]);
    node.connect(&[&address]).await.unwrap();
    assert_eq!(series(&registry, "refusals_total"), ["{action=reported} 1"]);
    assert_logged_once(&["WARN", "peer would be refused"]);
}

#[tokio::test]
async fn a_stream_that_outlives_its_connection_is_not_counted_and_is_voided_in_silence() {
    logged();
    let (who, registry) = measured(Who::new());
    let peer = Who::new();
    let (_peer, address) = peer.serve(Secure::Upgrade, QUIC).await;
    let (mut transport, _) = who.bare_stack().with_quic().build().unwrap();
    let (_, mut muxer) = transport.dial(address, DIAL).unwrap().await.unwrap();
    let mut stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await.unwrap();
    drop(muxer);
    assert_eq!(series(&registry, "connections"), [""; 0]);

    who.ruling(&peer, &Rule::Deny);
    let error = stream.write(b"x").await.unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
    assert_eq!(logged(), [""; 0]);
}

#[tokio::test]
async fn a_wrong_prediction_is_not_counted_as_unsupported() {
    let peer = Who::new();
    let node = Who::new().start(Layout::ALL);
    let (_upgraded, address) = peer.serve(Secure::Transport, TCP).await;
    node.connect(&[&address]).await.unwrap();

    let (peer, registry) = measured(peer.with(|config| config.with_policy(Policy::ClassicalOnly)));
    let (_rolled_back, address) = peer.serve(Secure::Transport, TCP).await;
    node.connect(&[&address]).await.unwrap();
    let both = || Some(series(&registry, "handshakes_total")).filter(|series| series.len() == 2);
    assert_eq!(
        until("two handshakes", both).await,
        [
            "{role=listener,protocol=classical,outcome=established} 1",
            "{role=listener,protocol=hybrid,outcome=closed} 1",
        ]
    );
}
