//! The sizes of RSA identities.

use aws_lc_rs::{encoding::AsDer, rsa};
use libp2p_identity::Keypair;

use super::support::{
    assert_fails,
    peers::{SIDES, meet_edited, new_config},
};
use crate::{Error, payload::Payload};

/// An RSA-1024 key in libp2p's encoding, and its signature over the scripted peer's static key.
/// OpenSSL made both.
const SMALL_KEY: &str = "080012a201\
    30819f300d06092a864886f70d010101050003818d0030818902818100a6d91ef1422f946a0dfb8a08cac2a7d115\
    e0dacabddefb8fa88b862f6b01d248af4ccae109def7e29efeff7c032f317614575285fcf95b9e7b6543d9c60f09\
    f2bb7a003df59d4c6b48c958c5ca32bdf85a6389880d58f31f6a413e8d1c3f639e518c88d6ee8e4bacf445a41a7f\
    57ec29915e85466adef4e91390b8fb83d3ae430203010001";
const SMALL_KEY_SIGNATURE: &str = "\
    04076882a09d996e1381325d4730c5884404fa5359c89ccee574aa24a82e053e10231428ab45f4fde6d767d8bd18\
    478a6919e3fe701718957be5f3bfd850e88112a489cd4e83579d28d455cdc19a5f7a463e6d315137aed8bb8327b0\
    f70c44b52cd2265000edb653d63b9839f33277c733462f139d56812d82ddcf4b7df82f7c";

fn rsa_identity() -> Keypair {
    let key = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
    Keypair::rsa_from_pkcs8(&mut key.as_der().unwrap().as_ref().to_vec()).unwrap()
}

#[test]
fn a_key_of_a_size_that_libp2p_does_not_take_is_named_as_such() {
    let good_key = rsa_identity().public().encode_protobuf();
    for side in SIDES {
        let with_key = |key: Vec<u8>| {
            let edit = |payload: &mut Payload, _: &_, _: &_| {
                payload.identity_key = key;
                payload.identity_sig = hex::decode(SMALL_KEY_SIGNATURE).unwrap();
            };
            meet_edited(new_config(), side, edit).ours
        };
        let error = with_key(hex::decode(SMALL_KEY).unwrap()).unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("has 1024 bits, outside the range 2048 to 8192"),
            "{error}"
        );
        assert_fails!(with_key(good_key.clone()), Error::BadSignature);
    }
}
