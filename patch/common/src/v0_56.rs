//! The items of libp2p-noise 0.46.

#[path = "config.rs"]
mod config;
#[path = "error.rs"]
mod error;

use libp2p_core_0_43 as p2p;
use libp2p_identity_0_2 as identity;
pub use libp2p_noise_hfs::Output;
use libp2p_noise_hfs::{Config as Settings, v0_56::Config as Upgrade};

pub use self::{
    config::Config,
    error::{DecodeError, Error},
};
pub use crate::configure::{ConfigureError, configure};

fn edit(upgrade: Upgrade, change: impl FnOnce(Settings) -> Settings) -> Upgrade {
    upgrade.map(change)
}

/// Returns `Error::Noise`, because the cause is libp2p 0.57's `DecodingError` and 0.56's has no
/// public constructor.
fn invalid_key(cause: libp2p_identity::DecodingError) -> Error {
    Error::Noise(cause.into())
}
