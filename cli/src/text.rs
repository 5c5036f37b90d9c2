//! Text from a user's file.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use zeroize::Zeroizing;

use crate::exit::Fatal;

const KEY_FILE_LIMIT: usize = 64 << 10;

/// The text of a file, or of standard input for `-`.
pub fn read(path: &Path, limit: usize) -> Result<String, Fatal> {
    read_through(&mut Vec::new(), path, limit)
}

pub fn read_secret(path: &Path) -> Result<Zeroizing<String>, Fatal> {
    // A buffer that grew would leave copies behind.
    let mut buffer = Zeroizing::new(Vec::with_capacity(KEY_FILE_LIMIT + 1));
    read_through(&mut buffer, path, KEY_FILE_LIMIT).map(Zeroizing::new)
}

fn read_through(buffer: &mut Vec<u8>, path: &Path, limit: usize) -> Result<String, Fatal> {
    open(path)
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(buffer))
        .map_err(|cause| Fatal::bad_file(path, format!("cannot read it: {cause}")))?;
    if buffer.len() > limit {
        let cause = format!("it is over the limit of {limit} bytes");
        return Err(Fatal::bad_file(path, cause));
    }
    Ok(encoding_rs::UTF_8.decode(buffer).0.into_owned())
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path)?),
    })
}
