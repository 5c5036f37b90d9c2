//! Standard output and the log. Each is written by a thread of its own, so that a full disk or a
//! reader that stalls loses lines, and does not stop the swarm.

use std::{
    io::{self, Write},
    sync::OnceLock,
};

use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};

const MAX_WAITING_LINES: usize = 4096;

static STDOUT: OnceLock<NonBlocking> = OnceLock::new();

/// Dropping the result writes any lines that are still queued.
pub fn start() -> [WorkerGuard; 2] {
    let builder = || NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES);
    let (stdout, stdout_guard) = builder().finish(io::stdout());
    STDOUT.get_or_init(|| stdout);
    // Refused and closed connections appear as warnings in this log.
    let (log, log_guard) = builder().finish(io::stderr());
    tracing_subscriber::fmt().with_writer(log).init();
    [stdout_guard, log_guard]
}

pub fn print(line: String) {
    if let Some(stdout) = STDOUT.get() {
        stdout.clone().write_all((line + "\n").as_bytes()).ok();
    }
}
