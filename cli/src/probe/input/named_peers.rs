//! The peer ids that a file of targets names.
//!
//! A file can tie a peer id to an address in more ways than the reader knows. So if a file has a
//! peer id outside its addresses, each address with no id must answer with an id from the file.

use std::collections::HashSet;

use libp2p::PeerId;
use libp2p_noise_hfs::internal::parse_peer_id;

use super::tokens::{Syntax, Tokens, is_multiaddr, starts_like_peer_id};

/// A SHA-256 hash in base58 has 46 characters, and no peer id is shorter.
const MIN_PEER_ID_LEN: usize = 46;

pub struct NamedPeers {
    pub file: String,
    peers: HashSet<PeerId>,
}

impl NamedPeers {
    /// `None` if every peer id in the file is part of an address.
    pub fn find(file: &str, content: &str, syntax: Syntax) -> Option<Self> {
        let mut peers = HashSet::new();
        let mut has_loose_id = false;
        let tokens = content.lines().flat_map(|line| Tokens::new(line, syntax));
        for text in tokens.filter_map(|(_, token)| token.text()) {
            let is_address = is_multiaddr(text) && !text.starts_with("/p2p/");
            for part in text.split(|c: char| !c.is_ascii_alphanumeric()) {
                let peer = parse(part);
                // A mistyped id counts too, so that the typo does not disable the check.
                has_loose_id |= !is_address && (peer.is_some() || starts_like_peer_id(part));
                peers.extend(peer);
            }
        }
        has_loose_id.then(|| Self {
            file: file.into(),
            peers,
        })
    }

    pub fn contains(&self, peer: &PeerId) -> bool {
        self.peers.contains(peer)
    }
}

fn parse(word: &str) -> Option<PeerId> {
    if word.len() < MIN_PEER_ID_LEN {
        return None;
    }
    parse_peer_id(word).ok()
}
