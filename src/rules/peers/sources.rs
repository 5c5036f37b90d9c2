//! Decides which rules are in force. A valid file replaces its earlier rules, a broken one can only
//! deny more peers, and the strictest source wins. Nothing here reads a file or a clock.

use std::sync::Arc;

use libp2p_identity::PeerId;

use super::{error::KnownPeersError, file::Reading, header::Header, rule::Rule, rule_set::RuleSet};

/// The rules that one watched file contributes.
#[derive(Clone, Default)]
pub(crate) struct FileRules {
    /// The rules of its last valid version.
    pub(super) valid: Arc<RuleSet>,
    /// The peers that it also denies: below the end line of its list, or in a later version.
    pub(super) denied: Arc<RuleSet>,
    /// Whether the last valid version was an installed list.
    has_end: bool,
    /// For each network, the header of the last list that was loaded from this file.
    lists: Vec<Header>,
}

impl FileRules {
    /// The rules after the file has changed to `reading`, and the cause if it is broken.
    /// `has_settled` says that the file has stopped changing, so that it can be judged.
    #[cfg_attr(
        target_arch = "wasm32",
        allow(dead_code, reason = "no file is watched")
    )]
    pub(crate) fn after(
        &self,
        reading: &Reading,
        has_settled: bool,
    ) -> (Self, Option<KnownPeersError>) {
        match has_settled.then(|| self.check(reading)) {
            Some(Ok(())) => (self.replaced_by(reading), None),
            Some(Err(cause)) => (self.with_denials_of(reading), Some(cause)),
            None => (self.with_denials_of(reading), None),
        }
    }

    /// Fails if the file is broken, by itself or as the successor of the earlier versions.
    fn check(&self, reading: &Reading) -> Result<(), KnownPeersError> {
        let new = &reading.rules;
        if reading.faults.is_empty() && new.needs_default() {
            let is_lost = |(who, _): &(_, _)| new.own(*who).is_none();
            if let lost @ 1.. = self.valid.iter().filter(is_lost).count() {
                return Err(KnownPeersError::new(format!(
                    "it has no `*` line, and has lost {lost} of its {} rules, so it was probably \
                     overwritten or cut short. Restore it, and keep any new `deny` lines",
                    self.valid.len()
                )));
            }
        }
        reading.check()?;
        let Some(header) = &new.header else {
            return Ok(());
        };
        if let Some(last) = self.lists.iter().find(|it| it.network == header.network)
            && header != last
            && header.serial <= last.serial
        {
            return Err(KnownPeersError::new(format!(
                "it is a list with serial {}, which cannot replace the list with serial {} that \
                 this node has loaded. Install the current list with `noise-hfs accept`",
                header.serial, last.serial
            )));
        }
        // The digest does not cover the operator's own lines, or the signatures above them.
        if self.has_end && !reading.has_end && new.header == self.valid.header {
            return Err(KnownPeersError::new(
                "it has lost the end line of its list, and any `deny` lines below that. Restore \
                 it, or run `noise-hfs accept` and add those lines again",
            ));
        }
        Ok(())
    }

    pub(crate) fn replaced_by(&self, reading: &Reading) -> Self {
        let mut lists = self.lists.clone();
        if let Some(header) = &reading.rules.header {
            lists.retain(|list| list.network != header.network);
            lists.push(header.clone());
        }
        Self {
            valid: reading.rules.clone(),
            denied: reading.bans.clone(),
            has_end: reading.has_end,
            lists,
        }
    }

    fn with_denials_of(&self, reading: &Reading) -> Self {
        let mut file = self.clone();
        for peer in reading.rules.denied().chain(reading.bans.denied()) {
            if self.valid.peers.get(&peer) != Some(&Rule::Deny) {
                Arc::make_mut(&mut file.denied)
                    .peers
                    .insert(peer, Rule::Deny);
            }
        }
        file
    }
}

#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// What the program has set, or has loaded once.
    pub(crate) program: Arc<RuleSet>,
    pub(crate) files: Vec<FileRules>,
}

impl Sources {
    pub(super) fn layers(&self) -> impl Iterator<Item = &Arc<RuleSet>> {
        let files = self.files.iter();
        let layers = files.flat_map(|file| [&file.valid, &file.denied]);
        layers.chain([&self.program])
    }

    /// What the peer's own lines demand together, or for `None` those of `*`.
    pub(crate) fn own(&self, who: Option<&PeerId>) -> Option<Rule> {
        let mut lines = self.layers().filter_map(|rules| rules.own(who));
        let first = lines.next()?.clone();
        Some(lines.fold(first, |all, rule| all.and(rule)))
    }

    pub(crate) fn rule(&self, who: Option<&PeerId>) -> Rule {
        self.own(who)
            .or_else(|| self.own(None))
            .unwrap_or(Rule::Any)
    }

    /// Each rule in force, once. A merged table would double the memory that a large file takes.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Option<&PeerId>, Rule)> {
        self.layers().enumerate().flat_map(move |(index, layer)| {
            let is_first = move |who| self.layers().take(index).all(|it| it.own(who).is_none());
            let names = layer.iter().map(|(who, _)| who);
            names
                .filter(move |who| is_first(*who))
                .filter_map(|who| Some((who, self.own(who)?)))
        })
    }

    pub(super) fn peers(&self) -> impl Iterator<Item = (PeerId, Rule)> {
        self.iter().filter_map(|(who, rule)| Some((*who?, rule)))
    }

    pub(crate) fn combine(&self) -> Arc<RuleSet> {
        if self.files.is_empty() {
            return self.program.clone();
        }
        Arc::new(RuleSet {
            peers: self.peers().collect(),
            default: self.own(None),
            header: None,
        })
    }
}
