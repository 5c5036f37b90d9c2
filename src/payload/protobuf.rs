//! The protobuf that messages B and C carry. Fields that are not declared here are skipped.

/// `NoiseHandshakePayload`.
#[derive(prost::Message)]
pub(crate) struct Payload {
    #[prost(bytes = "vec", tag = "1")]
    pub(crate) identity_key: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(crate) identity_sig: Vec<u8>,
    #[prost(message, optional, tag = "4")]
    pub(crate) extensions: Option<Extensions>,
}

/// `NoiseExtensions`. Field 2, `stream_muxers`, is left out on purpose: a js-libp2p peer that got
/// it would skip the muxer negotiation, which rust-libp2p always runs. Field 3 is py-libp2p's.
#[derive(PartialEq, prost::Message)]
pub(crate) struct Extensions {
    #[prost(bytes = "vec", repeated, tag = "1")]
    pub(crate) webtransport_certhashes: Vec<Vec<u8>>,
    /// Strings on the wire. They are only ever compared, so they are read as bytes.
    #[prost(bytes = "vec", repeated, tag = "4")]
    pub(crate) security_protocols: Vec<Vec<u8>>,
    #[prost(bytes = "vec", tag = "5")]
    pub(crate) transcript_sig: Vec<u8>,
}
