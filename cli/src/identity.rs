//! `identity new` and `identity show`. An identity is the private key behind a peer id.

use std::path::{Path, PathBuf};

use data_encoding::BASE64;
use libp2p::identity::Keypair;
use zeroize::Zeroizing;

use crate::{
    exit::{Exit, Fatal, print},
    secret_file, text,
};

/// The protobuf of an Ed25519 key up to its 96 bytes, as early versions of go-libp2p wrote it.
const LEGACY_ED25519_PREFIX: &[u8] = &[0x08, 0x01, 0x12, 96];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Generates an Ed25519 identity key, and prints its peer id
    New {
        /// Where to write the identity. It must not exist yet
        file: PathBuf,
    },
    /// Prints the peer id of an identity
    Show {
        /// A private key in libp2p's protobuf encoding, binary or base64, or - for standard input
        file: PathBuf,
    },
}

pub fn run(command: &Command) -> Result<Exit, Fatal> {
    let identity = match command {
        Command::New { file } => create(file)?,
        Command::Show { file } => load(file)?,
    };
    print(identity.public().to_peer_id())?;
    Ok(Exit::Passed)
}

fn create(path: &Path) -> Result<Keypair, Fatal> {
    let identity = Keypair::generate_ed25519();
    let encoded = Zeroizing::new(identity.to_protobuf_encoding().map_err(Fatal::local)?);
    secret_file::create(path, &encoded)?;
    Ok(identity)
}

pub fn load(path: &Path) -> Result<Keypair, Fatal> {
    let file = text::read_secret_bytes(path)?;
    decode_file(&file).map_err(|cause| {
        let expected = "not a private key in libp2p's protobuf encoding, binary or base64";
        Fatal::bad_file(path, format!("{expected}: {cause}"))
    })
}

/// A binary key starts with the byte 0x08, so it is never taken for base64.
fn decode_file(file: &[u8]) -> Result<Keypair, String> {
    let text = Zeroizing::new(text::decode(file));
    // The buffer has its full size at once, because growing it would leave unwiped copies.
    let mut digits = Zeroizing::new(Vec::with_capacity(text.len()));
    digits.extend(text.split_whitespace().flat_map(str::bytes));

    if digits.is_empty() {
        return Err("it is empty".into());
    }
    if text.contains("-----BEGIN ") {
        return Err("it is PEM, so it may be an ML-DSA key".into());
    }
    let hex = digits
        .strip_prefix(b"0x")
        .or(digits.strip_prefix(b"0X"))
        .unwrap_or(&digits);
    if hex.iter().all(u8::is_ascii_hexdigit) {
        return Err("it is in hex".into());
    }
    // A bare key may begin with any byte, but is seldom all text.
    if digits.is_ascii() && matches!(digits[0], b'{' | b'[' | b'"') {
        return Err("it is JSON: put only the key into a file".into());
    }
    match BASE64.decode(&digits) {
        Ok(protobuf) => decode_protobuf(&Zeroizing::new(protobuf)),
        Err(_) => decode_protobuf(file),
    }
}

fn decode_protobuf(protobuf: &[u8]) -> Result<Keypair, String> {
    if let Some(key) = protobuf.strip_prefix(LEGACY_ED25519_PREFIX) {
        return decode_legacy_ed25519(key);
    }
    // libp2p treats anything without a key type as RSA, and would give a misleading error.
    let without_line_end = protobuf
        .strip_suffix(b"\r\n")
        .or(protobuf.strip_suffix(b"\n"));
    let is_bare =
        |length| protobuf.len() == length || without_line_end.is_some_and(|it| it.len() == length);
    match protobuf {
        [0x08, 0..=3, 0x12, ..] if protobuf.len() != 32 => {
            Keypair::from_protobuf_encoding(protobuf).map_err(|cause| cause.to_string())
        }
        _ if is_bare(32) => Err("it is a bare key of 32 bytes, with no type".into()),
        _ if is_bare(64) => Err("it is a bare key pair of 64 bytes, with no type".into()),
        _ => Err("it does not begin with a key type".into()),
    }
}

/// The older form is the secret key, and then the public key twice.
fn decode_legacy_ed25519(key: &[u8]) -> Result<Keypair, String> {
    const DAMAGED: &str = "it is an Ed25519 key in the older 96-byte form, and is damaged";
    let (secret, public_twice) = key.split_first_chunk::<32>().ok_or(DAMAGED)?;
    let mut secret = Zeroizing::new(*secret);
    let identity = Keypair::ed25519_from_bytes(&mut *secret).map_err(|_| DAMAGED)?;
    let public = identity.public().try_into_ed25519().map_err(|_| DAMAGED)?;
    if public_twice != public.to_bytes().repeat(2) {
        return Err(DAMAGED.into());
    }
    Ok(identity)
}
