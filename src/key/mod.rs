//! A node's ML-DSA-65 key and its file.

mod ml_dsa;
mod path;
mod pem;

pub(crate) use self::ml_dsa::fingerprint_of;
pub use self::{
    ml_dsa::{MlDsaKey, has_wrong_expanded_key},
    path::describe_key_path,
};
