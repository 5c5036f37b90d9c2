//! The `node` example under load, and in outages. `.ci/steps/load` runs this, one test at a time and on
//! a release build. It checks memory and counts, and only prints times.

mod availability;
#[path = "../../common/link.rs"]
mod link;
mod loads;
mod memory;
mod outages;
#[allow(dead_code, unused_imports)]
#[path = "../swarms/support/mod.rs"]
mod support;
mod target;

/// Time for the node to take in what it was sent.
const SETTLE: std::time::Duration = std::time::Duration::from_secs(2);
