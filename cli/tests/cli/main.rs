//! The built binary, against real swarms and scripted peers on loopback.

mod answers;
mod keys;
mod names;
mod pace;
mod pins;
mod support;
mod targets;
mod transports;
mod usage;
