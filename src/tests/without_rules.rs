//! The channel by itself.

use super::support::{
    peers::{connect_over, new_config},
    pipe::pipe,
};
use crate::{Config, noise::HYBRID_ID};

/// A method of `Config` itself would take precedence, and this test would then not compile.
#[test]
fn no_config_can_be_given_rules_that_it_would_ignore() {
    trait Missing {
        fn with_known_peers(&self) -> &'static str {
            "missing"
        }
    }
    impl Missing for Config {}
    assert_eq!(new_config().with_known_peers(), "missing");
}

#[test]
fn every_authenticated_peer_is_admitted_and_none_is_pinned() {
    let (dialer, listener) = connect_over(pipe(), new_config(), new_config(), HYBRID_ID);
    for (_, output) in [dialer.unwrap(), listener.unwrap()] {
        assert!(!output.security().is_pinned());
    }
}

#[cfg(feature = "metrics")]
#[test]
fn open_connections_and_early_hang_ups_are_counted() {
    use futures::AsyncReadExt;

    let mut registry = prometheus_client::registry::Registry::default();
    let config = new_config().with_metrics(crate::Metrics::new(&mut registry));
    let assert_shows = |line: &str| {
        let mut page = String::new();
        prometheus_client::encoding::text::encode(&mut page, &registry).unwrap();
        assert!(
            page.contains(&format!("libp2p_noise_hfs_{line}\n")),
            "{page}"
        );
    };
    let (dialer, listener) = connect_over(pipe(), config, new_config(), HYBRID_ID);
    let (_, mut dialer) = dialer.unwrap();
    assert_shows(r#"connections{protocol="hybrid",pinned="false"} 1"#);
    assert_shows("early_hang_ups_total 0");

    drop(listener);
    assert_eq!(super::support::task::run(dialer.read(&mut [0])).unwrap(), 0);
    assert_shows("early_hang_ups_total 1");
    drop(dialer);
    assert_shows(r#"connections{protocol="hybrid",pinned="false"} 0"#);
}
