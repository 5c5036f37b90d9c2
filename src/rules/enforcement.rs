//! How strictly the rules are enforced.

use crate::parse::named;

/// What a node does about a peer that does not meet its [`Rule`](crate::Rule). As text, the
/// variants are `always` and `report`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Enforcement {
    /// Refuses new connections, and closes an open one as soon as a change to the rules forbids it.
    #[default]
    Always,
    /// Admits such connections, but logs and counts them, so that a network can adopt rules one
    /// node at a time. [`Rule::Deny`](crate::Rule::Deny) is still enforced, and a pinned peer whose
    /// co-signature is invalid is still refused.
    Report,
}

named!(Enforcement, Always = "always", Report = "report");
