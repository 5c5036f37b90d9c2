//! The type parameter of `Config`, which says whether it can be used as a security upgrade.

/// The default type parameter of [`Config`](crate::Config). Such a `Config` is a security upgrade.
#[derive(Clone, Copy, Debug)]
pub enum WithoutRules {}

/// Marks the type parameters with which a [`Config`](crate::Config) is a security upgrade. That is
/// only [`WithoutRules`]. The trait exists so that the compiler can explain the mistake.
#[diagnostic::on_unimplemented(
    message = "a `Config` with rules is not a security upgrade, because QUIC or TLS would bypass its rules",
    label = "build the node with `.stack()` or `.bare_stack()`",
    note = "a node that has no other security protocol can call `.assume_noise_only()` instead"
)]
pub trait IsUpgrade: Send + 'static {}

impl IsUpgrade for WithoutRules {}
