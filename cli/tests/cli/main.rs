//! The built binary, against real swarms and scripted peers on loopback.

mod accept;
mod add_default;
mod answers;
mod check;
mod documents;
mod identity;
mod keys;
mod names;
mod own_bans;
mod pace;
mod pin_file;
mod pin_rules;
mod pins;
#[cfg(unix)]
mod replacing;
mod revoke;
mod sign;
mod support;
mod targets;
mod transports;
mod usage;
