pub mod node;
pub mod process;
pub mod proxy;

use std::{error::Error, iter::successors, time::Duration};

pub const HYBRID: &str = "/noise-mlkem768-hfs/0.2.0";
pub const ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";
pub const CLASSICAL: &str = "/noise";

/// Only ends a test that hangs; no test measures speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub async fn bounded<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .expect("the test hangs")
}

/// An error with all its sources.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
