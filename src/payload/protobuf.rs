//! The protobuf that messages B and C carry. Fields that are not declared here are skipped.

use prost::{DecodeError, Message};

/// `NoiseHandshakePayload`. A peer's is decoded with `read`.
#[derive(Message)]
pub(crate) struct Payload {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) identity_key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) identity_sig: Vec<u8>,
    #[prost(message, optional, tag = "4")]
    pub(crate) extensions: Option<Extensions>,
}

/// `NoiseExtensions`. Strings are only ever compared, so they are read as bytes.
#[derive(Message, PartialEq)]
pub(crate) struct Extensions {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub(crate) webtransport_certhashes: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "2")]
    pub(crate) stream_muxers: Vec<Vec<u8>>,
    #[prost(bytes = "vec", repeated, tag = "4")]
    pub(crate) security_protocols: Vec<Vec<u8>>,
    #[prost(bytes = "vec", tag = "5")]
    pub(crate) transcript_sig: Vec<u8>,
    #[prost(bytes = "vec", tag = "20465")]
    pub(crate) co_signature: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "20466")]
    pub(crate) unsigned_protocols: Vec<Vec<u8>>,
}

/// A `Payload` whose extensions are still bytes.
#[derive(Message)]
struct Envelope {
    #[prost(bytes = "vec", tag = "1")]
    identity_key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    identity_sig: Vec<u8>,
    #[prost(bytes = "vec", repeated, tag = "4")]
    extensions: Vec<Vec<u8>>,
}

/// The one extension whose wire type libp2p-noise insists on.
#[derive(Message)]
struct CerthashesAlone {
    #[prost(bytes = "vec", repeated, tag = "1")]
    certhashes: Vec<Vec<u8>>,
}

impl Payload {
    /// Unlike `decode`, skips an extension that has a known number and another wire type. Most
    /// of the numbers are unregistered, so another implementation may use them for anything.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, DecodeError> {
        let envelope = Envelope::decode(bytes)?;
        let mut extensions = Extensions::default();
        for part in &envelope.extensions {
            CerthashesAlone::decode(&part[..])?;
            for field in length_delimited_fields(part) {
                extensions.merge(field)?;
            }
        }
        Ok(Self {
            identity_key: envelope.identity_key,
            identity_sig: envelope.identity_sig,
            extensions: (!envelope.extensions.is_empty()).then_some(extensions),
        })
    }
}

/// Each with its key, from a message that is known to be well formed.
fn length_delimited_fields(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    const LENGTH_DELIMITED: u64 = 2;
    let mut open_groups = 0_i32;
    std::iter::from_fn(move || {
        loop {
            let field = rest;
            let wire_type = take_varint(&mut rest)? & 7;
            let length = match wire_type {
                0 => take_varint(&mut rest).map(|_| 0)?,
                1 => 8,
                LENGTH_DELIMITED => take_varint(&mut rest)?.try_into().ok()?,
                5 => 4,
                start_or_end => {
                    open_groups += if start_or_end == 3 { 1 } else { -1 };
                    0
                }
            };
            rest = rest.get(length..)?;
            if wire_type == LENGTH_DELIMITED && open_groups == 0 {
                return Some(&field[..field.len() - rest.len()]);
            }
        }
    })
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let last = rest.iter().position(|&byte| byte < 0x80)?;
    let high_to_low = rest.split_off(..=last)?.iter().rev();
    Some(high_to_low.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
