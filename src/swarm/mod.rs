//! The transport, which sees whom it dials, and the behaviour, which sees every connection.

mod behaviour;
mod muxing;
mod negotiation;
mod plan;
mod transport;

pub use self::behaviour::{Behaviour, Event};
