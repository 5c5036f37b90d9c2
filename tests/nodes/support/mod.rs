#[path = "../../../examples/common/causes.rs"]
mod causes;
mod names;
mod node;
#[path = "../../common/ports.rs"]
mod ports;
mod stacks;
mod stall;
#[path = "../../common/stripped.rs"]
mod stripped;
pub mod transfer;

use std::time::Duration;

pub use self::{causes::causes, names::*, node::*, ports::with_free_port, stacks::*, stall::Stall};

/// Only ends a test that hangs; no test measures speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// How far TCP is behind QUIC.
pub const LAG: Duration = Duration::from_millis(150);

pub const TCP: &str = "/ip4/127.0.0.1/tcp/0";
pub const QUIC: &str = "/ip4/127.0.0.1/udp/0/quic-v1";
pub const WEBSOCKET: &str = "/ip4/127.0.0.1/tcp/0/ws";
/// Through a new relay, which lives as long as the node.
pub const RELAY: &str = "relay";

/// Waits until `probe` finds `what`.
pub async fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let found = tokio::time::timeout(PATIENCE, async {
        loop {
            match probe() {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(3)).await,
            }
        }
    });
    found.await.unwrap_or_else(|_| panic!("never seen: {what}"))
}
