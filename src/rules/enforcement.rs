//! How strictly the rules are held.

use crate::parse::named;

/// What a node does about a peer that does not meet its [`Rule`](crate::Rule). As text, the
/// variants are `always` and `report`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Enforcement {
    /// Refuses a new connection. Ends an open one as soon as a change of the rules forbids it,
    /// whatever the peer does.
    #[default]
    Always,
    /// Only logs and counts those connections, so that a fleet can take up rules one node at a
    /// time. [`Rule::Deny`](crate::Rule::Deny) is still enforced, and so is a pinned peer's
    /// co-signature that does not verify.
    Report,
}

named!(Enforcement, Always = "always", Report = "report");
