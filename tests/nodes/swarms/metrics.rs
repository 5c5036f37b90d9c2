//! What an operator's Prometheus would scrape.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future::try_join, io::Cursor};
use libp2p::{
    core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
    identity::Keypair,
    metrics::Registry,
};
use libp2p_noise_hfs::{Config, DowngradeCheck, Metrics, MlDsaKey, Policy};
use tokio::{io::duplex, time::timeout};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::support::{
    CLASSICAL, HYBRID, memory,
    node::{LOOPBACK, Node, assert_connects, connect, dial, listen},
    proxy::{Tampering, proxy},
};

fn scrape(registry: &Registry) -> Vec<String> {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, registry).unwrap();
    text.lines().map(String::from).collect()
}

/// The labels and values of a metric's series that are not zero.
fn nonzero(registry: &Registry, metric: &str) -> Vec<String> {
    let prefix = format!("libp2p_noise_hfs_{metric}");
    let series = scrape(registry)
        .into_iter()
        .filter(|line| !line.ends_with(" 0"));
    let mut series: Vec<_> = series
        .filter_map(|l| Some(l.strip_prefix(&prefix)?.replace('"', "")))
        .collect();
    series.sort();
    series
}

#[tokio::test]
async fn metrics_show_each_outcome_and_never_gain_a_series() {
    let mut registry = Registry::default();
    let metrics = Metrics::new(&mut registry);
    let series_at_start = scrape(&registry).len();
    let measured =
        |edit: fn(Config) -> Config| Node::new(|c| edit(c.with_metrics(metrics.clone())));
    let stock = || Node::stock(Keypair::generate_ed25519());
    let warn = |config: Config| config.with_downgrade_check(DowngradeCheck::Warn);

    assert_connects(&mut measured(|c| c), &mut stock()).await;
    assert_connects(&mut measured(|c| c), &mut measured(|c| c)).await;
    for mut dialer in [measured(|c| c), measured(warn)] {
        let mut listener = Node::new(warn);
        let address = proxy(
            &listen(&mut listener.swarm, LOOPBACK).await,
            Tampering::ForgeNa,
        )
        .await;
        drop(dial(&mut dialer, &mut listener, address).await);
    }
    drop(
        connect(
            &mut measured(|c| c.with_policy(Policy::RequireHybrid)),
            &mut stock(),
        )
        .await,
    );

    let config = Config::new(&Keypair::generate_ed25519())
        .unwrap()
        .with_metrics(metrics);
    for received in [vec![], vec![0, 0]] {
        let upgrade = config
            .clone()
            .upgrade_inbound(Cursor::new(received), HYBRID);
        upgrade.now_or_never().unwrap().unwrap_err();
    }
    let (socket, _silent_peer) = duplex(4096);
    let stalled = config.upgrade_outbound(socket.compat(), HYBRID);
    timeout(Duration::from_millis(1), stalled)
        .await
        .unwrap_err();

    assert_eq!(
        nonzero(&registry, "handshakes_total"),
        [
            "{role=dialer,protocol=classical,outcome=downgrade_accepted} 1",
            "{role=dialer,protocol=classical,outcome=downgrade_refused} 1",
            "{role=dialer,protocol=classical,outcome=established} 1",
            "{role=dialer,protocol=hybrid,outcome=abandoned} 1",
            "{role=dialer,protocol=hybrid,outcome=established} 1",
            "{role=dialer,protocol=hybrid,outcome=unsupported} 1",
            "{role=listener,protocol=hybrid,outcome=closed} 1",
            "{role=listener,protocol=hybrid,outcome=established} 1",
            "{role=listener,protocol=hybrid,outcome=failed} 1",
        ],
    );
    assert_eq!(
        nonzero(&registry, "handshake_duration_seconds_count"),
        [
            "{role=dialer,protocol=classical} 2",
            "{role=dialer,protocol=hybrid} 1",
            "{role=listener,protocol=hybrid} 1",
        ],
    );
    assert_eq!(scrape(&registry).len(), series_at_start);
}

#[tokio::test]
async fn the_gauge_follows_the_open_connections_and_tells_pinned_ones_apart() {
    let mut registry = Registry::default();
    let member = Keypair::generate_ed25519();
    let key = MlDsaKey::generate().unwrap();
    let rules = format!("{} {}", member.public().to_peer_id(), key.fingerprint());
    let node = memory::new_config()
        .with_known_peers(rules.parse().unwrap())
        .assume_noise_only();
    let node = node.with_metrics(Metrics::new(&mut registry));
    let connect = async |peer: Config, id| {
        let (a, b) = duplex(1 << 16);
        let peer = peer
            .with_policy(Policy::AcceptHybrid)
            .with_ml_dsa_key(key.clone());
        try_join(
            peer.upgrade_outbound(a.compat(), id),
            node.clone().upgrade_inbound(b.compat(), id),
        )
        .await
    };
    let member = || Config::new(&member).unwrap();
    let pinned = connect(member(), HYBRID).await.unwrap();
    let mut others = Vec::new();
    for id in [HYBRID, HYBRID, CLASSICAL] {
        others.push(connect(memory::new_config(), id).await.unwrap());
    }
    connect(member(), CLASSICAL).await.unwrap_err();

    let pinned_series = "{protocol=hybrid,pinned=true} 1";
    assert_eq!(
        nonzero(&registry, "connections"),
        [
            "{protocol=classical,pinned=false} 1",
            "{protocol=hybrid,pinned=false} 2",
            pinned_series
        ],
    );
    let refusal = "{role=listener,protocol=classical,outcome=rule_refused} 1".into();
    assert!(nonzero(&registry, "handshakes_total").contains(&refusal));
    drop(others);
    assert_eq!(nonzero(&registry, "connections"), [pinned_series]);
    drop(pinned);
    assert_eq!(nonzero(&registry, "connections"), [""; 0]);
}

#[tokio::test]
async fn the_transport_counts_a_negotiation_without_a_common_protocol_at_both_ends() {
    let mut registry = Registry::default();
    let metrics = Metrics::new(&mut registry);
    let [mut dialer, listener] = [Policy::ClassicalOnly, Policy::RequireHybrid].map(|policy| {
        memory::transport(
            &memory::new_config()
                .with_policy(policy)
                .with_metrics(metrics.clone()),
        )
    });
    let (address, mut ends) = memory::serve(listener).await;
    memory::dial(&mut dialer, address).await.unwrap_err();
    assert_eq!(
        ends.next().await,
        Some(Err("the peer does not speak the hybrid protocol".into()))
    );
    assert_eq!(
        nonzero(&registry, "handshakes_total"),
        [
            "{role=dialer,protocol=classical,outcome=unsupported} 1",
            "{role=listener,protocol=hybrid,outcome=unsupported} 1",
        ],
    );
}
