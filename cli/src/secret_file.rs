//! Writes a new file that holds a private key.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use crate::{exit::Fatal, rules::store::sync};

/// Never overwrites a file. On Unix, only the owner can read the new one.
pub fn create(path: &Path, secret: &[u8]) -> Result<(), Fatal> {
    if path == Path::new("-") {
        return Err(Fatal::bad_input(
            "a private key is never printed: give the path of a file instead of `-`",
        ));
    }
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.open(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => Fatal::bad_file(
            path,
            "it exists already, and was not changed: choose another path",
        ),
        _ => Fatal::bad_key_file(path, format!("cannot create it: {cause}")),
    })?;
    if let Err(cause) = file.write_all(secret).and_then(|()| sync(&file)) {
        // A half-written file would make the next try fail with "it exists".
        let _ = fs::remove_file(path);
        return Err(Fatal::bad_file(path, format!("cannot write it: {cause}")));
    }
    Ok(())
}
