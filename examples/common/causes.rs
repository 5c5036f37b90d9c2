//! Shared by the examples and the tests.

use std::error::Error;

/// libp2p keeps the cause of a failure some layers down, under errors that say little.
pub fn causes(error: &dyn Error) -> String {
    let mut text = error.to_string();
    if let Some(cause) = error.source().map(causes).filter(|c| !text.contains(c)) {
        text = format!("{text}: {cause}");
    }
    text.trim_start_matches(": ").to_owned()
}
