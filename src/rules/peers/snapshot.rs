//! The rules that are in force at one moment.

use std::sync::{Arc, OnceLock};

use super::{digest::RulesDigest, header::Header, rule_set::RuleCounts, sources::Sources};

#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub(crate) sources: Sources,
    /// A handshake needs neither of these, so they are computed on demand.
    counts: OnceLock<RuleCounts>,
    digest: OnceLock<RulesDigest>,
}

impl Snapshot {
    pub(crate) fn counts(&self) -> RuleCounts {
        let count = || RuleCounts::of(self.sources.peers().map(|(_, rule)| rule));
        *self.counts.get_or_init(count)
    }

    pub(crate) fn digest(&self) -> RulesDigest {
        let digest = || RulesDigest::of(self.sources.iter());
        *self.digest.get_or_init(digest)
    }

    /// The header of the signed list in force. If there are several, the one that expires first.
    pub(crate) fn header(&self) -> Option<&Header> {
        let headers = self.sources.layers().filter_map(|it| it.header.as_ref());
        headers.min_by_key(|header| header.expires)
    }

    /// Changes the sources, and clears the values that were computed from them.
    pub(super) fn edit<R>(self: &mut Arc<Self>, change: impl FnOnce(&mut Sources) -> R) -> R {
        let snapshot = Arc::make_mut(self);
        snapshot.counts.take();
        snapshot.digest.take();
        change(&mut snapshot.sources)
    }
}
