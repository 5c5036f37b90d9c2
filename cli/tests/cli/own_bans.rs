//! The operator's own `deny` lines in a list that `accept` has installed.

use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::support::{
    assert_has,
    lists::{List, accept, installed, sign},
    swarms::Node,
    tool::{Scratch, as_saved, pin, run},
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
async fn a_deny_in_an_unsigned_or_edited_file_is_kept_with_a_warning() {
    let [peer, both] = [PeerId::random(), PeerId::random()];
    let old = list(1, peer, "hybrid");
    let new = List::new(2, &format!("{peer} any\n{both} deny\n")).signed_by(&[1, 2]);
    for before in [
        format!("{peer} deny\n{both} deny\n* any\n"),
        format!("{old}{peer} deny\n"),
        installed(&old).replace(" hybrid", " deny"),
    ] {
        let live = Scratch::with(before);
        let ended = accept(&live, &new).await.expect(0);
        assert_has(&ended.stderr, "may have come from an earlier list");
        assert_eq!(live.text(), format!("{}{peer} deny\n", installed(&new)));
    }

    // The governors lift their own.
    let live = Scratch::with(list(1, peer, "deny"));
    assert_eq!(accept(&live, &new).await.expect(0).stderr, "");
    assert_eq!(rule_in(&live, peer), Rule::Any);
}

#[tokio::test]
async fn the_operators_lines_stay_byte_for_byte() {
    let peer = PeerId::random();
    let [old, new] = [1, 2].map(|serial| list(serial, peer, "hybrid"));
    let own = [b"# Z\xfcrich\r\n\n  ", format!("{peer}\tDENY ").as_bytes()].concat();
    let signature = format!("{}\n", old.lines().last().unwrap());
    let live = Scratch::with([(installed(&old) + &signature).as_bytes(), &own].concat());
    accept(&live, &new).await.expect(0);
    assert_eq!(live.bytes(), [installed(&new).as_bytes(), &own].concat());

    // A second header would make the new file malformed.
    let header = format!("{}\n", old.lines().next().unwrap());
    let live = Scratch::with(installed(&old).replace(&header, "") + &header);
    accept(&live, &new).await.expect(0);
    assert_eq!(live.text(), installed(&new));

    for live in as_saved(&format!("{}{peer} deny # Zürich\n", installed(&old))) {
        let before = live.bytes();
        accept(&live, &new).await.expect(0);
        assert!(live.bytes().ends_with(&before[before.len() - 60..]));
        assert_eq!(rule_in(&live, peer), Rule::Deny);
    }
}

#[tokio::test]
async fn a_broken_line_of_the_operators_stays_and_fails_every_run_but_holds_no_list_back() {
    let peer = PeerId::random();
    let [old, new] = [1, 2].map(|serial| list(serial, peer, "hybrid"));
    let line = |text: String| (text + "\n").into_bytes();
    let utf16 = format!("{peer} deny\r\n");
    let cases = [
        (line(format!("{peer} deny,")), "\"deny,\" is not a rule"),
        (line(format!("deny {peer}")), "\"deny\" is not a peer id"),
        (
            line(format!("{peer} any")),
            "only a peer's `deny` may follow",
        ),
        (line("* deny".into()), "only a peer's `deny` may follow"),
        (
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            "it has a NUL character, as UTF-16",
        ),
    ];
    for (own, cause) in cases {
        let with_own = |list| [(installed(list) + "# mine\n").as_bytes(), &own].concat();
        let live = Scratch::with(with_own(&old));
        for result in ["accepted serial 2", "serial 2 is in force already"] {
            let ended = accept(&live, &new).await.expect(2);
            assert_has(&ended.stdout, result);
            assert_has(&ended.stderr, &format!("line 8: {cause}"));
            assert_eq!(live.bytes(), with_own(&new));
        }
        let checked = run(&["check", live.path()]).await.expect(1);
        assert_has(&checked.stdout, &format!("line 8: {cause}"));
    }
}

#[tokio::test]
async fn a_mistyped_ban_inside_the_list_is_moved_below_it() {
    let peer = PeerId::random();
    let signed = list(1, peer, "hybrid");
    let typo = format!("{peer} deny,\n");
    for before in [
        format!("{typo}{}", installed(&signed)),
        format!("{signed}{typo}"),
    ] {
        let live = Scratch::with(before);
        assert_has(&accept(&live, &signed).await.expect(2).stderr, "line 7: ");
        assert_eq!(live.text(), installed(&signed) + &typo);
    }

    // What remains of a write that was cut short is not the operator's.
    let live = Scratch::with(&signed[..signed.find("brid").unwrap()]);
    accept(&live, &signed).await.expect(0);
    assert_eq!(live.text(), installed(&signed));
}

#[tokio::test]
async fn a_carrier_cannot_put_a_deny_below_the_list() {
    let peer = PeerId::random();
    let padded = format!("{}{peer} deny\n", installed(&list(1, peer, "hybrid")));
    let ended = accept(&Scratch::new(), padded).await.expect(1);
    assert_has(&ended.stderr, "not those that were signed");
}

#[tokio::test]
async fn a_local_ban_is_not_signed_for_everyone_and_an_installed_list_is_not_pinned_into() {
    let peer = PeerId::random();
    let live = Scratch::with(format!("{}{peer} deny\n", installed(&list(1, peer, "any"))));
    let node = Node::hybrid().serve().await;
    let refused = pin(&live, &[&node.address]).await.expect(2);
    assert_has(&refused.stderr, "`accept`");

    let copy = Scratch::with(live.text());
    let ended = sign(&copy, 1, &["--previous", live.path()]).await.expect(2);
    assert_has(
        &ended.stderr,
        "line 7: it is below the `noise-hfs-end` line",
    );
    assert_has(&ended.stderr, "move it above that line");
    assert_eq!(copy.text(), live.text());

    copy.write(format!(
        "{peer} deny\n{}# mine\n",
        installed(&list(1, peer, "any"))
    ));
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
    assert_has(&does_not_fit.stderr, "it would be larger than 32 MiB");
    assert!(one_byte_longer.text() == full, "LIVE has changed");
}
