//! Why rules were not accepted.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

/// Why rules could not be loaded. It displays the first problem, and the number of others. If the
/// cause is an I/O error, that is its `source` instead.
#[derive(thiserror::Error)]
pub struct KnownPeersError {
    path: Option<PathBuf>,
    faults: Vec<String>,
    source: Option<io::Error>,
}

impl KnownPeersError {
    pub(super) fn new(fault: impl ToString) -> Self {
        Self::with_faults(vec![fault.to_string()])
    }

    pub(super) fn with_faults(faults: Vec<String>) -> Self {
        Self {
            path: None,
            faults,
            source: None,
        }
    }

    pub(super) fn in_file(mut self, path: &Path) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Returns every problem that was found. A problem in one line starts with its number, as in
    /// `line 7: `.
    pub fn faults(&self) -> impl Iterator<Item = String> + '_ {
        self.faults.iter().cloned()
    }
}

impl From<io::Error> for KnownPeersError {
    fn from(cause: io::Error) -> Self {
        let mut error = Self::new(&cause);
        error.source = Some(cause);
        error
    }
}

impl fmt::Display for KnownPeersError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        if self.source.is_some() {
            return f.write_str("cannot load the rules");
        }
        if let Some(first) = self.faults.first() {
            f.write_str(first)?;
        }
        if self.faults.len() > 1 {
            write!(f, " (and {} more)", self.faults.len() - 1)?;
        }
        Ok(())
    }
}

/// `main` prints errors in this form, so it has the cause, but not the whole list of problems.
impl fmt::Debug for KnownPeersError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(cause) => write!(f, "KnownPeersError({self}: {cause})"),
            None => write!(f, "KnownPeersError({self})"),
        }
    }
}
