//! A hybrid post-quantum security upgrade for libp2p.
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

mod config;
mod crypto;
mod downgrade;
mod error;
mod frame;
#[cfg(fuzzing)]
pub mod fuzzing;
mod identity;
#[cfg(feature = "metrics")]
mod metrics;
mod noise;
mod observe;
mod payload;
mod policy;
mod protocol;
mod stream;
#[cfg(test)]
mod tests;
mod upgrade;

#[cfg(feature = "metrics")]
pub use self::metrics::Metrics;
pub use self::{
    config::Config,
    downgrade::DowngradeCheck,
    error::Error,
    observe::{HandshakeEvent, Outcome},
    policy::Policy,
    protocol::Protocol,
    stream::Output,
};
