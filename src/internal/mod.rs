//! What the other packages of this repository share with the library. It is not part of the API, and
//! may change in any release.

#[cfg(constant_time)]
pub mod constant_time;
#[cfg(fuzzing)]
pub mod fuzzing;
mod replacements;
#[cfg(feature = "_tool")]
mod tool;

pub use self::replacements::*;
#[cfg(feature = "_tool")]
pub use self::tool::*;
