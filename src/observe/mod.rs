//! What an operator sees: events, the log and metrics.

mod event;
mod log;
#[cfg(feature = "metrics")]
mod metrics;
mod report;
pub(crate) mod scope;

pub use self::event::{HandshakeEvent, Outcome};
#[cfg(feature = "metrics")]
pub use self::metrics::Metrics;
pub(crate) use self::{
    event::Action,
    report::{Audience, Report},
};
