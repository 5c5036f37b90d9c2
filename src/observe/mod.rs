//! What an operator sees: events, the log and metrics. Nothing here decides anything.

mod connection_count;
mod event;
mod hang_up;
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
    connection_count::ConnectionCount, hang_up::HangUpWatch, observers::Observers, report::Report,
    throttle::Throttle,
};
