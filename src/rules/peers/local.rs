//! Warns when a node's own rules would refuse it. Its peers probably have the same rules, and
//! otherwise only their logs would show the reason.

use std::{collections::HashMap, sync::Mutex};

use libp2p_identity::PeerId;

use super::{change::LogLine, rule::Rule};
use crate::{lock::lock, security::Fingerprint};

/// The nodes of this process that follow one set of rules.
#[derive(Default)]
pub(super) struct LocalNodes(Mutex<HashMap<PeerId, LocalNode>>);

#[derive(Default)]
struct LocalNode {
    key: Option<Fingerprint>,
    /// Its rule when it was last looked at, so that each rule gives one warning at most.
    checked: Option<Rule>,
}

impl LocalNodes {
    /// Adds the node `peer`, which co-signs with `key`, and checks its own `rule`.
    pub(super) fn add(
        &self,
        peer: PeerId,
        key: Option<Fingerprint>,
        rule: impl FnOnce() -> Rule,
    ) -> Option<LogLine> {
        let mut nodes = lock(&self.0);
        let node = nodes.entry(peer).or_default();
        if node.key != key {
            *node = LocalNode { key, checked: None };
        }
        node.check(peer, rule())
    }

    pub(super) fn check_all(&self, rule_of: impl Fn(&PeerId) -> Rule) -> Vec<LogLine> {
        let mut nodes = lock(&self.0);
        let check = |(peer, node): (&PeerId, &mut LocalNode)| node.check(*peer, rule_of(peer));
        nodes.iter_mut().filter_map(check).collect()
    }
}

impl LocalNode {
    fn check(&mut self, peer: PeerId, rule: Rule) -> Option<LogLine> {
        if self.checked.replace(rule.clone()).as_ref() == Some(&rule) {
            return None;
        }
        let finding = match &rule {
            Rule::Deny => "deny this node, perhaps because its identity has changed",
            Rule::MlDsa(pinned) if !self.key.is_some_and(|key| pinned.contains(&key)) => {
                "pin this node to a key that it does not have"
            }
            _ => return None,
        };
        let own_key = self.key.map_or("none".into(), |key| key.to_string());
        Some(LogLine::new(move || {
            tracing::warn!(
                %peer,
                %rule,
                %own_key,
                "the known peers {finding}, so every node with these rules will refuse it"
            );
        }))
    }
}
