//! Cargo, run from a test or a bench.

use std::{env, path::Path, process::Command};

/// The root of the repository.
pub fn workspace() -> &'static Path {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.find(|it| it.join("Cargo.lock").exists()).unwrap()
}

/// With this build's back end, and over the default members, so that nothing is compiled twice.
pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace());
    cargo.args([subcommand, "--quiet"]);
    if !cfg!(feature = "aws-lc-rs") {
        cargo.arg("--no-default-features");
    }
    // These describe the running package, and some build scripts run again when they change.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}
