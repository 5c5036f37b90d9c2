//! Warns a node that its own rules keep out. Its peers have the same rules, and only their logs
//! would say why they refuse it.

use std::{collections::HashMap, sync::Mutex};

use libp2p_identity::PeerId;

use super::{KnownPeers, LogLine, Rule};
use crate::{key::Fingerprint, lock::lock};

/// The nodes of this process that follow one set of rules.
#[derive(Default)]
pub(super) struct LocalNodes(Mutex<HashMap<PeerId, LocalNode>>);

#[derive(Default)]
struct LocalNode {
    key: Option<Fingerprint>,
    /// Its rule when it was last looked at, so that each rule gives one warning at most.
    checked: Option<Rule>,
}

impl KnownPeers {
    /// Says that the node `peer`, which co-signs with `key`, follows these rules.
    pub(crate) fn introduce(&self, peer: PeerId, key: Option<Fingerprint>) {
        let mut nodes = lock(&self.0.local_nodes.0);
        let node = nodes.entry(peer).or_default();
        if node.key != key {
            *node = LocalNode { key, checked: None };
        }
        let warning = node.check(self.rule(&peer));
        drop(nodes);
        warning.into_iter().for_each(LogLine::write);
    }

    pub(super) fn check_local_nodes(&self) -> Vec<LogLine> {
        let mut nodes = lock(&self.0.local_nodes.0);
        let check = |(peer, node): (&PeerId, &mut LocalNode)| node.check(self.rule(peer));
        nodes.iter_mut().filter_map(check).collect()
    }
}

impl LocalNode {
    fn check(&mut self, rule: Rule) -> Option<LogLine> {
        if self.checked.replace(rule.clone()).as_ref() == Some(&rule) {
            return None;
        }
        let Rule::MlDsa(pinned) = &rule else {
            return None;
        };
        let own_key = match self.key {
            Some(key) if pinned.contains(&key) => return None,
            Some(key) => key.to_string(),
            None => "none".into(),
        };
        Some(LogLine::new(move || {
            tracing::warn!(
                %rule,
                %own_key,
                "the known peers pin this node to a key that it does not have, so every node with \
                 these rules will refuse it"
            );
        }))
    }
}
