//! Names a key's file in an error.

use std::path::Path;

/// No form of a private key is shorter.
const MIN_KEY_LEN: usize = 32;

/// People sometimes pass the key itself in place of its path. So a path that does not exist is
/// shown only if it is too short to be a key. An existing parent folder does not count towards the
/// length.
pub fn describe_key_path(path: &Path) -> String {
    let name = match path.parent() {
        Some(folder) if folder.is_dir() => path.file_name().unwrap_or_default(),
        _ => path.as_os_str(),
    };
    if name.len() < MIN_KEY_LEN || path.exists() {
        return path.display().to_string();
    }
    "a key's path, which is not shown since it may be the key itself".into()
}
