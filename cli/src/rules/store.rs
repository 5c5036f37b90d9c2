//! Replaces a file atomically, under a lock that serialises runs of the tool.

use std::{
    ffi::OsString,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{self, Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use crate::{
    exit::{Fatal, name_of, print_note},
    interrupt,
};

/// The same limit as Linux has.
const MAX_SYMLINKS: usize = 40;
/// A run holds the lock only while it reads and writes the file.
const MAX_WAIT_FOR_LOCK: Duration = Duration::from_secs(60);
/// A shorter wait is not worth a message.
const SILENT_WAIT_FOR_LOCK: Duration = Duration::from_secs(1);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The location of a file that a command changes. The file itself need not exist.
pub struct Store<'a> {
    /// The path as the user gave it.
    name: &'a Path,
    /// The path after following symlinks.
    path: PathBuf,
    folder: PathBuf,
}

/// The lock ends when this is dropped, or the process is killed.
pub struct Lock(File);

impl<'a> Store<'a> {
    pub fn find(name: &'a Path) -> Result<Self, Fatal> {
        if name == Path::new("-") {
            return Err(Fatal::bad_input(
                "this command edits a file, so give a path instead of `-`",
            ));
        }
        let mut path = path::absolute(name).map_err(|cause| Fatal::bad_file(name, cause))?;
        for _ in 0..MAX_SYMLINKS {
            let Some(folder) = path.parent().filter(|folder| folder.is_dir()) else {
                return Err(Fatal::bad_file(name, "its folder does not exist"));
            };
            let folder = folder.to_owned();
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) if path.exists() && !path.is_file() => {
                    return Err(Fatal::bad_file(name, "it is not a regular file"));
                }
                Err(_) => return Ok(Self { name, path, folder }),
            }
        }
        Err(Fatal::bad_file(name, "its symbolic links form a loop"))
    }

    /// A file that does not exist reads as empty. One that cannot be read is an error.
    pub fn read_or_empty(&self) -> Result<Vec<u8>, Fatal> {
        if self.exists() {
            super::read(self.name)
        } else {
            Ok(Vec::new())
        }
    }

    /// Waits for any other run to finish with the file.
    pub fn lock(&self) -> Result<Lock, Fatal> {
        let cannot_lock = |cause| Fatal::bad_file(self.name, format!("cannot lock it: {cause}"));
        interrupt::catch()?;
        // A lock on the file itself would be lost in the rename. Only Unix can lock a folder.
        let opened = if cfg!(unix) {
            File::open(&self.folder)
        } else {
            File::create(self.sibling("lock"))
        };
        let lock = opened.map_err(cannot_lock)?;
        let started = Instant::now();
        let mut has_said_that_it_waits = false;
        while started.elapsed() < MAX_WAIT_FOR_LOCK {
            self.stop_if_interrupted()?;
            match lock.try_lock() {
                Ok(()) => return Ok(Lock(lock)),
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_POLL_INTERVAL),
                Err(TryLockError::Error(cause)) => return Err(cannot_lock(cause)),
            }
            if !has_said_that_it_waits && started.elapsed() > SILENT_WAIT_FOR_LOCK {
                let name = name_of(self.name);
                print_note(&format!("waiting for another program's lock on {name}"));
                has_said_that_it_waits = true;
            }
        }
        let cause =
            "another program has held the lock for a minute. Try again when it has finished";
        Err(cannot_lock(io::Error::other(cause)))
    }

    /// A dry run writes nothing, so it takes no lock.
    pub fn lock_unless(&self, is_dry_run: bool) -> Result<Option<Lock>, Fatal> {
        if is_dry_run {
            return Ok(None);
        }
        self.lock().map(Some)
    }

    pub fn stop_if_interrupted(&self) -> Result<(), Fatal> {
        if interrupt::has_come() {
            return Err(Fatal::interrupted(self.name));
        }
        Ok(())
    }

    /// Writes a draft beside the file, and renames it over the file.
    pub fn replace(&self, bytes: &[u8], lock: Lock) -> Result<(), Fatal> {
        let draft = self.sibling("pin-draft");
        // A run that was killed may have left its draft.
        let _ = fs::remove_file(&draft);
        let result = self.write_and_rename(&draft, bytes);
        if result.is_err() {
            let _ = fs::remove_file(&draft);
        }
        // Syncing the folder makes the rename outlast a power cut, on systems that can promise it.
        let Lock(folder) = lock;
        let _ = folder.sync_all();
        result
    }

    fn write_and_rename(&self, draft: &Path, bytes: &[u8]) -> Result<(), Fatal> {
        let cannot_write = |cause: io::Error| {
            let hint = match cause.kind() {
                io::ErrorKind::ResourceBusy | io::ErrorKind::ReadOnlyFilesystem => {
                    ". A file that is mounted on its own cannot be replaced: mount its folder \
                     instead, with write access"
                }
                _ => "",
            };
            Fatal::not_replaced(self.name, format!("cannot write it: {cause}{hint}"))
        };
        self.write_draft(draft, bytes).map_err(cannot_write)?;
        self.stop_if_interrupted()?;
        #[cfg(unix)]
        self.warn_of_hard_links();
        fs::rename(draft, &self.path).map_err(cannot_write)
    }

    fn write_draft(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut options = File::options();
        options.write(true).create_new(true);
        let mut draft = if self.exists() {
            // Nobody else may open the draft before it has the permissions of the old file.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let old = File::open(&self.path)?;
            let draft = options.open(path)?;
            #[cfg(unix)]
            super::attributes::copy(&old, &draft)?;
            draft.set_permissions(old.metadata()?.permissions())?;
            draft
        } else {
            options.open(path)?
        };
        draft.write_all(bytes)?;
        sync(&draft)
    }

    #[cfg(unix)]
    fn warn_of_hard_links(&self) {
        if let Ok(metadata) = fs::metadata(&self.path)
            && super::attributes::has_other_hard_links(&metadata)
        {
            let finding = "it has another hard link, which keeps the old rules: use a symlink";
            crate::exit::warn_of(self.name, finding);
        }
    }

    /// Returns true on an error, so that an unreadable file is never treated as missing.
    pub fn exists(&self) -> bool {
        self.path.try_exists().unwrap_or(true)
    }

    /// The path `.NAME.SUFFIX` in the file's folder.
    fn sibling(&self, suffix: &str) -> PathBuf {
        let mut name = OsString::from(".");
        name.push(self.path.file_name().unwrap_or_default());
        name.push(".");
        name.push(suffix);
        self.folder.join(name)
    }
}

/// Some network file systems cannot promise that a write has reached the disk.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(cause) if is_unsupported(&cause) => Ok(()),
        result => result,
    }
}

/// On macOS `ENOTSUP` differs from `EOPNOTSUPP`, and Rust gives only the second a kind.
pub fn is_unsupported(cause: &io::Error) -> bool {
    #[cfg(unix)]
    if cause.raw_os_error() == Some(libc::ENOTSUP) {
        return true;
    }
    cause.kind() == io::ErrorKind::Unsupported
}
