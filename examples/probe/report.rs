//! The findings, as a table or as JSON.

use std::io::{self, Write};

use serde::Serialize;

use crate::{
    CLASSICAL,
    attempt::{Attempt, Status},
    target::Target,
};

#[derive(Serialize)]
pub struct Node {
    address: String,
    peer_id: Option<String>,
    pub hybrid: bool,
    attempts: Vec<Attempt>,
}

impl Node {
    pub fn new(target: &Target, attempts: Vec<Attempt>) -> Self {
        let is_hybrid = |a: &Attempt| a.status == Status::Completed && a.protocol != CLASSICAL;
        Self {
            address: target.text.clone(),
            peer_id: attempts.iter().find_map(|attempt| attempt.peer_id.clone()),
            hybrid: attempts.iter().any(is_hybrid),
            attempts,
        }
    }
}

pub fn json(nodes: &[Node], out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, nodes)?;
    writeln!(out)
}

pub fn table(nodes: &[Node], out: &mut dyn Write) -> io::Result<()> {
    for node in nodes {
        let peer = node.peer_id.as_deref().unwrap_or("(peer id unknown)");
        writeln!(out, "{}  {peer}", node.address)?;
        for attempt in &node.attempts {
            let status = match attempt.status {
                Status::Completed => "completed",
                Status::Declined => "declined",
                Status::Failed => "failed",
            };
            let (id, time) = (attempt.protocol, attempt.milliseconds);
            let error = attempt.error.as_deref().unwrap_or_default();
            let row = format!("  {id:<25}  {status:<9}  {time:>8.1} ms  {error}");
            writeln!(out, "{}", row.trim_end())?;
        }
    }
    let hybrid = nodes.iter().filter(|node| node.hybrid).count();
    writeln!(out, "{hybrid} of {} nodes speak hybrid", nodes.len())
}
