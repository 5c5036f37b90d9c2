use std::sync::LazyLock;

use libp2p_core::multihash::Multihash;
use libp2p_identity::Keypair;

use super::fixture::ROLES;
use crate::{
    DowngradeCheck, MlDsaKey, Policy,
    noise::Claim,
    payload::{
        Extensions, LocalIdentity, VerifiedPeer,
        certhashes::{self, Certhashes},
        co_signature, muxers, of_listener, protocol_list,
    },
    protocol::{CLASSICAL_ID, HYBRID_ID, Negotiated},
    security::CoSignature,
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
    let checked =
        VerifiedPeer::verify(&claim, &Default::default()).and_then(|(peer, extensions)| {
            let (role, offered) = (ROLES[usize::from(mode % 2)], Policy::PreferHybrid.ids(&[]));
            let shown = co_signature::verify(&peer, &extensions, Negotiated::new(role, HYBRID_ID));
            if let CoSignature::By(fingerprint) = shown {
                assert_eq!(fingerprint, KEY.fingerprint(), "a co-signature was forged");
            }
            muxers::agree(&["/yamux/1.0.0".into()], &extensions, role)?;
            let negotiation = DowngradeCheck::Enforce.apply(
                &peer,
                &extensions,
                &offered,
                Negotiated::new(role, CLASSICAL_ID),
            );
            negotiation.and(certhashes::check(&extensions, &certhashes()))
        });
    if let Err(error) = checked {
        assert!(!format!("{error} {error:?}").contains(char::is_control));
    }
}

/// Honest payloads of `identity`, without and with the extensions.
pub fn payload_seeds(identity: &Keypair) -> Vec<Vec<u8>> {
    let local = LocalIdentity::new(identity, &STATIC_KEY).unwrap();
    let offered = Policy::AcceptHybrid.ids(&[]);
    let mut list = protocol_list::sign(&local, &offered, &PAYLOAD_HASH).unwrap();
    list.webtransport_certhashes = certhashes::encode(&certhashes());
    list.stream_muxers = vec!["/yamux/1.0.0".into()];
    let signer = Negotiated::new(ROLES[0], HYBRID_ID);
    list.co_signature = co_signature::sign(&KEY, &local, signer, &PAYLOAD_HASH).unwrap();
    vec![
        [vec![0], of_listener(&local, Extensions::default())].concat(),
        [vec![1], of_listener(&local, list)].concat(),
    ]
}
