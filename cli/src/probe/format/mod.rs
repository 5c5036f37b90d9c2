//! The ways to print the findings.

mod json;
mod pins;
mod table;

use std::io;

pub use self::{json::Json, pins::Pins, table::Table};
use super::node::Node;

pub trait Format {
    /// Whether nodes must come in the order of their targets, however long that takes.
    fn keeps_order(&self) -> bool {
        false
    }

    fn node(&mut self, node: &Node) -> io::Result<()>;

    fn end(&mut self, summary: &str) -> io::Result<()>;
}
