//! What the bench `counted` hands to `paired`.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Counts {
    pub arms: Vec<ArmCounts>,
    pub round_trips: Vec<RoundTrips>,
}

#[derive(Serialize, Deserialize)]
pub struct ArmCounts {
    pub arm: String,
    /// Both directions of a handshake, with the length prefixes.
    pub wire_bytes: usize,
    /// Both sides of a handshake.
    pub allocations: u64,
    /// A number of connections, and the Rust heap of each idle end after 1 MiB each way.
    pub idle_bytes: Vec<(usize, usize)>,
}

/// How often a dialer waits for the listener, from its first byte until it has authenticated it.
/// `None` if the two cannot connect.
#[derive(Serialize, Deserialize)]
pub struct RoundTrips {
    pub policy: String,
    pub to_hybrid_listener: Option<usize>,
    pub to_classical_listener: Option<usize>,
}
