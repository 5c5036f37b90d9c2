//! The `swarm.key` of a private network. libp2p's own parser takes only a tidy file in hex.

use std::path::Path;

use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use zeroize::Zeroizing;

use crate::{exit::Fatal, text};

pub type SwarmKey = Zeroizing<[u8; 32]>;

pub fn load(path: &Path) -> Result<SwarmKey, Fatal> {
    parse(&text::read_secret(path)?).map_err(|cause| Fatal::bad_file(path, cause))
}

fn parse(content: &str) -> Result<SwarmKey, &'static str> {
    let mut words = content.split_whitespace();
    let mut next = || words.next().unwrap_or_default();
    if !next().eq_ignore_ascii_case("/key/swarm/psk/1.0.0/") {
        return Err("not a swarm.key: its first line must be /key/swarm/psk/1.0.0/");
    }
    let (encoding, fault) = match next() {
        name if name.eq_ignore_ascii_case("/base16/") => {
            (&HEXLOWER_PERMISSIVE, "its key must be 64 hex digits")
        }
        name if name.eq_ignore_ascii_case("/base64/") => {
            (&BASE64, "its key must be 32 bytes in base64")
        }
        _ => return Err("its second line must be /base16/ or /base64/"),
    };
    let bytes = Zeroizing::new(encoding.decode(next().as_bytes()).or(Err(fault))?);
    bytes[..].try_into().map(Zeroizing::new).or(Err(fault))
}
