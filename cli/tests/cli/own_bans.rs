//! The operator's own `deny` lines in a list that `accept` has installed.

use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::support::{
    assert_has,
    lists::{List, accept, installed, sign},
    swarms::Node,
    tool::{Scratch, pin, run},
};

fn list(serial: u64, peer: PeerId, rule: &str) -> String {
    List::new(serial, &format!("{peer} {rule}\n* deny\n")).signed_by(&[1, 2])
}

fn rule_in(live: &Scratch, peer: PeerId) -> Rule {
    KnownPeers::load(live.path()).unwrap().rule(&peer)
}

#[tokio::test]
async fn a_deny_below_the_list_outlasts_new_lists_until_the_operator_removes_it() {
    let peer = PeerId::random();
    let first = installed(&list(1, peer, "hybrid"));
    let appended = Scratch::with(format!("{first}{peer} deny  # stolen\n"));
    let revoked = Scratch::with(&first);
    let args = ["revoke", revoked.path(), &peer.to_string()];
    assert_eq!(run(&args).await.expect(0).stderr, "");
    assert_has(&run(&args).await.expect(0).stdout, "0 revoked");

    let named = format!("denied on this node: {peer}\n");
    for live in [appended, revoked] {
        let own_line = live.text()[first.len()..].to_owned();
        for (serial, rule) in [(1, "hybrid"), (2, "deny"), (3, "any")] {
            let new = list(serial, peer, rule);
            let ended = accept(&live, &new).await.expect(0);
            assert_has(&ended.stdout, &named);
            assert_eq!(ended.stderr, "");
            assert_eq!(live.text(), installed(&new) + &own_line);
            assert_eq!(rule_in(&live, peer), Rule::Deny);
        }
        assert_has(&run(&["check", live.path()]).await.expect(0).stdout, &named);

        live.write(live.text().replace(&own_line, ""));
        accept(&live, list(3, peer, "any")).await.expect(0);
        assert_eq!(rule_in(&live, peer), Rule::Any);
    }
}

#[tokio::test]
async fn a_deny_in_a_file_that_is_no_whole_list_is_kept_with_a_warning() {
    let [peer, both] = [PeerId::random(), PeerId::random()];
    let old = list(1, peer, "hybrid");
    let new = List::new(2, &format!("{peer} any\n{both} deny\n")).signed_by(&[1, 2]);
    for before in [
        format!("{peer} deny\n{both} deny\n"),
        format!("{old}{peer} deny\n"),
        installed(&old).replace(" hybrid", " deny"),
    ] {
        let live = Scratch::with(before);
        let ended = accept(&live, &new).await.expect(0);
        assert_has(&ended.stderr, "may have been the governors'");
        assert_eq!(live.text(), format!("{}{peer} deny\n", installed(&new)));
    }

    // The governors lift their own.
    let live = Scratch::with(list(1, peer, "deny"));
    assert_eq!(accept(&live, &new).await.expect(0).stderr, "");
    assert_eq!(rule_in(&live, peer), Rule::Any);
}

#[tokio::test]
async fn nothing_but_a_deny_stays_in_force_below_the_list() {
    let peer = PeerId::random();
    let new = list(1, peer, "hybrid");
    let signature = new.lines().last().unwrap();
    let below = format!("# mine\n\n{peer} any\n* deny\n{peer} dney\n{signature}\n");
    let live = Scratch::with(installed(&new) + &below);
    let ended = run(&["check", live.path()]).await.expect(1);
    assert_has(&ended.stdout, "only a peer's `deny` may follow");

    let ended = accept(&live, &new).await.expect(0);
    assert_eq!(ended.stderr.matches("is now a comment").count(), 3);
    let comments = format!("# mine\n# {peer} any\n# * deny\n# {peer} dney\n");
    assert_eq!(live.text(), installed(&new) + &comments);
}

#[tokio::test]
async fn a_carrier_cannot_put_a_deny_below_the_list() {
    let peer = PeerId::random();
    let padded = format!("{}{peer} deny\n", installed(&list(1, peer, "hybrid")));
    let ended = accept(&Scratch::new(), padded).await.expect(1);
    assert_has(&ended.stderr, "not those that were signed");
}

#[tokio::test]
async fn a_copy_of_an_installed_list_is_signed_with_all_its_lines_and_is_not_pinned_into() {
    let peer = PeerId::random();
    let live = Scratch::with(format!("{}{peer} deny\n", installed(&list(1, peer, "any"))));
    let node = Node::hybrid().serve().await;
    let refused = pin(&live, &[&node.address]).await.expect(2);
    assert_has(&refused.stderr, "`accept`");

    let copy = Scratch::with(live.text());
    let ended = sign(&copy, 1, &["--previous", live.path()]).await.expect(0);
    assert_has(&ended.stdout, "from `any` to `deny`");
    assert_eq!(rule_in(&copy, peer), Rule::Deny);
}

#[tokio::test]
async fn the_list_and_the_lines_below_it_never_outgrow_what_a_node_loads() {
    const LIMIT: usize = 32 << 20;
    let peer = PeerId::random();
    let old = installed(&list(1, peer, "any"));
    let note = format!("#{}\n", "-".repeat(60_000));
    let notes = note.repeat((LIMIT - old.len()) / note.len());
    let last_note = format!("#{}\n", "-".repeat(LIMIT - old.len() - notes.len() - 2));
    let full = old + &notes + &last_note;

    let [same_length, one_byte_longer] = [Scratch::with(&full), Scratch::with(&full)];
    let (fits, does_not_fit) = tokio::join!(
        accept(&same_length, list(2, peer, "any")),
        accept(&one_byte_longer, list(2, peer, "deny")),
    );
    fits.expect(0);
    assert_eq!(same_length.text().len(), LIMIT);
    assert_has(&does_not_fit.stderr, "it would have over 32 MiB");
    assert!(one_byte_longer.text() == full, "LIVE has changed");
}
