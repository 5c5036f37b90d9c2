//! The built binary, against real swarms and scripted peers on loopback.

mod answers;
mod documents;
mod keys;
mod names;
mod pace;
mod pin_file;
mod pin_rules;
mod pins;
mod support;
mod targets;
mod transports;
mod usage;
