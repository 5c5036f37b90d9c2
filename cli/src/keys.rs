//! `keygen` and `fingerprint`.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use libp2p_noise_hfs::{MlDsaKey, internal::has_wrong_expanded_key};

use crate::{
    exit::{Exit, Fatal, print, warn_of},
    text,
};

pub fn generate(path: &Path) -> Result<Exit, Fatal> {
    if path == Path::new("-") {
        return Err(Fatal::bad_input("a key is never printed: name a file"));
    }
    let key = MlDsaKey::generate().map_err(Fatal::local)?;
    let mut file = create_private(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => Fatal::bad_file(path, "it exists, and is left as it is"),
        _ => Fatal::bad_file(path, format!("cannot create it: {cause}")),
    })?;
    let written = file.write_all(key.to_pkcs8_pem().as_bytes());
    if let Err(cause) = written.and_then(|()| file.sync_all()) {
        // Half a key would only stand in the way of the next try.
        let _ = fs::remove_file(path);
        return Err(Fatal::bad_file(path, format!("cannot write it: {cause}")));
    }
    print(key.fingerprint())?;
    Ok(Exit::Passed)
}

pub fn fingerprint(path: &Path) -> Result<Exit, Fatal> {
    print(load(path)?.fingerprint())?;
    Ok(Exit::Passed)
}

pub fn load(path: &Path) -> Result<MlDsaKey, Fatal> {
    let pem = text::read_secret(path)?;
    let key = MlDsaKey::from_pkcs8_pem(&pem).map_err(|cause| Fatal::bad_file(path, cause))?;
    if has_wrong_expanded_key(&pem) {
        let finding = "its seed and its expanded key do not match, so it is damaged. A node uses \
                       the seed alone, and other programs may refuse the file";
        warn_of(path, finding);
    }
    Ok(key)
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}
