//! The probe's own keys, and the `swarm.key` of a private network.

use std::path::Path;

use data_encoding::{BASE64, Encoding, HEXLOWER_PERMISSIVE};
use libp2p::identity::Keypair;
use libp2p_noise_hfs::MlDsaKey;
use zeroize::Zeroizing;

use crate::{
    exit::{Fatal, print_note},
    identity, keys, text,
};

pub type SwarmKey = Zeroizing<[u8; 32]>;

/// The probe's identity and ML-DSA key.
pub struct Credentials {
    pub identity: Keypair,
    pub key: Option<MlDsaKey>,
}

impl Credentials {
    pub fn load(identity: Option<&Path>, key: Option<&Path>) -> Result<Self, Fatal> {
        let identity = match identity {
            Some(path) => load_identity(path)?,
            None => Keypair::generate_ed25519(),
        };
        let key = key.map(keys::load).transpose()?;
        Ok(Self { identity, key })
    }
}

fn load_identity(path: &Path) -> Result<Keypair, Fatal> {
    let keypair = identity::load(path)?;
    // The user needs the peer id to give the probe a rule on the nodes.
    print_note(&format!("probing as {}", keypair.public().to_peer_id()));
    Ok(keypair)
}

/// libp2p's own parser is not used, because it takes only hex, and no stray white space.
pub fn load_swarm_key(path: &Path) -> Result<SwarmKey, Fatal> {
    parse_swarm_key(&text::read_secret_bytes(path)?).map_err(|cause| Fatal::bad_file(path, cause))
}

fn parse_swarm_key(file: &[u8]) -> Result<SwarmKey, &'static str> {
    let content = Zeroizing::new(text::decode(file));
    text::check_line_ends(&content)?;
    let mut words = content.split_whitespace();
    let header = words.next().unwrap_or_default();
    let encoding = words.next().unwrap_or_default();
    let key = words.next().unwrap_or_default();
    if !header.eq_ignore_ascii_case("/key/swarm/psk/1.0.0/") {
        return Err("not a swarm.key: its first line must be /key/swarm/psk/1.0.0/");
    }
    if encoding.eq_ignore_ascii_case("/base16/") {
        text_key(key, &HEXLOWER_PERMISSIVE).ok_or("its key must be 64 hex digits")
    } else if encoding.eq_ignore_ascii_case("/base64/") {
        text_key(key, &BASE64).ok_or("its key must be 32 bytes in base64")
    } else if encoding.eq_ignore_ascii_case("/bin/") {
        binary_key(file).ok_or("its second line is /bin/, so 32 bytes must follow")
    } else {
        Err("its second line must be /base16/, /base64/ or /bin/")
    }
}

fn text_key(text: &str, encoding: &Encoding) -> Option<SwarmKey> {
    let bytes = Zeroizing::new(encoding.decode(text.as_bytes()).ok()?);
    bytes[..].try_into().map(Zeroizing::new).ok()
}

/// The key may hold line ends of its own, so it is cut by its length.
fn binary_key(file: &[u8]) -> Option<SwarmKey> {
    let third_line = file.splitn(3, |&byte| byte == b'\n').nth(2)?;
    let (key, rest) = third_line.split_first_chunk()?;
    rest.trim_ascii().is_empty().then(|| Zeroizing::new(*key))
}
