//! Tests that reach inside the crate. Those that use it from outside are in `tests/`.

mod config;
mod conformance;
mod downgrade;
mod identity;
mod memory;
mod noise;
mod observe;
mod stream;
mod stream_properties;
mod support;
mod upgrade;
mod vectors;
mod wiping;
