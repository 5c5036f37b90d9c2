//! The commands of `noise-hfs`.
