//! The node's identity, kept in a file so that its peer id outlasts a restart.
//!
//! People sometimes pass the key itself in place of its path, so no error here shows the path.

use std::{error::Error, fs, io, io::Write, path::Path};

use data_encoding::BASE64;
use libp2p::identity::Keypair;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

/// No form of a private key is shorter.
const MIN_KEY_LEN: usize = 32;

pub fn load_or_make(path: &Path) -> Result<Keypair, Box<dyn Error>> {
    if path.try_exists()? {
        return decode(&Zeroizing::new(fs::read(path)?));
    }
    let name = path.file_name().unwrap_or_default();
    if name.len() >= MIN_KEY_LEN && path.extension().is_none() {
        return Err("there is no such file, and its name may be a key itself".into());
    }
    let identity = Keypair::generate_ed25519();
    let encoded = Zeroizing::new(identity.to_protobuf_encoding()?);
    // Only the kind, since the error itself has the path.
    create(path, &encoded).map_err(|error| format!("cannot create it: {}", error.kind()))?;
    Ok(identity)
}

/// Reads libp2p's protobuf encoding, binary or in base64.
fn decode(file: &[u8]) -> Result<Keypair, Box<dyn Error>> {
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(file).0.into_owned());
    let digits = Zeroizing::new(text.split_whitespace().collect::<Vec<_>>().concat());
    let decoded = BASE64.decode(digits.as_bytes()).map(Zeroizing::new);
    let protobuf = decoded.as_ref().map_or(file, |bytes| bytes);
    // libp2p's own error would blame RSA for every other form.
    Keypair::from_protobuf_encoding(protobuf).map_err(|_| {
        "it is not a private key in libp2p's protobuf encoding, binary or base64, but may be in \
         hex, JSON, PEM or bare bytes: `noise-hfs identity show` tells which"
            .into()
    })
}

/// Only its owner can read the file, and it appears under its name only when it is complete.
fn create(path: &Path, secret: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(secret)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}
