//! The files in `vectors/`. The conformance layer `replay` runs them against the code.

mod generate;
mod published;
pub(super) mod schema;

use std::{env, fs, path::PathBuf};

use self::schema::File;

pub(super) const HYBRID_FILE: &str = "vectors/xxhfs.json";
pub(super) const CLASSICAL_FILE: &str = "vectors/downgrade.json";
pub(super) const UNSIGNED_FILE: &str = "vectors/unsigned-list.json";
pub(super) const CO_SIGNED_FILE: &str = "vectors/co-signature.json";

pub(super) fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub(super) fn load(name: &str) -> File {
    serde_json::from_slice(&fs::read(path(name)).expect(name)).expect(name)
}

/// With `WRITE_VECTORS=1`, writes the files first.
#[test]
fn the_files_are_what_the_generator_makes() {
    for (name, file) in [
        (HYBRID_FILE, generate::hybrid()),
        (CLASSICAL_FILE, generate::signed_lists()),
        (UNSIGNED_FILE, generate::unsigned_lists()),
        (CO_SIGNED_FILE, generate::co_signed()),
    ] {
        if env::var_os("WRITE_VECTORS").is_some_and(|value| value == "1") {
            let text = serde_json::to_string_pretty(&file).unwrap() + "\n";
            fs::write(path(name), text).unwrap();
        }
        assert!(
            load(name) == file,
            "{name} differs from what the code now puts on the wire"
        );
    }
}
