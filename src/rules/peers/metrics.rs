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

use super::known::{KnownPeers, WeakKnownPeers};
use crate::lock::lock;

#[derive(Clone, Debug, Default)]
pub(crate) struct RulesInForce(Arc<Mutex<Shown>>);

#[derive(Debug, Default)]
struct Shown {
    rules: WeakKnownPeers,
    /// `None` for a node without rules.
    enforcement: Option<String>,
}

impl RulesInForce {
    pub(crate) fn show(&self, rules: &KnownPeers, enforcement: &str) {
        *lock(&self.0) = Shown {
            rules: rules.weak(),
            enforcement: Some(enforcement.into()),
        };
    }
}

/// A gauge, since Prometheus drops a `text/plain` page that has the type `info`.
fn encode_info(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    label: (&str, String),
) -> fmt::Result {
    encoder
        .encode_descriptor(name, help, None, Gauge)?
        .encode_family(&[label])?
        .encode_gauge(&1_i64)
}

impl Collector for RulesInForce {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let shown = lock(&self.0);
        let peers = shown.rules.upgrade().unwrap_or_default();
        let enforcement = shown.enforcement.clone();
        drop(shown);
        let snapshot = peers.snapshot();

        let help = "The digest of the rules in force";
        let digest = snapshot.digest().to_string();
        encode_info(&mut encoder, "rules_info", help, ("digest", digest))?;
        if let Some(header) = snapshot.header() {
            let help = "The digest of the signed list in force, without this node's own rules";
            let digest = header.digest.to_string();
            encode_info(&mut encoder, "list_info", help, ("digest", digest))?;
        }
        if let Some(mode) = enforcement {
            let help = "Whether the rules are always enforced, or violations are only reported";
            encode_info(&mut encoder, "enforcement_info", help, ("mode", mode))?;
        }

        let help = "Peers that have a rule of their own";
        let mut known_peers = encoder.encode_descriptor("known_peers", help, None, Gauge)?;
        let counts = snapshot.counts();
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
            "Watched files whose current content is not in force",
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
