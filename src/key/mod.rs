//! A node's ML-DSA-65 key, its file and its name.

mod fingerprint;
#[cfg(feature = "ml-dsa")]
mod list_signature;
#[cfg(feature = "ml-dsa")]
mod ml_dsa;
#[cfg(feature = "ml-dsa")]
mod path;
#[cfg(feature = "ml-dsa")]
mod pem;

pub use self::fingerprint::Fingerprint;
#[cfg(feature = "ml-dsa")]
pub(crate) use self::ml_dsa::fingerprint_of;
#[cfg(feature = "ml-dsa")]
pub use self::{
    list_signature::ListSignature,
    ml_dsa::{MlDsaKey, has_wrong_expanded_key},
    path::describe_key_path,
};
