//! What an operator sees: events, the log and metrics. Nothing here decides anything.

mod event;
mod log;
#[cfg(feature = "metrics")]
mod metrics;
mod observers;
mod report;
mod throttle;

pub use self::event::{HandshakeEvent, Outcome};
#[cfg(feature = "metrics")]
pub use self::metrics::Metrics;
pub(crate) use self::{
    event::{Action, OverLimit},
    log::log_connection,
    observers::{Counted, Observers},
    report::Report,
    throttle::Throttle,
};
