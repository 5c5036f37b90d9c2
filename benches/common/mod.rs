//! What the three benches share. Each uses a part.
#![allow(dead_code, unused_imports)]

pub mod arm;
pub mod channel;
pub mod counts;
pub mod pipe;
pub mod primitives;

pub const BACKEND: &str = if cfg!(feature = "aws-lc-rs") {
    "aws-lc-rs"
} else {
    "pure-rust"
};
pub const MESSAGE_SIZES: [usize; 3] = [64, 1024, 64 * 1024];
