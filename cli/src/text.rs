//! Reads a user's file, or standard input for `-`.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use zeroize::Zeroizing;

use crate::exit::Fatal;

const KEY_FILE_LIMIT: usize = 64 << 10;

pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A secret store or an environment variable often has a literal `\n` in place of each line ending.
pub fn check_line_ends(text: &str) -> Result<(), &'static str> {
    if text.contains("\\n") && text.trim().lines().count() == 1 {
        return Err(
            "its line endings are written as the two characters `\\n`: convert them with \
             `printf '%b'`",
        );
    }
    Ok(())
}

pub fn read(path: &Path, limit: usize) -> Result<String, Fatal> {
    let mut bytes = Vec::new();
    read_whole(&mut bytes, path, limit)?;
    Ok(decode(&bytes))
}

pub fn read_secret(path: &Path) -> Result<Zeroizing<String>, Fatal> {
    Ok(Zeroizing::new(decode(&read_secret_bytes(path)?)))
}

pub fn read_secret_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>, Fatal> {
    if path != Path::new("-")
        && let Err(cause) = path.metadata()
    {
        return Err(Fatal::bad_key_file(
            path,
            format!("cannot read it: {cause}"),
        ));
    }
    // The buffer has its full size at once, because growing it would leave unwiped copies.
    let mut bytes = Zeroizing::new(Vec::with_capacity(KEY_FILE_LIMIT + 1));
    read_whole(&mut bytes, path, KEY_FILE_LIMIT)?;
    Ok(bytes)
}

/// Reads the first `count` bytes, or as many as there are.
pub fn read_up_to(buffer: &mut Vec<u8>, path: &Path, count: u64) -> Result<usize, Fatal> {
    open(path)
        .and_then(|source| source.take(count).read_to_end(buffer))
        .map_err(|cause| Fatal::bad_file(path, format!("cannot read it: {cause}")))
}

fn read_whole(buffer: &mut Vec<u8>, path: &Path, limit: usize) -> Result<(), Fatal> {
    if read_up_to(buffer, path, limit as u64 + 1)? > limit {
        let cause = format!("it is larger than the limit of {limit} bytes");
        return Err(Fatal::bad_file(path, cause));
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    static IS_STDIN_READ: AtomicBool = AtomicBool::new(false);
    match path.to_str() {
        // A second read would get nothing, and look like a file with no rules or no addresses.
        Some("-") if IS_STDIN_READ.swap(true, Ordering::Relaxed) => {
            Err(io::Error::other("only one file can be standard input"))
        }
        Some("-") => Ok(Box::new(io::stdin())),
        _ => Ok(Box::new(File::open(path)?)),
    }
}
