//! `keygen` and `fingerprint`.

use std::path::Path;

use libp2p_noise_hfs::{MlDsaKey, internal::has_wrong_expanded_key};

use crate::{
    exit::{Exit, Fatal, print, warn_of},
    secret_file, text,
};

pub fn generate(path: &Path) -> Result<Exit, Fatal> {
    let key = MlDsaKey::generate().map_err(Fatal::local)?;
    secret_file::create(path, key.to_pkcs8_pem().as_bytes())?;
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
                       only the seed, but other programs may refuse the file. Restore it from a \
                       backup";
        warn_of(path, finding);
    }
    Ok(key)
}
