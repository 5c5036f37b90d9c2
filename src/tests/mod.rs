//! Tests that reach inside the crate. Those that use it from outside are in `tests/`.
//!
//! `.ci/cross` sets `portable_tests`, for the few that it runs on other CPUs.

#[cfg(not(portable_tests))]
mod co_signature;
#[cfg(not(portable_tests))]
mod config;
mod conformance;
#[cfg(not(portable_tests))]
mod downgrade;
#[cfg(not(portable_tests))]
mod identity;
#[cfg(not(portable_tests))]
mod key;
#[cfg(not(portable_tests))]
mod known_peers;
#[cfg(not(portable_tests))]
mod memory;
#[cfg(not(portable_tests))]
mod multistream;
#[cfg(not(portable_tests))]
mod noise;
#[cfg(not(portable_tests))]
mod observe;
#[cfg(not(portable_tests))]
mod rsa;
#[cfg(not(portable_tests))]
mod rules;
#[cfg(not(portable_tests))]
mod signature_cache;
mod stream;
mod stream_properties;
mod support;
#[cfg(not(portable_tests))]
mod unknown_fields;
#[cfg(not(portable_tests))]
mod upgrade;
mod vectors;
#[cfg(not(portable_tests))]
mod wiping;
