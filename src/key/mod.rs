//! A node's ML-DSA-65 key and its file.

mod ml_dsa;
#[cfg_attr(not(feature = "_tool"), allow(unreachable_pub))]
mod path;
mod pem;

pub use self::ml_dsa::MlDsaKey;
pub(crate) use self::ml_dsa::fingerprint_of;
#[cfg(feature = "_tool")]
pub use self::{ml_dsa::has_wrong_expanded_key, path::describe_key_path};
