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

use super::{HandshakeEvent, Outcome};
use crate::{error::Error, layers, noise::Protocol};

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

/// Prometheus metrics for connections, handshakes and rules. Register them in the same registry as
/// libp2p's own metrics. Needs the feature `metrics`.
///
/// `docs/monitoring.md` lists them.
///
/// Create one `Metrics` per registry, and give a clone to every `Config`. If several of those have
/// rules, the metrics describe the rules that were set last.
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
    pub(super) early_hang_ups: Counter,
    #[cfg_attr(not(feature = "_swarm"), allow(dead_code, reason = "it may be empty"))]
    pub(crate) layers: layers::Metrics,
}

impl Metrics {
    /// Registers the metrics.
    pub fn new(registry: &mut Registry) -> Self {
        let registry = registry.sub_registry_with_prefix("libp2p_noise_hfs");
        let metrics = Self {
            connections: Family::default(),
            handshakes: Family::default(),
            early_hang_ups: Counter::default(),
            layers: layers::Metrics::new(registry),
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
        metrics.connections(None, false);
        metrics.connections(Some(Protocol::Classical), false);
        metrics.connections(Some(Protocol::Hybrid), false);
        metrics.connections(Some(Protocol::Hybrid), true);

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
            "early_hang_ups",
            "Dialed peers that hung up before they sent anything, and may have refused this node",
            metrics.early_hang_ups.clone(),
        );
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

    /// `protocol` is `None` for QUIC, TLS and the like.
    pub(super) fn connections(&self, protocol: Option<Protocol>, is_pinned: bool) -> Gauge {
        let protocol = protocol.map_or("other", Protocol::label);
        let pinned = if is_pinned { "true" } else { "false" };
        self.connections
            .get_or_create_owned(&[("protocol", protocol), ("pinned", pinned)])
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
