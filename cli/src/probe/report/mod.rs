//! Prints nodes as they are found, under a progress bar.

mod json;
mod table;
mod tally;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
};

use indicatif::{ProgressBar, ProgressStyle};

pub use self::{
    json::Json,
    table::Table,
    tally::{Goal, Tally},
};
use super::node::Node;

/// A way to present the nodes of a scan.
pub trait Format {
    /// Whether nodes must come in the order of their targets, however long that takes.
    fn keeps_order(&self) -> bool {
        false
    }

    fn node(&mut self, node: &Node) -> io::Result<()>;

    fn end(&mut self, tally: &Tally, summary: &str) -> io::Result<()>;
}

pub struct Report<'a> {
    format: &'a mut dyn Format,
    /// Draws on standard error, and only if that is a terminal.
    bar: ProgressBar,
    tally: Tally,
    /// The indexes of the targets that may still give a node.
    unfinished: BTreeSet<usize>,
    /// Nodes wait here for earlier targets, so that a quick run prints in the order given.
    waiting: BTreeMap<usize, Vec<Node>>,
}

impl<'a> Report<'a> {
    pub fn new(format: &'a mut dyn Format, targets: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len} targets, {elapsed}");
        let style = style.expect("the template is valid");
        Self {
            format,
            bar: ProgressBar::new(targets as u64).with_style(style),
            tally: Tally::default(),
            unfinished: (0..targets).collect(),
            waiting: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, target: usize, node: Node) {
        self.tally.count(&node);
        self.waiting.entry(target).or_default().push(node);
    }

    pub fn finish_target(&mut self, target: usize) -> io::Result<()> {
        self.unfinished.remove(&target);
        self.bar.inc(1);
        self.print_before(self.unfinished.first().copied().unwrap_or(usize::MAX))
    }

    /// Prints the nodes that wait for a slow target, unless the format needs them in order.
    pub fn tick(&mut self) -> io::Result<()> {
        self.bar.tick();
        if self.format.keeps_order() {
            return Ok(());
        }
        self.print_before(usize::MAX)
    }

    pub fn end(mut self, goal: Goal) -> io::Result<Tally> {
        self.bar.finish_and_clear();
        self.print_before(usize::MAX)?;
        let mut lines = self.tally.summary(goal);
        if !self.unfinished.is_empty() {
            let count = self.unfinished.len();
            lines.insert(0, format!("interrupted, with {count} unfinished"));
        }
        self.format.end(&self.tally, &lines.join("\n"))?;
        Ok(self.tally)
    }

    fn print_before(&mut self, target: usize) -> io::Result<()> {
        while let Some(first) = self.waiting.first_entry()
            && *first.key() < target
        {
            let mut nodes = first.remove();
            nodes.sort_by_cached_key(Node::name);
            let print = || nodes.iter().try_for_each(|node| self.format.node(node));
            self.bar.suspend(print)?;
        }
        Ok(())
    }
}
