//! The rules in force as Prometheus metrics, which are read at each scrape.

use std::{
    fmt,
    sync::{Arc, Mutex, atomic::Ordering},
};

use prometheus_client::{
    collector::Collector,
    encoding::DescriptorEncoder,
    metrics::MetricType::{Counter, Gauge, Info},
};

use crate::{
    lock::lock,
    peers::{KnownPeers, WeakKnownPeers, known_peers::counts},
};

#[derive(Clone, Debug, Default)]
pub(super) struct RuleMetrics(Arc<Mutex<WeakKnownPeers>>);

impl RuleMetrics {
    pub(super) fn show(&self, rules: &KnownPeers) {
        *lock(&self.0) = rules.downgrade();
    }

    fn rules(&self) -> KnownPeers {
        let rules = lock(&self.0);
        rules.upgrade().unwrap_or_default()
    }
}

impl Collector for RuleMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let rules = self.rules();

        let help = "The digest of the rules in force";
        encoder
            .encode_descriptor("rules", help, None, Info)?
            .encode_info(&[("digest", rules.digest().to_string())])?;

        let help = "Peers that have a rule of their own";
        let mut known_peers = encoder.encode_descriptor("known_peers", help, None, Gauge)?;
        let counts = counts(&rules);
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

        let failures = rules.reload_failures();
        let help = "Watched files that do not load, whose old rules stay in force";
        encoder
            .encode_descriptor("stale_files", help, None, Gauge)?
            .encode_gauge(&(failures.stale_files.load(Ordering::Relaxed) as i64))?;

        let help = "Times that a watched file did not load";
        encoder
            .encode_descriptor("reload_failures", help, None, Counter)?
            .encode_counter::<prometheus_client::encoding::NoLabelSet, _, u64>(
                &failures.total.load(Ordering::Relaxed),
                None,
            )
    }
}
