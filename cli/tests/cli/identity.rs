//! `identity`, and the forms of `--identity`.

use data_encoding::{BASE64, BASE64_MIME, HEXLOWER};
use libp2p::identity::Keypair;

use crate::support::{
    assert_has,
    swarms::{Node, key},
    tool::{Scratch, as_saved, probe, run},
};

/// The protobuf of an Ed25519 key, with its public half a second time.
fn in_96_bytes(identity: &Keypair) -> Vec<u8> {
    let pair = identity.clone().try_into_ed25519().unwrap().to_bytes();
    [&[0x08, 0x01, 0x12, 96], &pair[..], &pair[32..]].concat()
}

#[tokio::test]
async fn new_writes_a_private_identity_and_never_over_a_file() {
    let file = Scratch::new();
    let printed = run(&["identity", "new", file.path()])
        .await
        .expect(0)
        .stdout;
    let identity = Keypair::from_protobuf_encoding(&file.bytes()).unwrap();
    assert_eq!(printed, format!("{}\n", identity.public().to_peer_id()));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(
            std::fs::metadata(file.path()).unwrap().mode() & 0o777,
            0o600
        );
    }

    assert_has(
        &run(&["identity", "new", file.path()])
            .await
            .expect(2)
            .stderr,
        "exists",
    );
    assert_eq!(
        run(&["identity", "show", file.path()])
            .await
            .expect(0)
            .stdout,
        printed
    );
    assert_has(
        &run(&["identity", "new", "-"]).await.expect(2).stderr,
        "never printed",
    );
}

#[tokio::test]
async fn an_identity_may_be_base64_or_in_the_older_form() {
    let ed25519 = Keypair::generate_ed25519();
    let mut forms = vec![(in_96_bytes(&ed25519), ed25519.public())];
    for identity in [
        ed25519,
        Keypair::generate_secp256k1(),
        Keypair::generate_ecdsa(),
    ] {
        forms.push((identity.to_protobuf_encoding().unwrap(), identity.public()));
    }
    let node = Node::hybrid().serve().await;
    for (protobuf, public) in forms {
        let peer = public.to_peer_id();
        let base64 = BASE64.encode(&protobuf) + "\n";
        let mut files = as_saved(&base64);
        files.push(Scratch::with(BASE64_MIME.encode(&protobuf)));
        files.push(Scratch::with(protobuf));
        for file in &files {
            let ended = run(&["identity", "show", file.path()]).await.expect(0);
            assert_eq!(ended.stdout, format!("{peer}\n"));
        }
        let ended = probe(&["--identity", files[0].path(), &node.address]).await;
        assert_has(&ended.expect(0).stderr, &format!("probing as {peer}"));
    }
}

#[tokio::test]
async fn another_form_is_named_and_not_printed() {
    let mut damaged = in_96_bytes(&Keypair::generate_ed25519());
    damaged[99] ^= 1;
    let cases = [
        (damaged, "older 96-byte form, and is damaged"),
        (HEXLOWER.encode(&[0x5e; 32]).into(), "it is in hex"),
        (format!("0x{}\n", "5e".repeat(32)).into(), "it is in hex"),
        (vec![0x5e; 32], "a bare key of 32 bytes"),
        (vec![0x08; 32], "a bare key of 32 bytes"),
        (BASE64.encode(&[0xfe; 32]).into(), "a bare key of 32 bytes"),
        (br#"{"privKey": "5e5e5e5e"}"#.into(), "it is JSON"),
        (key(1).to_pkcs8_pem().as_bytes().into(), "it is PEM"),
        (Vec::new(), "it is empty"),
    ];
    for (content, cause) in cases {
        let ended = run(&["identity", "show", Scratch::with(content).path()])
            .await
            .expect(2);
        assert_has(&ended.stderr, cause);
        assert!(!ended.stderr.contains("5e5e5e"));
    }
}
