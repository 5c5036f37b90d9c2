//! Watched files that a test polls by hand, with no thread and no clock.

use std::{fs, path::PathBuf, time::Instant};

use tempfile::TempDir;

use crate::{
    KnownPeers, KnownPeersError,
    rules::peers::watch::{self, Watcher},
};

/// How many polls find a file the same before it has settled.
pub(crate) const POLLS: usize = 4;

pub(crate) struct Watched {
    folder: TempDir,
    watchers: Vec<Watcher>,
    /// The time stands still here, so that no file is overdue on a busy machine.
    started: Instant,
    pub(crate) peers: KnownPeers,
}

impl Watched {
    /// The files are named `0`, `1` and so on.
    pub(crate) fn new(texts: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut paths = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            paths.push(folder.path().join(index.to_string()));
            fs::write(&paths[index], text).unwrap();
        }
        let (peers, watchers) = watch::open(&paths).unwrap();
        Self {
            folder,
            watchers,
            started: Instant::now(),
            peers,
        }
    }

    /// Loads the files as a new process would. On an error, nothing changes.
    pub(crate) fn restart(&mut self) -> Result<(), KnownPeersError> {
        let paths = (0..self.watchers.len()).map(|index| self.path(&index.to_string()));
        (self.peers, self.watchers) = watch::open(paths)?;
        Ok(())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn rename_into_place(&self, name: &str, text: &str) {
        self.write("new", text);
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// Returns the rules that are in force afterwards.
    pub(crate) fn poll(&mut self, times: usize) -> String {
        for _ in 0..times {
            for watcher in &mut self.watchers {
                watcher.read();
                drop(watcher.apply(&self.peers));
            }
        }
        self.peers.to_string()
    }

    /// How many files are stale, and how often one has become so.
    pub(crate) fn staleness(&self) -> (usize, u64) {
        self.peers.staleness(self.started)
    }
}
