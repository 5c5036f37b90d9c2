//! The key file, version 1: PKCS#8 in PEM. No error quotes the file.

use base64ct::{Base64, Encoding};
use pkcs8::{
    ObjectIdentifier, PrivateKeyInfoRef,
    der::{Decode, ErrorKind},
};
use zeroize::Zeroizing;

use crate::crypto::Secret;

const LABEL: &str = "PRIVATE KEY";
const ML_DSA_65: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.3.18");
const CUT_SHORT: &str = "the file is cut short";

/// The DER of a `PrivateKeyInfo` for ML-DSA-65 in the seed form, up to the seed.
const BEFORE_SEED: &[u8] =
    b"\x30\x34\x02\x01\x00\x30\x0b\x06\x09\x60\x86\x48\x01\x65\x03\x04\x03\x12\x04\x22\x80\x20";

pub(super) struct Stored {
    pub(super) seed: Secret,
    pub(super) expanded: Option<Zeroizing<Vec<u8>>>,
}

pub(super) fn encode(seed: &Secret) -> Zeroizing<String> {
    let der = Zeroizing::new([BEFORE_SEED, &seed[..]].concat());
    let base64 = Zeroizing::new(Base64::encode_string(&der));
    let (first, second) = base64.split_at(64);
    let lines = [
        "-----BEGIN ",
        LABEL,
        "-----\n",
        first,
        "\n",
        second,
        "\n-----END ",
        LABEL,
        "-----\n",
    ];
    Zeroizing::new(lines.concat())
}

pub(super) fn decode(text: &str) -> Result<Stored, String> {
    let body = private_key_block(text)?;
    // Sized at once, since a buffer that grows leaves copies behind.
    let mut buffer = Zeroizing::new(Vec::with_capacity(body.len()));
    buffer.extend(body.split_whitespace().flat_map(str::bytes));
    let der =
        Base64::decode_in_place(&mut buffer).map_err(|_| "its base64 is damaged or cut short")?;
    let info = PrivateKeyInfoRef::from_der(der).map_err(|cause| match cause.kind() {
        ErrorKind::Incomplete { .. } => CUT_SHORT,
        _ => "it is not PKCS#8, or is damaged",
    })?;
    if info.algorithm.oid != ML_DSA_65 {
        let algorithm = name_of(info.algorithm.oid);
        return Err(format!("its algorithm is {algorithm}, not ML-DSA-65"));
    }
    seed_in(info.private_key.as_bytes()).map_err(String::from)
}

/// The base64 of the one block that is labelled `PRIVATE KEY`.
fn private_key_block(text: &str) -> Result<&str, &'static str> {
    let blocks = text.split("-----BEGIN ").skip(1);
    let blocks =
        Vec::from_iter(blocks.map(|block| block.split_once("-----").unwrap_or((block, ""))));
    let has = |part| blocks.iter().any(|(label, _)| label.contains(part));
    match Vec::from_iter(blocks.iter().filter(|(label, _)| *label == LABEL))[..] {
        [(_, rest)] => Ok(rest.split_once("-----END ").ok_or(CUT_SHORT)?.0),
        [_, _, ..] => Err("it holds more than one private key"),
        [] if has("ENCRYPTED") => Err("it is encrypted; `openssl pkey` writes a plain copy"),
        [] if has(" PRIVATE KEY") => Err("it is a key of another algorithm, not ML-DSA-65"),
        [] if has("PUBLIC KEY") || has("CERTIFICATE") => {
            Err("it is a public key, not a private one")
        }
        [] => Err("it has no line `-----BEGIN PRIVATE KEY-----`"),
    }
}

/// The three forms of RFC 9881, and two from before it. DER gives each just one encoding.
fn seed_in(private_key: &[u8]) -> Result<Stored, &'static str> {
    const DAMAGED: &str = "its private key is damaged";
    let (seed, expanded) = match private_key {
        // First, since a bare seed may start with any tag.
        seed if seed.len() == 32 => (seed, None),
        [0x80 | 0x04, 32, seed @ ..] => (seed, None),
        [0x30, 0x82, 0x0f, 0xe6, 0x04, 32, both @ ..] => match both.split_at_checked(32) {
            Some((seed, [0x04, 0x82, 0x0f, 0xc0, expanded @ ..])) if expanded.len() == 4032 => {
                (seed, Some(Zeroizing::new(expanded.to_vec())))
            }
            _ => return Err(DAMAGED),
        },
        [0x04, ..] => return Err("it holds the expanded key alone, without the seed"),
        _ => return Err(DAMAGED),
    };
    let seed = Secret::new(seed.try_into().map_err(|_| DAMAGED)?);
    Ok(Stored { seed, expanded })
}

fn name_of(algorithm: ObjectIdentifier) -> String {
    match algorithm.to_string().as_str() {
        "2.16.840.1.101.3.4.3.17" => "ML-DSA-44",
        "2.16.840.1.101.3.4.3.19" => "ML-DSA-87",
        "1.3.101.112" => "Ed25519",
        "1.2.840.10045.2.1" => "ECDSA",
        "1.2.840.113549.1.1.1" => "RSA",
        other => other,
    }
    .into()
}
