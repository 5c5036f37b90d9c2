//! The upgrade in real swarms, and the examples as processes, all on loopback.

mod downgrade;
mod examples;
mod gossipsub;
mod identities;
mod load;
#[cfg(feature = "metrics")]
mod metrics;
mod placements;
mod policies;
mod support;
