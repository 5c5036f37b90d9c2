#[path = "../../../common/cargo.rs"]
mod cargo;
#[path = "../../../../examples/common/causes.rs"]
mod causes;
#[cfg(unix)]
pub mod console;
pub mod fleet;
pub mod memory;
pub mod node;
#[path = "../../../common/ports.rs"]
pub mod ports;
pub mod process;
pub mod proxy;
#[path = "../../../common/stripped.rs"]
pub mod stripped;
pub mod watched;

use std::time::Duration;

pub use self::causes::causes;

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
