//! `revoke`.

use futures::future::join_all;
use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule};
use multibase::Base;

use crate::support::{
    assert_has,
    swarms::key,
    tool::{Scratch, as_saved, run},
};

#[tokio::test]
async fn each_line_of_a_peer_becomes_deny_and_every_other_byte_stays() {
    let [thief, other] = [PeerId::random(), PeerId::random()];
    let cid = multibase::encode(
        Base::Base32Lower,
        [&[1, 0x72], &thief.to_bytes()[..]].concat(),
    );
    let stolen = key(1).fingerprint().to_string();
    let text = |first: &str, second: &str| {
        format!(
            "# Zürich\n/dns4/hybrid.test/tcp/1/p2p/{thief}/  {first}# hybrid\n\
             {other} hybrid  # not {thief}\n\t{cid}\t{second}\n"
        )
    };
    let before = as_saved(&text("HYBRID", &stolen));
    let after = as_saved(&text("deny", "deny"));
    for (file, expected) in before.iter().zip(&after) {
        let first = run(&["revoke", file.path(), &thief.to_string(), &cid])
            .await
            .expect(0);
        let summary = format!("{}: 1 revoked, 0 unchanged", file.path());
        assert_eq!(
            first.stdout,
            format!("revoked {thief}, which had `{stolen}`\n{summary}\n")
        );
        assert_eq!(file.bytes(), expected.bytes());

        let second = run(&["revoke", file.path(), &cid]).await.expect(0);
        assert_eq!(
            second.stdout,
            format!("{}: 0 revoked, 1 unchanged\n", file.path())
        );
        assert_eq!(file.bytes(), expected.bytes());
    }
}

#[tokio::test]
async fn a_peer_with_no_line_gets_one_and_a_warning() {
    let peer = PeerId::random();
    let file = Scratch::with("* hybrid # all");
    let address = format!("/ip4/127.0.0.1/tcp/1/p2p/{peer}");
    let ended = run(&["revoke", file.path(), &address]).await.expect(0);
    assert_has(&ended.stderr, &format!("{peer} had no line"));
    assert_eq!(file.text(), format!("{peer} deny\n* hybrid # all"));
}

#[tokio::test]
async fn a_fault_in_another_line_is_reported_and_stops_no_revocation() {
    let [peer, other] = [PeerId::random(), PeerId::random()];
    let file = Scratch::with(format!("{other} dney\n{peer} hybrid\n"));
    let ended = run(&["revoke", file.path(), &peer.to_string()]).await;
    assert_has(&ended.expect(0).stderr, "line 1: \"dney\" is not a rule");
    assert_eq!(file.text(), format!("{other} dney\n{peer} deny\n"));
}

#[tokio::test]
async fn another_peer_with_the_revoked_key_is_pointed_out() {
    let [thief, twin] = [PeerId::random(), PeerId::random()];
    let stolen = key(1).fingerprint();
    let file = Scratch::with(format!("{thief} {stolen}\n{twin} {stolen}\n"));
    let ended = run(&["revoke", file.path(), &thief.to_string()]).await;
    assert_has(
        &ended.expect(0).stderr,
        "lines 1, 2: different peers have the same key",
    );
}

#[tokio::test]
async fn bad_input_changes_nothing() {
    let peer = PeerId::random().to_string();
    let file = Scratch::with("* hybrid\n");
    for bad in [
        "*",
        "12D3KooWcut",
        "#",
        "/ip4/127.0.0.1/tcp/1",
        &format!("{peer} any #"),
    ] {
        let ended = run(&["revoke", file.path(), &peer, bad]).await.expect(2);
        assert_has(&ended.stderr, "expected a peer id");
        assert_eq!(file.text(), "* hybrid\n");
    }

    let broken = Scratch::with("nobody any\n");
    assert_has(
        &run(&["revoke", broken.path(), &peer])
            .await
            .expect(2)
            .stderr,
        "line 1",
    );
    assert_eq!(broken.text(), "nobody any\n");

    let missing = Scratch::new();
    assert_has(
        &run(&["revoke", missing.path(), &peer])
            .await
            .expect(2)
            .stderr,
        "cannot read it",
    );
    assert!(!missing.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_at_once_lose_no_revocation() {
    let peers: Vec<PeerId> = (0..2000).map(|_| PeerId::random()).collect();
    let text: String = peers
        .iter()
        .map(|peer| format!("{peer} hybrid\n"))
        .collect();
    let file = Scratch::with(text + "* deny\n");
    let revoke = async |peer: &PeerId| {
        run(&["revoke", file.path(), &peer.to_string()])
            .await
            .expect(0)
    };
    join_all(peers[..8].iter().map(revoke)).await;

    let rules = KnownPeers::load(file.path()).unwrap();
    assert!(peers[..8].iter().all(|peer| rules.rule(peer) == Rule::Deny));
    assert!(
        peers[8..]
            .iter()
            .all(|peer| rules.rule(peer) == Rule::Hybrid)
    );
}
