//! The same tests on libp2p 0.56.

extern crate libp2p_0_56 as libp2p;

mod echo;
#[path = "../../common/link.rs"]
mod link;
mod node;
mod scenarios;
mod sizes;

use libp2p_noise_hfs::v0_56::{Behaviour, Config};
