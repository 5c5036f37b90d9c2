//! The node's identity, kept in a file so that its peer id outlasts a restart.

use std::{
    error::Error,
    fs::{self, File},
    io::Write,
    path::Path,
};

use libp2p::identity::Keypair;
use zeroize::Zeroizing;

/// Reads libp2p's protobuf encoding. Makes a new identity if there is no such file.
pub fn load_or_make(path: &Path) -> Result<Keypair, Box<dyn Error>> {
    if path.try_exists()? {
        let encoded = Zeroizing::new(fs::read(path)?);
        return Ok(Keypair::from_protobuf_encoding(&encoded)?);
    }
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let identity = Keypair::generate_ed25519();
    let encoded = Zeroizing::new(identity.to_protobuf_encoding()?);
    options.open(path)?.write_all(&encoded)?;
    Ok(identity)
}
