//! Tests that reach inside the crate. Those that use it from outside are in `tests/`.
//!
//! `.ci/cross` sets `portable_tests`, for the few that it runs on other CPUs.

#[cfg(not(portable_tests))]
mod config;
mod conformance;
#[cfg(not(portable_tests))]
mod downgrade;
#[cfg(not(portable_tests))]
mod identity;
#[cfg(not(portable_tests))]
mod memory;
#[cfg(not(portable_tests))]
mod noise;
#[cfg(not(portable_tests))]
mod observe;
mod stream;
mod stream_properties;
mod support;
#[cfg(not(portable_tests))]
mod upgrade;
mod vectors;
#[cfg(not(portable_tests))]
mod wiping;
