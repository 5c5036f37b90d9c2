//! The probe's own keys, and the `swarm.key` of a private network.

use std::path::Path;

use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use libp2p::identity::Keypair;
use libp2p_noise_hfs::MlDsaKey;
use zeroize::Zeroizing;

use crate::{
    exit::{Fatal, print_note},
    keys, text,
};

pub type SwarmKey = Zeroizing<[u8; 32]>;

/// Who the probe is.
pub struct Credentials {
    pub identity: Keypair,
    pub key: Option<MlDsaKey>,
}

impl Credentials {
    pub fn load(identity: Option<&Path>, key: Option<&Path>) -> Result<Self, Fatal> {
        let identity = identity.map(load_identity).transpose()?;
        Ok(Self {
            identity: identity.unwrap_or_else(Keypair::generate_ed25519),
            key: key.map(keys::load).transpose()?,
        })
    }
}

fn load_identity(path: &Path) -> Result<Keypair, Fatal> {
    let identity =
        Keypair::from_protobuf_encoding(&text::read_secret_bytes(path)?).map_err(|cause| {
            let expected = "not a private key in libp2p's protobuf encoding, which is binary";
            Fatal::bad_file(path, format!("{expected}: {cause}"))
        })?;
    // The file does not show it, and the nodes need it for their rule.
    print_note(&format!("probing as {}", identity.public().to_peer_id()));
    Ok(identity)
}

/// libp2p's own parser takes only a tidy file in hex.
pub fn load_swarm_key(path: &Path) -> Result<SwarmKey, Fatal> {
    parse_swarm_key(&text::read_secret_bytes(path)?).map_err(|cause| Fatal::bad_file(path, cause))
}

fn parse_swarm_key(file: &[u8]) -> Result<SwarmKey, &'static str> {
    let content = Zeroizing::new(text::decode(file));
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
        name if name.eq_ignore_ascii_case("/bin/") => {
            return binary_key(file).ok_or("its second line is /bin/, so 32 bytes must follow");
        }
        _ => return Err("its second line must be /base16/, /base64/ or /bin/"),
    };
    let bytes = Zeroizing::new(encoding.decode(next().as_bytes()).or(Err(fault))?);
    bytes[..].try_into().map(Zeroizing::new).or(Err(fault))
}

/// The key may hold line ends of its own, so it is cut by its length.
fn binary_key(file: &[u8]) -> Option<SwarmKey> {
    let third_line = file.splitn(3, |&byte| byte == b'\n').nth(2)?;
    let (key, rest) = third_line.split_first_chunk()?;
    rest.trim_ascii().is_empty().then(|| Zeroizing::new(*key))
}
