//! Whether a `Config` has rules, as a type.

/// The state of a [`Config`](crate::Config) that is a security upgrade.
#[derive(Clone, Copy, Debug)]
pub enum WithoutRules {}

/// The state of a [`Config`](crate::Config) that has rules. It is no upgrade: go on with `stack` or
/// `bare_stack`.
#[derive(Clone, Copy, Debug)]
pub enum WithRules {}

/// Only [`WithoutRules`] has this. It is a trait so that the compiler can give the remedy.
#[diagnostic::on_unimplemented(
    message = "a `Config` with rules is no upgrade, since QUIC or TLS would get round its rules",
    label = "build the node with `.stack()` or `.bare_stack()`",
    note = "only a node with no other security protocol may call `.assume_noise_only()`"
)]
pub trait IsUpgrade: Send + 'static {}

impl IsUpgrade for WithoutRules {}
