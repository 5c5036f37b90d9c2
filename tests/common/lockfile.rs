//! `Cargo.lock`, for the reports that say what they were made with.

pub struct Package {
    pub name: &'static str,
    pub version: &'static str,
    #[allow(dead_code, reason = "the benchmark has no use for it")]
    pub checksum: Option<&'static str>,
}

/// Every locked version of the crates `names`, the oldest first.
pub fn locked(names: &[&str]) -> Vec<Package> {
    let lock = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.lock"));
    let parse = |package: &'static str| {
        let field = |key| {
            let value = |line: &'static str| line.strip_prefix(key)?.strip_prefix(" = ");
            Some(package.lines().find_map(value)?.trim_matches('"'))
        };
        Some(Package {
            name: field("name").filter(|name| names.contains(name))?,
            version: field("version")?,
            checksum: field("checksum"),
        })
    };
    lock.split("[[package]]").filter_map(parse).collect()
}
