//! Follows known-peers files.
//!
//! Each file is read twice a second. That detects every kind of change on every file system, even
//! if the size and the timestamp stay the same. Each file has its own thread, and another thread
//! writes the log, so that neither a slow file nor a slow log delays a revocation.

#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    panic::{AssertUnwindSafe, catch_unwind},
    path::{self, Path},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    change::LogLine,
    error::KnownPeersError,
    file::{self, Reading},
    header::Time,
    health::MAX_UNREAD_TIME,
    known::{KnownPeers, WeakKnownPeers},
    log,
    sources::FileRules,
};
use crate::lock::lock;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// A file has settled once this many polls in a row have found it the same.
const POLLS_TO_SETTLE: u32 = 4;
/// A file that has not settled after this many polls is stale.
const MAX_UNSETTLED_POLLS: u32 = 8;
/// While the log stalls, the lines of this many polls wait for it. Later ones are dropped.
const MAX_WAITING_REPORTS: usize = 16;

impl KnownPeers {
    /// Loads the files, and reloads them when they change. Background threads do this until the
    /// last clone of the result is dropped. Not available on wasm32.
    ///
    /// - A `deny` line takes effect as soon as it is read, even if the file is broken. Any other
    ///   change takes effect once the file has been unchanged for a second and a half.
    /// - A valid file replaces its earlier rules. If it goes missing or is broken, they stay in
    ///   force, and the file is reported as stale in the log and the metrics. An unsigned file
    ///   without a `*` line is broken, and so is a signed list that is older than the one loaded.
    /// - The order of the files does not matter.
    ///
    /// # Errors
    ///
    /// If `files` is empty, or [`load`](Self::load) would fail on one of them.
    pub fn watch(
        files: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, KnownPeersError> {
        let (peers, watchers) = open(files)?;
        let (reports, to_log) = mpsc::sync_channel(MAX_WAITING_REPORTS);
        let new_thread = || thread::Builder::new().name("known-peers".into());
        for mut watcher in watchers {
            let weak_peers = peers.weak();
            let reports = reports.clone();
            new_thread().spawn(move || {
                loop {
                    thread::sleep(POLL_INTERVAL);
                    // No handle is held during the read, which may hang.
                    watcher.read();
                    let Some(peers) = weak_peers.upgrade() else {
                        return;
                    };
                    let lines = watcher.apply(&peers);
                    if !lines.is_empty() {
                        reports.try_send(lines).ok();
                    }
                }
            })?;
        }
        let weak_peers = peers.weak();
        new_thread().spawn(move || write_log(&to_log, &weak_peers))?;
        Ok(peers)
    }

    /// How many files are stale at the time `now`, and how often one has become so.
    #[cfg(any(test, feature = "metrics"))]
    pub(crate) fn staleness(&self, now: Instant) -> (usize, u64) {
        lock(&self.0.health).staleness(now)
    }

    /// The warnings for the files whose reads have begun to hang.
    pub(crate) fn find_overdue_files(&self, now: Instant) -> Vec<LogLine> {
        lock(&self.0.health).find_overdue_files(now)
    }
}

pub(crate) fn open(
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(KnownPeers, Vec<Watcher>), KnownPeersError> {
    let mut watchers = Vec::new();
    let mut files = Vec::new();
    for (index, path) in paths.into_iter().enumerate() {
        let path = path.as_ref();
        let (watcher, rules) = Watcher::open(index, path).map_err(|error| error.in_file(path))?;
        watchers.push(watcher);
        files.push(rules);
    }
    if files.is_empty() {
        return Err(KnownPeersError::new("there is no file to watch"));
    }

    let peers = KnownPeers::new();
    // There is nothing to enforce yet, and no change to report.
    drop(peers.reload(|sources| sources.files = files));
    let paths: Vec<_> = watchers.iter().map(|it| it.path.to_path_buf()).collect();
    log::loaded(&paths, &peers.snapshot());
    for watcher in &mut watchers {
        lock(&peers.0.health).add_file(watcher.path.clone());
        watcher.apply(&peers).into_iter().for_each(LogLine::write);
    }
    Ok((peers, watchers))
}

fn write_log(reports: &Receiver<Vec<LogLine>>, peers: &WeakKnownPeers) {
    loop {
        let mut lines = match reports.recv_timeout(MAX_UNREAD_TIME) {
            Ok(lines) => lines,
            Err(RecvTimeoutError::Timeout) => Vec::new(),
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if let Some(peers) = peers.upgrade() {
            lines.extend(peers.find_overdue_files(Instant::now()));
        }
        for line in lines {
            // A subscriber may panic when its disk is full.
            catch_unwind(AssertUnwindSafe(|| line.write())).ok();
        }
    }
}

pub(crate) struct Watcher {
    /// The file's index among the sources.
    index: usize,
    /// Absolute, in case the process changes its directory. Links are followed at each read.
    path: Arc<Path>,
    /// What the last poll found, or why it could not read the file.
    bytes: Vec<u8>,
    read_error: Option<String>,
    /// What those bytes say, until they have settled.
    reading: Option<Reading>,
    /// How many polls in a row have found them.
    equal_polls: u32,
    /// How many polls ago the file was last settled.
    unsettled_polls: u32,
    /// How many polls in a row have found a file that no folder lists any more.
    unlinked_polls: u32,
    /// Why the file was broken when it last settled.
    fault: Option<String>,
    /// The warnings of the last load, and those that have been logged.
    warnings: Vec<String>,
    logged: Vec<String>,
}

impl Watcher {
    fn open(index: usize, path: &Path) -> Result<(Self, FileRules), KnownPeersError> {
        let mut bytes = Vec::new();
        let reading = file::load(path, &mut bytes)?;
        let rules = FileRules::default().replaced_by(&reading);
        let watcher = Self {
            index,
            path: path::absolute(path)?.into(),
            bytes,
            read_error: None,
            reading: None,
            equal_polls: POLLS_TO_SETTLE,
            unsettled_polls: 0,
            unlinked_polls: 0,
            fault: None,
            warnings: reading.warnings,
            logged: Vec::new(),
        };
        Ok((watcher, rules))
    }

    pub(crate) fn read(&mut self) {
        self.equal_polls = self.equal_polls.saturating_add(1);
        let metadata = fs::metadata(&self.path);
        self.unlinked_polls = match &metadata {
            #[cfg(unix)]
            Ok(metadata) if metadata.nlink() == 0 => self.unlinked_polls.saturating_add(1),
            _ => 0,
        };
        let was_read = self.read_error.is_none();
        let error = match metadata {
            Err(cause) => Some(format!("{cause}: restore it")),
            // Opening a named pipe again could block for ever.
            Ok(metadata) if !metadata.is_file() => Some("it is not a regular file".into()),
            Ok(_) if was_read && has_bytes(&self.path, &self.bytes).unwrap_or(false) => return,
            Ok(_) => file::read(&self.path, &mut self.bytes)
                .err()
                .and_then(|it| it.faults().next()),
        };
        if error.is_some() && error == self.read_error {
            return;
        }
        self.read_error = error;
        self.equal_polls = 1;
        // The last reading goes first, so that the new one can take its memory.
        self.reading = None;
        let text = match &self.read_error {
            None => file::decode(&self.bytes),
            Some(error) => Err(KnownPeersError::new(error)),
        };
        self.reading = Some(match text {
            Ok(text) => Reading::new(&text),
            Err(error) => Reading {
                faults: vec![error.to_string()],
                ..Reading::default()
            },
        });
    }

    /// Puts what the last read has found in force. Returns what is left to log.
    pub(crate) fn apply(&mut self, peers: &KnownPeers) -> Vec<LogLine> {
        let mut lines = self.enforce(peers);
        lines.extend(lock(&peers.0.health).note_read(self.index, self.trouble()));

        let rules = peers.snapshot().sources.files[self.index].valid.clone();
        let expiry = rules
            .header
            .as_ref()
            .and_then(|it| it.expiry_warning(Time::now()));
        let warnings: Vec<_> = expiry.into_iter().chain(self.warnings.clone()).collect();
        if warnings != self.logged {
            self.logged = warnings.clone();
            let path = self.path.clone();
            lines.push(LogLine::new(move || log::findings(&path, &warnings)));
        }
        lines
    }

    fn enforce(&mut self, peers: &KnownPeers) -> Vec<LogLine> {
        let Some(reading) = &self.reading else {
            return Vec::new();
        };
        self.unsettled_polls = self.unsettled_polls.saturating_add(1);
        let has_settled = self.equal_polls == POLLS_TO_SETTLE;
        let old = peers.snapshot().sources.files[self.index].clone();
        let (new, fault) = old.after(reading, has_settled);
        let has_loaded = has_settled && fault.is_none();

        let mut lines = Vec::new();
        if has_loaded || new.denied.len() > old.denied.len() {
            lines = peers.reload(|sources| sources.files[self.index] = new);
        }
        if has_loaded {
            self.warnings = reading.warnings.clone();
            let (path, snapshot) = (self.path.to_path_buf(), peers.snapshot());
            lines.push(LogLine::new(move || log::loaded(&[path], &snapshot)));
        }
        if has_settled {
            self.fault = fault.map(|fault| fault.to_string());
            self.reading = None;
            self.unsettled_polls = 0;
        }
        lines
    }

    fn trouble(&self) -> Option<String> {
        if self.unlinked_polls >= POLLS_TO_SETTLE {
            let cause = "it is mounted on its own, and was replaced or deleted on the host, so this \
                         node sees an old copy. Mount its folder instead, and restart the node";
            return Some(cause.into());
        }
        if self.unsettled_polls >= MAX_UNSETTLED_POLLS {
            return Some(
                "it keeps changing, and is loaded only after 2 seconds without a change".into(),
            );
        }
        self.fault.clone()
    }
}

/// Compares piece by piece, so that a file which has not changed takes no memory to read.
fn has_bytes(path: &Path, mut bytes: &[u8]) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    loop {
        let piece = file.fill_buf()?;
        let length = piece.len();
        match bytes.strip_prefix(piece) {
            Some(rest) if length > 0 => bytes = rest,
            rest => return Ok(rest.is_some_and(<[u8]>::is_empty)),
        }
        file.consume(length);
    }
}
