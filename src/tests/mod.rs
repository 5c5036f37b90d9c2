//! Tests that reach inside the crate. Those that use it from outside are in `tests/`.
//!
//! `.ci/steps/cross` sets `portable_tests`, for the few that it runs on other CPUs. In a checkout,
//! `_tool`, `metrics` and `swarm` are always on. `.ci/steps/channel` runs them in the packaged crate,
//! which has only the default features.

#[cfg(all(
    feature = "metrics",
    feature = "ml-dsa",
    feature = "swarm",
    not(portable_tests)
))]
mod admission;
#[cfg(all(feature = "ml-dsa", not(portable_tests)))]
mod co_signature;
#[cfg(not(portable_tests))]
mod config;
#[cfg(feature = "ml-dsa")]
mod conformance;
#[cfg(not(portable_tests))]
mod downgrade;
#[cfg(all(feature = "_tool", not(portable_tests)))]
mod file_edits;
#[cfg(not(portable_tests))]
mod identity;
#[cfg(all(feature = "_tool", not(portable_tests)))]
mod key;
#[cfg(all(feature = "_tool", not(portable_tests)))]
mod known_peers;
#[cfg(not(portable_tests))]
mod memory;
#[cfg(all(feature = "swarm", not(portable_tests)))]
mod multistream;
#[cfg(all(feature = "swarm", not(portable_tests)))]
mod negotiation;
#[cfg(not(portable_tests))]
mod noise;
#[cfg(not(portable_tests))]
mod observe;
#[cfg(not(portable_tests))]
mod rsa;
#[cfg(all(feature = "rules", not(portable_tests)))]
mod rules;
#[cfg(not(portable_tests))]
mod signature_cache;
#[cfg(all(feature = "_tool", not(portable_tests)))]
mod sources;
mod stream;
mod stream_properties;
#[cfg_attr(not(feature = "ml-dsa"), allow(unused))]
mod support;
#[cfg(not(portable_tests))]
mod unknown_fields;
#[cfg(not(portable_tests))]
mod upgrade;
#[cfg(feature = "ml-dsa")]
mod vectors;
#[cfg(all(feature = "metrics", feature = "ml-dsa", not(portable_tests)))]
mod watch;
#[cfg(all(feature = "ml-dsa", not(portable_tests)))]
mod wiping;
#[cfg(all(not(feature = "rules"), not(portable_tests)))]
mod without_rules;
