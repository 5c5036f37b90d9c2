//! Decides which rules are in force. A file in doubt only tightens them, and the strictest source
//! wins. Nothing here reads a file or a clock.

use std::sync::Arc;

use libp2p_identity::PeerId;

use super::{KnownPeersError, Rule, file::Reading, rules::Rules};

/// What one watched file gives.
#[derive(Clone, Default)]
pub(crate) struct FileRules {
    /// As it was last read with no doubt.
    pub(super) read: Arc<Rules>,
    /// The peers that it denies besides: below the end of its list, or while it was in doubt.
    denied: Arc<Rules>,
    /// Whether it is an installed list, or was one before it was cut.
    is_installed: bool,
    /// What it has lost since it was last whole.
    left_out: Arc<Rules>,
    /// The part of `left_out` that stays in force, which changes with the other sources.
    pub(crate) kept: Arc<Rules>,
}

impl FileRules {
    /// What the file gives once it reads as `reading`, and why that does not count in full, if it
    /// is broken. `has_settled` says that it has stopped changing.
    pub(crate) fn after(
        &self,
        reading: &Reading,
        has_settled: bool,
    ) -> (Self, Option<KnownPeersError>) {
        let fault = has_settled.then(|| reading.check().err()).flatten();
        if !has_settled || fault.is_some() {
            let lines = reading.rules.iter().chain(reading.bans.iter());
            let is_new_denial = |&(who, rule): &(Option<&PeerId>, &Rule)| {
                who.is_some() && *rule == Rule::Deny && self.read.own(who) != Some(rule)
            };
            let denied = self.denied.iter().chain(lines.filter(is_new_denial));
            let denied = Arc::new(denied.collect());
            return (
                Self {
                    denied,
                    ..self.clone()
                },
                fault,
            );
        }

        let new = &reading.rules;
        // The digest cannot show a cut among the signatures, above the operator's own lines.
        let has_lost_end = self.is_installed && !reading.has_end && new.header == self.read.header;
        let mut file = Self {
            read: new.clone(),
            denied: reading.bans.clone(),
            is_installed: reading.has_end || has_lost_end,
            ..Self::default()
        };
        let is_whole = (new.header.is_some() || new.default.is_some()) && !has_lost_end;
        if !is_whole {
            let is_left_out = |&(who, old): &(Option<&PeerId>, &Rule)| match new.own(who) {
                None => true,
                // The line was there before, under a stricter one that is gone now.
                Some(rule) => rule != old && self.had_as_a_weaker_line(who, rule),
            };
            let old = [&self.read, &self.denied, &self.left_out];
            let old_lines = old.into_iter().flat_map(|rules| rules.iter());
            file.left_out = Arc::new(old_lines.filter(is_left_out).collect());
        }
        (file, None)
    }

    fn had_as_a_weaker_line(&self, who: Option<&PeerId>, rule: &Rule) -> bool {
        self.read.own(who) == Some(rule) || who.is_some_and(|it| self.read.overridden.contains(it))
    }

    /// For a file in doubt, which can only add to what it denies.
    pub(super) fn denies_more_than(&self, old: &Self) -> bool {
        self.denied.len() > old.denied.len()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Sources {
    /// What the program has set, or has loaded once.
    pub(crate) program: Arc<Rules>,
    pub(crate) files: Vec<FileRules>,
}

impl Sources {
    pub(super) fn layers(&self) -> impl Iterator<Item = &Arc<Rules>> {
        let files = self.files.iter();
        let layers = files.flat_map(|file| [&file.read, &file.denied, &file.kept]);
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

    pub(crate) fn combine(&self) -> Arc<Rules> {
        match self
            .layers()
            .filter(|rules| !rules.is_empty())
            .collect::<Vec<_>>()[..]
        {
            [only] => only.clone(),
            ref all => Arc::new(all.iter().flat_map(|rules| rules.iter()).collect()),
        }
    }

    /// After any change: keeps each line that a file has left out if its loss would loosen the rules.
    pub(crate) fn keep_what_would_loosen(&mut self) {
        for file in &mut self.files {
            file.kept = Arc::default();
        }
        // A file that has lost its `*` may be cut short, and so have lost its members too.
        let others = self.clone();
        for file in &mut self.files {
            if file
                .left_out
                .default
                .as_ref()
                .is_some_and(|old| others.needs(None, old))
            {
                file.kept = file.left_out.clone();
            }
        }
        let others = self.clone();
        for file in self.files.iter_mut().filter(|file| file.kept.is_empty()) {
            let needed = file
                .left_out
                .iter()
                .filter(|&(who, old)| others.needs(who, old));
            file.kept = Arc::new(needed.collect());
        }
    }

    /// Whether these rules let in anything that they would refuse with one more line.
    fn needs(&self, who: Option<&PeerId>, line: &Rule) -> bool {
        self.rule(who).admits_more_than(line)
    }
}
