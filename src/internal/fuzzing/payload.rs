//! The checks on a decrypted payload, which the fuzzer writes.

use std::sync::LazyLock;

use libp2p_core::{Endpoint, multihash::Multihash};
use libp2p_identity::Keypair;

use crate::{
    DowngradeCheck, Error, MlDsaKey, Policy,
    noise::{CLASSICAL_ID, Claim, HYBRID_ID},
    payload::{
        Extensions, LocalIdentity, SignatureCache, VerifiedPeer,
        certhashes::{self, Certhashes},
        co_signature, encode_ids, muxers, of_listener, protocol_list,
    },
    security::{CoSignature, Negotiated},
};

const STATIC_KEY: [u8; 32] = [1; 32];
const PAYLOAD_HASH: [u8; 32] = [2; 32];

static KEY: LazyLock<MlDsaKey> = LazyLock::new(|| MlDsaKey::from_seed(&[4; 32]).unwrap());

fn certhashes() -> Certhashes {
    [Multihash::wrap(0x12, &[3; 32]).unwrap()].into()
}

/// Runs every check on a decrypted payload. No error may hold a control character.
pub fn payload(input: &[u8]) {
    let Some((&mode, payload)) = input.split_first() else {
        return;
    };
    let claim = Claim {
        static_key: STATIC_KEY,
        payload,
        payload_hash: PAYLOAD_HASH,
    };
    let role = match mode % 2 {
        0 => Endpoint::Dialer,
        _ => Endpoint::Listener,
    };
    if let Err(error) = check(&claim, role) {
        assert!(!format!("{error} {error:?}").contains(char::is_control));
    }
}

fn check(claim: &Claim<'_>, role: Endpoint) -> Result<(), Error> {
    let (peer, extensions) = VerifiedPeer::verify(claim, &SignatureCache::default())?;

    let hybrid = Negotiated::new(role, HYBRID_ID);
    if let CoSignature::By(fingerprint) = co_signature::verify(&peer, &extensions, hybrid) {
        assert_eq!(fingerprint, KEY.fingerprint(), "a co-signature was forged");
    }
    muxers::agree(&["/yamux/1.0.0".into()], &extensions, role)?;

    // The certhashes are checked even if the protocol list is refused.
    let offered = Policy::PreferHybrid.ids(&[]);
    let classical = Negotiated::new(role, CLASSICAL_ID);
    let list_result = DowngradeCheck::Enforce.apply(&peer, &extensions, &offered, classical);
    let certhash_result = certhashes::check(&extensions, &certhashes());
    list_result.and(certhash_result)
}

/// Honest payloads of `identity`, without and with the extensions.
pub fn payload_seeds(identity: &Keypair) -> Vec<Vec<u8>> {
    let local = LocalIdentity::new(identity, &STATIC_KEY).unwrap();
    let offered = Policy::AcceptHybrid.ids(&[]);
    let ids = encode_ids(&offered);
    let signed = protocol_list::signed_bytes(&PAYLOAD_HASH, &ids).unwrap();
    let mut extensions = Extensions {
        transcript_sig: identity.sign(&signed).unwrap(),
        security_protocols: ids.clone(),
        unsigned_protocols: ids,
        ..Extensions::default()
    };
    extensions.webtransport_certhashes = certhashes::encode(&certhashes());
    extensions.stream_muxers = vec!["/yamux/1.0.0".into()];
    let signer = Negotiated::new(Endpoint::Dialer, HYBRID_ID);
    extensions.co_signature = co_signature::sign(&KEY, &local, signer, &PAYLOAD_HASH).unwrap();
    vec![
        [vec![0], of_listener(&local, Extensions::default())].concat(),
        [vec![1], of_listener(&local, extensions)].concat(),
    ]
}
