//! The rules in force as Prometheus metrics, which are read at each scrape.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, NoLabelSet},
    metrics::MetricType::{Counter, Gauge},
};

use crate::{
    lock::lock,
    peers::{KnownPeers, WeakKnownPeers},
};

#[derive(Clone, Debug, Default)]
pub(super) struct RuleMetrics(Arc<Mutex<WeakKnownPeers>>);

impl RuleMetrics {
    pub(super) fn show(&self, rules: &KnownPeers) {
        *lock(&self.0) = rules.downgrade();
    }
}

impl Collector for RuleMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let peers = lock(&self.0).upgrade().unwrap_or_default();
        let snapshot = peers.snapshot();

        // A gauge, since Prometheus drops a `text/plain` page that has the type `info`.
        encoder
            .encode_descriptor(
                "rules_info",
                "The digest of the rules in force",
                None,
                Gauge,
            )?
            .encode_family(&[("digest", snapshot.digest().to_string())])?
            .encode_gauge(&1_i64)?;

        let help = "Peers that have a rule of their own";
        let mut known_peers = encoder.encode_descriptor("known_peers", help, None, Gauge)?;
        let counts = snapshot.rules().counts();
        for (rule, count) in [
            ("pinned", counts.pinned),
            ("hybrid", counts.hybrid),
            ("any", counts.any),
            ("denied", counts.denied),
        ] {
            known_peers
                .encode_family(&[("rule", rule)])?
                .encode_gauge(&(count as i64))?;
        }

        #[cfg(not(target_arch = "wasm32"))]
        let (stale_files, failures) = peers.staleness(std::time::Instant::now());
        #[cfg(target_arch = "wasm32")]
        let (stale_files, failures) = (0_usize, 0_u64);
        let help = "Times that a watched file became stale";
        encoder
            .encode_descriptor("reload_failures", help, None, Counter)?
            .encode_counter::<NoLabelSet, _, u64>(&failures, None)?;

        let mut gauge = |name, help, value: u64| {
            let value = i64::try_from(value).unwrap_or(i64::MAX);
            encoder
                .encode_descriptor(name, help, None, Gauge)?
                .encode_gauge(&value)
        };
        gauge(
            "stale_files",
            "Watched files whose rules are in doubt",
            stale_files as u64,
        )?;
        if let Some(header) = snapshot.header() {
            gauge(
                "list_serial",
                "The serial of the signed list in force",
                header.serial,
            )?;
            let expiry = header.expires.unix_seconds;
            gauge(
                "list_expiry_timestamp_seconds",
                "When that list expires",
                expiry,
            )?;
        }
        Ok(())
    }
}
