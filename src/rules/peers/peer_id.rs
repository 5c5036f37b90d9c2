//! Peer ids as text.

use libp2p_identity::PeerId;

use crate::parse::ParseError;

/// Decoding base58 takes quadratic time, so longer text is refused first. No peer id is near this.
const MAX_PEER_ID_LEN: usize = 128;

/// Parses a peer id in base58, or as a CID in any base.
pub fn parse_peer_id(word: &str) -> Result<PeerId, ParseError> {
    let error = || {
        let expected = "a peer id: base58, in which letter case matters, or a CID";
        ParseError::new(word, expected)
    };
    if word.len() > MAX_PEER_ID_LEN {
        return Err(error());
    }
    if let Ok(peer) = word.parse() {
        return Ok(peer);
    }
    peer_id_from_cid(word).ok_or_else(error)
}

fn peer_id_from_cid(word: &str) -> Option<PeerId> {
    const CID_VERSION: u8 = 0x01;
    const LIBP2P_KEY_CODEC: u8 = 0x72;

    let (_base, bytes) = multibase::decode(word).ok()?;
    let multihash = bytes.strip_prefix(&[CID_VERSION, LIBP2P_KEY_CODEC])?;
    PeerId::from_bytes(multihash).ok()
}
