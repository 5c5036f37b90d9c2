//! The signatures of a signed list. `spec/signed-list.md` has the format.

use std::collections::HashSet;

use data_encoding::HEXLOWER;
use libp2p_noise_hfs::{
    Fingerprint,
    internal::{
        ListSignature, digest_bytes,
        known_peers::{END_MARKER, HEADER_MARKER, Header, has_marker, marked_words},
    },
};

use crate::rules::line::{Line, lines};

const SIGNATURE_MARKER: &str = "noise-hfs-signature";
/// Bounds the work that an untrusted file can cause.
pub const MAX_SIGNATURES: usize = 256;

pub struct SignedList {
    pub header: Header,
    /// Not yet verified.
    pub signatures: Vec<Signature>,
}

pub struct Signature {
    pub line_number: usize,
    pub value: ListSignature,
}

impl SignedList {
    /// `None` for a file with no header and no signature. No error quotes the file.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let Some(header) = parse_header(text)? else {
            return Ok(None);
        };
        let mut signatures = Vec::new();
        for line in lines(text).filter(is_signature) {
            if signatures.len() == MAX_SIGNATURES {
                return Err(format!("it has more than {MAX_SIGNATURES} signatures"));
            }
            let line_number = line.number;
            let value = parse_signature(line.text)
                .map_err(|cause| format!("line {line_number}: the signature: {cause}"))?;
            signatures.push(Signature { line_number, value });
        }
        Ok(Some(Self { header, signatures }))
    }

    /// The signatures of the header that verify, one for each signer, in the order of the file.
    pub fn valid_signatures(&self) -> Vec<&ListSignature> {
        let message = message(&self.header);
        let mut seen = HashSet::new();
        self.signatures
            .iter()
            .map(|signature| &signature.value)
            .filter(|signature| signature.verifies(&message) && seen.insert(signature.signer()))
            .collect()
    }

    pub fn signers(&self) -> Vec<Fingerprint> {
        self.valid_signatures()
            .into_iter()
            .map(ListSignature::signer)
            .collect()
    }

    /// The line of the first signature that does not verify.
    pub fn first_invalid_line(&self) -> Option<usize> {
        let message = message(&self.header);
        self.signatures
            .iter()
            .find(|signature| !signature.value.verifies(&message))
            .map(|signature| signature.line_number)
    }
}

/// Reads the header alone. `None` for a file with no header and no signature.
pub fn parse_header(text: &str) -> Result<Option<Header>, String> {
    let header = Header::find(text)?;
    if header.is_none() && lines(text).any(|line| is_signature(&line)) {
        return Err(format!(
            "it has a signature, but has lost its header, the line `# {HEADER_MARKER} …`"
        ));
    }
    Ok(header)
}

pub fn is_header(line: &Line<'_>) -> bool {
    has_marker(line.text, HEADER_MARKER)
}

pub fn is_signature(line: &Line<'_>) -> bool {
    has_marker(line.text, SIGNATURE_MARKER)
}

pub fn is_end(line: &Line<'_>) -> bool {
    has_marker(line.text, END_MARKER)
}

/// The bytes that are signed.
pub fn message(header: &Header) -> Vec<u8> {
    let network = header.network.to_string();
    let mut message = vec![network.len() as u8];
    message.extend_from_slice(network.as_bytes());
    message.extend_from_slice(&header.serial.to_be_bytes());
    message.extend_from_slice(&header.expires.unix_seconds.to_be_bytes());
    message.extend_from_slice(&digest_bytes(header.digest));
    message
}

pub fn header_line(header: &Header) -> String {
    format!(
        "# {HEADER_MARKER} v1 network={} serial={} expires={} digest={}",
        header.network, header.serial, header.expires, header.digest
    )
}

pub fn signature_line(signature: &ListSignature) -> String {
    let hex = HEXLOWER.encode(&signature.to_bytes());
    format!("# {SIGNATURE_MARKER} v1 {hex}")
}

fn parse_signature(line: &str) -> Result<ListSignature, &'static str> {
    const DAMAGED: &str = "it is damaged or cut short";
    let [hex] = &marked_words(line)?[..] else {
        return Err(DAMAGED);
    };
    let bytes = HEXLOWER.decode(hex.as_bytes()).map_err(|_| DAMAGED)?;
    ListSignature::from_bytes(&bytes).ok_or(DAMAGED)
}

/// For the fuzzer: the header and the signatures of a file, as `sign` would write them.
#[cfg(fuzzing)]
pub fn rewrite_signed_list(text: &str) -> Result<String, String> {
    let Some(list) = SignedList::parse(text)? else {
        return Ok(String::new());
    };
    let mut lines = vec![header_line(&list.header)];
    for signature in &list.signatures {
        lines.push(signature_line(&signature.value));
    }
    Ok(lines.join("\n"))
}
