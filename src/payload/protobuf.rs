//! The protobuf that messages B and C carry. Fields that are not declared here are skipped.

use prost::{
    DecodeError, Message,
    bytes::{Buf, BufMut},
    encoding::{
        DecodeContext,
        WireType::{self, LengthDelimited},
        bytes, skip_field,
    },
};

/// `NoiseHandshakePayload`.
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
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Extensions {
    pub(crate) webtransport_certhashes: Vec<Vec<u8>>,
    pub(crate) stream_muxers: Vec<Vec<u8>>,
    pub(crate) security_protocols: Vec<Vec<u8>>,
    pub(crate) transcript_sig: Vec<u8>,
    pub(crate) co_signature: Vec<u8>,
}

const CERTHASHES: u32 = 1;
const MUXERS: u32 = 2;
const PROTOCOLS: u32 = 4;
const TRANSCRIPT_SIG: u32 = 5;
const CO_SIGNATURE: u32 = 20465;

impl Extensions {
    fn fields(&self) -> impl Iterator<Item = (u32, &Vec<u8>)> {
        let repeated = [
            (CERTHASHES, &self.webtransport_certhashes),
            (MUXERS, &self.stream_muxers),
            (PROTOCOLS, &self.security_protocols),
        ];
        let optional = [
            (TRANSCRIPT_SIG, &self.transcript_sig),
            (CO_SIGNATURE, &self.co_signature),
        ];
        repeated
            .into_iter()
            .flat_map(|(tag, values)| values.iter().map(move |value| (tag, value)))
            .chain(optional.into_iter().filter(|(_, value)| !value.is_empty()))
    }
}

/// Not derived, because derived code fails on a known number with another wire type. Most of
/// these numbers are unregistered, so another implementation may use them for anything.
impl Message for Extensions {
    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buf: &mut impl Buf,
        ctx: DecodeContext,
    ) -> Result<(), DecodeError> {
        let values = match (tag, wire_type) {
            (CERTHASHES, _) => &mut self.webtransport_certhashes,
            (MUXERS, LengthDelimited) => &mut self.stream_muxers,
            (PROTOCOLS, LengthDelimited) => &mut self.security_protocols,
            (TRANSCRIPT_SIG, LengthDelimited) => {
                return bytes::merge(wire_type, &mut self.transcript_sig, buf, ctx);
            }
            (CO_SIGNATURE, LengthDelimited) => {
                return bytes::merge(wire_type, &mut self.co_signature, buf, ctx);
            }
            _ => return skip_field(wire_type, tag, buf, ctx),
        };
        bytes::merge_repeated(wire_type, values, buf, ctx)
    }

    fn encode_raw(&self, buf: &mut impl BufMut) {
        self.fields()
            .for_each(|(tag, value)| bytes::encode(tag, value, buf));
    }

    fn encoded_len(&self) -> usize {
        self.fields()
            .map(|(tag, value)| bytes::encoded_len(tag, value))
            .sum()
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
