//! Replaces a file all at once, and one run at a time.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata, TryLockError},
    io::{self, Write},
    path::{self, Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use crate::exit::Fatal;

/// Linux's own limit.
const MAX_LINKS: usize = 40;
/// A run holds the lock only while it reads and writes the file.
const MAX_WAIT_FOR_LOCK: Duration = Duration::from_secs(60);

pub struct Store<'a> {
    /// As the user gave it.
    name: &'a Path,
    /// Where its symlinks lead, whether or not there is a file.
    path: PathBuf,
    folder: PathBuf,
}

/// Ends when it is dropped, or the process is killed.
pub struct Lock(File);

impl<'a> Store<'a> {
    pub fn find(name: &'a Path) -> Result<Self, Fatal> {
        let bad = |cause: &str| Fatal::bad_file(name, cause);
        let mut path = path::absolute(name).map_err(|cause| bad(&cause.to_string()))?;
        for _ in 0..MAX_LINKS {
            let folder = path.parent().filter(|folder| folder.is_dir());
            let folder = folder
                .ok_or_else(|| bad("its folder does not exist"))?
                .to_owned();
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) if path.exists() && !path.is_file() => {
                    return Err(bad("it is not a regular file"));
                }
                Err(_) => return Ok(Self { name, path, folder }),
            }
        }
        Err(bad("its symlinks go round in a circle"))
    }

    /// In doubt it does, so that a file which cannot be read is never taken for an empty one.
    pub fn exists(&self) -> bool {
        self.path.try_exists().unwrap_or(true)
    }

    pub fn lock(&self) -> Result<Lock, Fatal> {
        let bad = |cause| Fatal::bad_file(self.name, format!("cannot lock it: {cause}"));
        // Not the file itself, which a rename replaces. Only Unix can lock a folder.
        let opened = match cfg!(unix) {
            true => File::open(&self.folder),
            false => File::create(self.beside("lock")),
        };
        let (lock, started) = (opened.map_err(bad)?, Instant::now());
        while started.elapsed() < MAX_WAIT_FOR_LOCK {
            match lock.try_lock() {
                Ok(()) => return Ok(Lock(lock)),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(cause)) => return Err(bad(cause)),
            }
        }
        Err(bad(io::Error::other(
            "another program has held the lock for a minute",
        )))
    }

    pub fn replace(&self, bytes: &[u8], Lock(folder): Lock) -> io::Result<()> {
        let draft = self.beside("pin-draft");
        // A run that was killed leaves one.
        let _ = fs::remove_file(&draft);
        let written = self
            .write(&draft, bytes)
            .and_then(|()| fs::rename(&draft, &self.path));
        if written.is_err() {
            let _ = fs::remove_file(&draft);
        }
        // So that the rename outlasts a power cut, where the system can promise that.
        let _ = folder.sync_all();
        written
    }

    fn write(&self, draft: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(draft)?;
        if self.exists() {
            let old = fs::metadata(&self.path)?;
            keep_owner(&file, &old)?;
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn beside(&self, ending: &str) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default();
        self.folder.join(OsString::from_iter([
            ".".as_ref(),
            name,
            ".".as_ref(),
            ending.as_ref(),
        ]))
    }
}

/// Otherwise a run as root could leave a file that the node cannot read.
#[cfg(unix)]
fn keep_owner(new: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let now = new.metadata()?;
    if (now.uid(), now.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(new, Some(old.uid()), Some(old.gid()))
        .map_err(|cause| io::Error::other(format!("its owner and group cannot be kept: {cause}")))
}

#[cfg(not(unix))]
fn keep_owner(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}
