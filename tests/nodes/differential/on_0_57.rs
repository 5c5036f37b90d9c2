//! The same honest load on libp2p's own transports and on a stack, which must do at least as well.
//!
//! The tests in `sizes::full` need a release build, and `.ci/steps/load` runs them.

mod echo;
#[path = "../../common/link.rs"]
mod link;
mod node;
mod scenarios;
mod sizes;

use libp2p_noise_hfs::{Behaviour, Config};
