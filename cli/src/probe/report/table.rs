//! The findings, for people.

use std::io::{self, Write};

use super::Format;
use crate::probe::{
    attempt::Attempt,
    node::{Node, Source, Verdict},
};

pub struct Table;

impl Format for Table {
    fn node(&mut self, node: &Node) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let name = node.name();
        if let Some(reason) = node.skipped() {
            return writeln!(out, "{name}  skipped: {reason}");
        }
        match (node.peer(), node.fingerprint()) {
            (Some(peer), Some(fingerprint)) => writeln!(out, "{name}  {peer}  {fingerprint}")?,
            (Some(peer), None) => writeln!(out, "{name}  {peer}")?,
            (None, _) => writeln!(out, "{name}  (peer id unknown)")?,
        }
        for attempt in &node.attempts {
            let (id, status, time) = (attempt.id.text(), attempt.status, attempt.milliseconds);
            let note = note(attempt);
            let row = format!("  {id:<25}  {status:<9}  {time:>8.1} ms  {note}");
            writeln!(out, "{}", row.trim_end())?;
        }
        if let Some(conflict) = &node.conflict {
            writeln!(out, "  {conflict}")?;
        }
        let Some(Verdict {
            rule,
            source,
            refusal,
        }) = &node.verdict
        else {
            return Ok(());
        };
        let judged = refusal
            .clone()
            .unwrap_or_else(|| format!("accepted by its rule `{rule}`"));
        match source {
            Source::OwnLine => writeln!(out, "  {judged}"),
            Source::EveryoneElse => {
                writeln!(out, "  {judged} (from `*`: it has no rule of its own)")
            }
            Source::Nowhere => writeln!(out, "  accepted: it has no rule"),
        }
    }

    fn end(&mut self, summary: &str) -> io::Result<()> {
        writeln!(io::stdout(), "{summary}")
    }
}

fn note(attempt: &Attempt) -> String {
    match (&attempt.error, &attempt.key_exchange) {
        (Some(error), _) => error.clone(),
        (None, Some(group)) if attempt.is_post_quantum() == Some(true) => {
            format!("{group}, post-quantum")
        }
        (None, Some(group)) => format!("{group}, classical"),
        (None, None) => String::new(),
    }
}
