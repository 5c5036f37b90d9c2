//! Handshake events as Prometheus metrics.

use libp2p_core::Endpoint;
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};

use super::{Action, HandshakeEvent, Outcome, OverLimit};
use crate::{
    error::Error, noise::Protocol, rules::peers::KnownPeers, rules::peers::metrics::RuleMetrics,
    security::SecuredBy,
};

/// No label comes from a peer, so the number of series is fixed.
type Labels<const N: usize> = [(&'static str, &'static str); N];

const ESTABLISHED: &str = "established";
const DOWNGRADE_ACCEPTED: &str = "downgrade_accepted";
const DOWNGRADE_REFUSED: &str = "downgrade_refused";
const RULE_REFUSED: &str = "rule_refused";
const UNSUPPORTED: &str = "unsupported";
const CLOSED: &str = "closed";
const FAILED: &str = "failed";
const ABANDONED: &str = "abandoned";
const OUTCOMES: [&str; 8] = [
    ESTABLISHED,
    DOWNGRADE_ACCEPTED,
    DOWNGRADE_REFUSED,
    RULE_REFUSED,
    UNSUPPORTED,
    CLOSED,
    FAILED,
    ABANDONED,
];

/// Connections, handshakes and rules, for the registry that holds libp2p's own metrics. Needs the
/// feature `metrics`.
///
/// The manual's page on monitoring lists them.
///
/// Clones share their series: make one `Metrics` per registry and give it to every `Config`. The
/// rules that it shows are those that were last given to one of them.
///
/// ```
/// use libp2p::{identity::Keypair, metrics::Registry};
/// use libp2p_noise_hfs::{Config, Metrics};
///
/// let mut registry = Registry::default();
/// let metrics = Metrics::new(&mut registry);
/// let config = Config::new(&Keypair::generate_ed25519())?.with_metrics(metrics);
/// # Ok::<(), libp2p_noise_hfs::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Metrics {
    connections: Family<Labels<2>, Gauge>,
    handshakes: Family<Labels<3>, Counter>,
    durations: Family<Labels<2>, Histogram>,
    refusals: Family<Labels<1>, Counter>,
    over_pending_limit: Family<Labels<1>, Counter>,
    pub(super) early_hang_ups: Counter,
    reported_connections: Gauge,
    rules: RuleMetrics,
}

impl Metrics {
    /// Registers the metrics.
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            connections: Family::default(),
            handshakes: Family::default(),
            refusals: Family::default(),
            over_pending_limit: Family::default(),
            early_hang_ups: Counter::default(),
            reported_connections: Gauge::default(),
            rules: RuleMetrics::default(),
            // 0.5 ms to 16 s: from loopback to beyond libp2p's default timeout.
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.0005, 2.0, 16))
            }),
        };
        for role in [Endpoint::Dialer, Endpoint::Listener] {
            for protocol in [Protocol::Hybrid, Protocol::Classical] {
                metrics.histogram(role, protocol);
                for outcome in OUTCOMES {
                    metrics.counter(role, protocol, outcome);
                }
            }
        }
        metrics.gauge(None, false);
        metrics.gauge(Some(Protocol::Classical), false);
        metrics.gauge(Some(Protocol::Hybrid), false);
        metrics.gauge(Some(Protocol::Hybrid), true);
        for action in [
            Action::Skipped,
            Action::Refused,
            Action::Closed,
            Action::Reported,
        ] {
            metrics.refusals(action);
        }
        metrics.over_pending_limit(OverLimit::Refused);
        metrics.over_pending_limit(OverLimit::Dropped);

        let registry = registry.sub_registry_with_prefix("libp2p_noise_hfs");
        registry.register(
            "connections",
            "Connections that are open",
            metrics.connections.clone(),
        );
        registry.register(
            "handshakes",
            "Noise handshakes that ended, by outcome",
            metrics.handshakes.clone(),
        );
        registry.register(
            "refusals",
            "Connections that did not meet their rule, by what became of them",
            metrics.refusals.clone(),
        );
        registry.register(
            "over_pending_limit",
            "Inbound connections that were refused or dropped at the limit on pending handshakes",
            metrics.over_pending_limit.clone(),
        );
        registry.register(
            "early_hang_ups",
            "Dialed peers that hung up before they sent anything, and may have refused this node",
            metrics.early_hang_ups.clone(),
        );
        registry.register(
            "reported_connections",
            "Open connections that do not meet their rule, and are only reported",
            metrics.reported_connections.clone(),
        );
        registry.register_collector(Box::new(metrics.rules.clone()));
        registry.register_with_unit(
            "handshake_duration",
            "Duration of the Noise handshakes that succeeded",
            Unit::Seconds,
            metrics.durations.clone(),
        );
        metrics
    }

    pub(super) fn record(&self, event: &HandshakeEvent<'_>) {
        let outcome = match event.outcome() {
            Outcome::Established => ESTABLISHED,
            Outcome::Downgraded(_) => DOWNGRADE_ACCEPTED,
            Outcome::Failed(Error::Downgrade { .. }) => DOWNGRADE_REFUSED,
            Outcome::Failed(Error::Refused { .. }) => RULE_REFUSED,
            Outcome::Failed(Error::Unsupported { .. }) => UNSUPPORTED,
            Outcome::Failed(Error::Closed { .. }) => CLOSED,
            Outcome::Failed(_) => FAILED,
            Outcome::Abandoned => ABANDONED,
        };
        self.counter(event.role(), event.protocol(), outcome).inc();
        if let Outcome::Established | Outcome::Downgraded(_) = event.outcome() {
            self.histogram(event.role(), event.protocol())
                .observe(event.duration().as_secs_f64());
        }
    }

    pub(super) fn show_rules(&self, rules: &KnownPeers, enforcement: &str) {
        self.rules.show(rules, enforcement);
    }

    /// Increases the gauges of an open connection, and returns them.
    pub(super) fn increase(
        &self,
        secured_by: SecuredBy,
        is_pinned: bool,
        is_reported: bool,
    ) -> Vec<Gauge> {
        let protocol = secured_by.security().map(|security| security.protocol());
        let mut gauges = vec![self.gauge(protocol, is_pinned)];
        gauges.extend(is_reported.then(|| self.reported_connections.clone()));
        for gauge in &gauges {
            gauge.inc();
        }
        gauges
    }

    fn gauge(&self, protocol: Option<Protocol>, is_pinned: bool) -> Gauge {
        let protocol = protocol.map_or("other", Protocol::label);
        let pinned = if is_pinned { "true" } else { "false" };
        self.connections
            .get_or_create_owned(&[("protocol", protocol), ("pinned", pinned)])
    }

    pub(super) fn refusals(&self, action: Action) -> Counter {
        let action = match action {
            Action::Skipped => "skipped",
            Action::Refused => "refused",
            Action::Closed => "closed",
            Action::Reported => "reported",
        };
        self.refusals.get_or_create_owned(&[("action", action)])
    }

    pub(super) fn over_pending_limit(&self, action: OverLimit) -> Counter {
        self.over_pending_limit
            .get_or_create_owned(&[("action", action.label())])
    }

    fn counter(&self, role: Endpoint, protocol: Protocol, outcome: &'static str) -> Counter {
        let [role, protocol] = labels(role, protocol);
        self.handshakes
            .get_or_create_owned(&[role, protocol, ("outcome", outcome)])
    }

    fn histogram(&self, role: Endpoint, protocol: Protocol) -> Histogram {
        self.durations.get_or_create_owned(&labels(role, protocol))
    }
}

fn labels(role: Endpoint, protocol: Protocol) -> Labels<2> {
    let role = match role {
        Endpoint::Dialer => "dialer",
        Endpoint::Listener => "listener",
    };
    [("role", role), ("protocol", protocol.label())]
}
