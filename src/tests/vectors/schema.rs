//! The format of a vector file. The specification describes each field.

use serde::{Deserialize, Serialize};

use crate::{
    Protocol,
    tests::support::exchange::{Inputs, PROTOCOLS},
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hex(#[serde(with = "hex")] pub(crate) Vec<u8>);

impl Hex {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().to_vec())
    }

    pub(crate) fn array(&self) -> [u8; 32] {
        self.0[..].try_into().unwrap()
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) protocol: String,
    pub(crate) source: String,
    pub(crate) vectors: Vec<Vector>,
}

impl File {
    pub(crate) fn protocol(&self) -> Protocol {
        let is_named = |protocol: &Protocol| protocol.noise_name() == self.protocol;
        PROTOCOLS.into_iter().find(is_named).expect(&self.protocol)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vector {
    pub(crate) vector_index: u8,
    pub(crate) description: String,
    pub(crate) static_i_private: Hex,
    pub(crate) static_r_private: Hex,
    pub(crate) ephemeral_dh_i_private: Hex,
    pub(crate) ephemeral_dh_r_private: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) kem_keygen_seed: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) encap_seed_hex: Hex,
    pub(crate) prologue: Hex,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) identity_i: Option<Identity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) identity_r: Option<Identity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) downgrade: Option<bool>,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) payload_a: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) payload_b: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) payload_c: Hex,
    pub(crate) msg_a: Hex,
    pub(crate) msg_b: Hex,
    pub(crate) msg_c: Hex,
    pub(crate) handshake_hash: Hex,
    pub(crate) cs1_k: Hex,
    pub(crate) cs2_k: Hex,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) transport: Vec<TransportFrame>,
}

impl Vector {
    pub(crate) fn inputs(&self, protocol: Protocol) -> Inputs {
        Inputs {
            protocol,
            prologue: self.prologue.0.clone(),
            static_secrets: [self.static_i_private.array(), self.static_r_private.array()],
            entropy: [
                [&self.ephemeral_dh_i_private.0[..], &self.kem_keygen_seed.0].concat(),
                [&self.ephemeral_dh_r_private.0[..], &self.encap_seed_hex.0].concat(),
            ],
            payloads: [&self.payload_a, &self.payload_b, &self.payload_c].map(|p| p.0.clone()),
        }
    }

    pub(crate) fn messages(&self) -> [Vec<u8>; 3] {
        [&self.msg_a, &self.msg_b, &self.msg_c].map(|message| message.0.clone())
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) ed25519_seed: Hex,
    pub(crate) peer_id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) security_protocols: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unsigned_protocols: Vec<String>,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) payload_hash: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) transcript_signed_bytes: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) transcript_sig: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) ml_dsa_seed: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) ml_dsa_rnd: Hex,
    #[serde(default, skip_serializing_if = "Hex::is_empty")]
    pub(crate) ml_dsa_signed_bytes: Hex,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sender {
    Initiator,
    Responder,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct TransportFrame {
    pub(crate) sender: Sender,
    pub(crate) plaintext: Hex,
    pub(crate) ciphertext: Hex,
}
