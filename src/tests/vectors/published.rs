//! Expected values that do not come from this crate.
//!
//! The hashes and keys were published by paschal533 in github.com/paschal533/pq-noise-artifacts,
//! `vectors/pqc-test-vectors.json` at commit 0c78eb17, under CC BY 4.0.

use super::{HYBRID_FILE, load};
use crate::crypto::hash::sha256;

/// Per vector: the handshake hash, the two split keys, and the SHA-256 of messages A, B and C.
const PUBLISHED: [[&str; 4]; 5] = [
    [
        "b5a3c9854777aa5dad0a633c769bcc6662713f20f14e0371e4bfd253e1869eef",
        "0a825d67cbf14170dcccf6f5c54d50f46a9a23541122654f5bec41ef0a5657e5",
        "f8546817671a440fd8df45b26fd6b45ebbf39e4207455ca12bc6d56ac0b35ebc",
        "e283c02e3ee8341f87bc2f274df2e9bffedacca41e132a6bee9b8865422b3160",
    ],
    [
        "50e755712c5868f17eff3cb04fce684b6401fc59fa491f16c18af1f8d69fdf5d",
        "aa143be94bcfb2ebb59fd99e0f1c71cae2d4754ca3fe0e7b898e0a7ddda5ea6c",
        "fb1f9bc96bdba7cd9c437a573944abafbfcda24bc474a9495d23645db7db393d",
        "40b109c9ab80467b5f7e1a7c1d30a7e791660f5702bc84f184f92890dbad173e",
    ],
    [
        "1c7ed2de225611fde19364a9185cba5b3a57253af0ae6200f289527b6c4484db",
        "42922fb7bab1dde089f464e9bc525f99f272447f0e9a7948bcd8ba929d5cc4da",
        "3cacd98adce72d5fe65927e8df29d394c76c566b7619f696a038d0ad833b64cd",
        "875a2eb56d914aa2be0b26e0fef5ab4918dd11169e68357f89bf22c31c8a50d1",
    ],
    [
        "770351da42cebf58ba52b9a49d7c991dd870c42130fe2e41ef499f8547237c26",
        "4dc6ea657c1179d9cd83adfa2ad004e5b808682d531b72ee6b1548c4c584eb19",
        "2097e5211c3d8e0edaa9be75542691cb5681276ba2ef0995a9e85b7e23fff4bc",
        "4694916187fc7bcce5a8b30a5599a88db316d3c90420da33bb908cc2271d5862",
    ],
    [
        "1a4caf599d82b7de6605d8f20745e05067fa4f0d6ee755bc1382775b6e3890e4",
        "79552abe46606dbbd83160a07c7be1ef18416c0d232139d49e123ef421ebd2ac",
        "f87b71e7a2c37470959b6a4baa762c82458fa011446ea1ed50047ca8de58e883",
        "07cd9bab7e5388ca29412a1be857938dc80a01057fc64f6514c57ffe1dede6f3",
    ],
];

#[test]
fn the_first_five_vectors_are_the_published_ones() {
    let vectors = load(HYBRID_FILE).vectors;
    for (vector, published) in vectors[..5].iter().zip(PUBLISHED) {
        let messages = sha256(&[&vector.messages().concat()]);
        let actual = [
            vector.handshake_hash.array(),
            vector.cs1_k.array(),
            vector.cs2_k.array(),
            messages,
        ];
        assert_eq!(actual.map(hex::encode), published);
    }
}
