//! The items of libp2p-noise 0.47.

#[path = "config.rs"]
mod config;
#[path = "error.rs"]
mod error;

use libp2p_core as p2p;
use libp2p_identity as identity;
use libp2p_noise_hfs::Config as Upgrade;
pub use libp2p_noise_hfs::Output;

pub use self::{
    config::Config,
    error::{DecodeError, Error},
};
pub use crate::configure::{ConfigureError, configure};

fn edit(upgrade: Upgrade, change: impl FnOnce(Upgrade) -> Upgrade) -> Upgrade {
    change(upgrade)
}

fn invalid_key(cause: identity::DecodingError) -> Error {
    Error::InvalidKey(cause)
}
