//! Which watched files are stale.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{change::LogLine, log};

/// A file that has not been read for this long is stale.
pub(super) const MAX_UNREAD_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Health {
    files: Vec<FileHealth>,
    /// How often a file has become stale.
    failures: u64,
}

struct FileHealth {
    path: Arc<Path>,
    read_at: Instant,
    /// Why the file is stale, as it was logged.
    trouble: Option<String>,
}

impl FileHealth {
    fn is_overdue(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.read_at) >= MAX_UNREAD_TIME
    }
}

impl Health {
    pub(super) fn add_file(&mut self, path: Arc<Path>) {
        self.files.push(FileHealth {
            path,
            read_at: Instant::now(),
            trouble: None,
        });
    }

    /// Records a read that has ended. Returns a warning if the file has a new `trouble`.
    pub(super) fn note_read(&mut self, index: usize, trouble: Option<String>) -> Option<LogLine> {
        self.files[index].read_at = Instant::now();
        self.set_trouble(index, trouble)
    }

    /// How many files are stale at the time `now`, and how often one has become so.
    #[cfg(any(test, feature = "metrics"))]
    pub(super) fn staleness(&self, now: Instant) -> (usize, u64) {
        let is_stale = |file: &&FileHealth| file.trouble.is_some() || file.is_overdue(now);
        (self.files.iter().filter(is_stale).count(), self.failures)
    }

    /// The warnings for the files whose reads have begun to hang.
    pub(super) fn find_overdue_files(&mut self, now: Instant) -> Vec<LogLine> {
        let cause = "it has not been read for 5 seconds: check its file system";
        let mut lines = Vec::new();
        for index in 0..self.files.len() {
            if self.files[index].is_overdue(now) {
                lines.extend(self.set_trouble(index, Some(cause.into())));
            }
        }
        lines
    }

    fn set_trouble(&mut self, index: usize, trouble: Option<String>) -> Option<LogLine> {
        let file = &mut self.files[index];
        let old = std::mem::replace(&mut file.trouble, trouble.clone());
        let cause = trouble.filter(|cause| Some(cause) != old.as_ref())?;
        self.failures += 1;
        let path = file.path.clone();
        Some(LogLine::new(move || log::stale(&path, &cause)))
    }
}
