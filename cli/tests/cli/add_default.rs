//! `add-default`, and what the other commands do with a file that has no `*` line.

use libp2p::PeerId;
use libp2p_noise_hfs::{KnownPeers, Rule};

use crate::support::{
    assert_has,
    lists::{List, accept, installed},
    swarms::{Node, key},
    tool::{Ended, Scratch, as_saved, pin, probe, run},
};

const SAMPLES: [&str; 6] = [
    include_str!("../../../tests/data/known-peers-v1.txt"),
    include_str!("../../../tests/data/known-peers-v1-canonical.txt"),
    include_str!("../../../tests/data/known-peers-v1-deny.txt"),
    include_str!("../../../tests/data/known-peers-v1-deny-wins.txt"),
    include_str!("../../../tests/data/known-peers-v2.txt"),
    include_str!("../../../tests/data/signed-list-v1.txt"),
];

async fn add_default(file: &Scratch, rule: &str) -> Ended {
    run(&["add-default", file.path(), rule]).await
}

/// One file of each form that `pin`, `revoke`, `sign` and `accept` of release 0.2 wrote.
fn files_of_release_0_2() -> Vec<String> {
    let [a, b] = [PeerId::random(), PeerId::random()];
    let pin = key(1).fingerprint();
    let pinned = format!("{a} {pin}  # /dns4/zürich.test/tcp/1\n{b} hybrid  # b.test:1\n");
    let list = List::new(3, &pinned).signed_by(&[1, 2]);
    vec![
        format!("{a} hybrid\n{a} {pin}  # a.test:1\n"),
        format!("{a} deny\n"),
        format!("{pinned}{a} deny\n* deny\n"),
        format!("{}{b} deny\n", installed(&list)),
        installed(&list),
        list,
        pinned,
    ]
}

/// `as_saved`, and each of those encodings with each line end, with and without a final one.
fn in_every_form(text: &str) -> Vec<Scratch> {
    let mut files = as_saved(text);
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        for text in [&text[..], text.trim_end()] {
            let marked = format!("\u{feff}{text}");
            files.push(Scratch::with(text));
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                files.push(Scratch::with(Vec::from_iter(
                    marked.encode_utf16().flat_map(order),
                )));
            }
        }
    }
    files
}

#[tokio::test]
async fn every_stored_file_loads_unchanged_or_after_add_default_any_with_the_same_rules() {
    for text in SAMPLES
        .map(String::from)
        .into_iter()
        .chain(files_of_release_0_2())
    {
        // A string is parsed as release 0.2 parsed a file: it needs no `*` line.
        let old: KnownPeers = text.parse().unwrap();
        let is_valid =
            text.starts_with("# noise-hfs-list") || text.lines().any(|it| it.starts_with('*'));
        for file in in_every_form(&text) {
            let before = file.bytes();
            assert_eq!(KnownPeers::load(file.path()).is_ok(), is_valid, "{text}");
            let ended = add_default(&file, "any").await.expect(0);
            assert_eq!(ended.stdout.contains("unchanged"), is_valid);
            assert_eq!(file.bytes() == before, is_valid);
            assert!(file.bytes().starts_with(&before));

            let new = KnownPeers::load(file.path()).unwrap();
            assert_eq!(new.iter().count(), old.iter().count());
            for peer in old.iter().map(|(peer, _)| peer).chain([PeerId::random()]) {
                assert_eq!(new.rule(&peer), old.rule(&peer));
            }
        }
    }
}

#[tokio::test]
async fn the_line_is_added_once_in_the_files_own_encoding_and_line_ends() {
    let text = format!("# Zürich\n{} any # note\n", PeerId::random());
    let expected = as_saved(&format!("{text}* hybrid\n"));
    // The second and the last form differ at the end of the file, where the line is added.
    for (index, file) in as_saved(&text).iter().enumerate().take(7) {
        let expected = expected[if index == 1 { 0 } else { index }].bytes();
        let ended = add_default(file, "Hybrid").await.expect(0);
        assert_eq!(
            ended.stdout,
            format!("{}: added `* hybrid` after 1 rule\n", file.path())
        );
        assert_eq!(ended.stderr, "");
        assert_eq!(file.bytes(), expected);

        let ended = add_default(file, "any").await.expect(0);
        assert_has(&ended.stdout, "unchanged: it already has `* hybrid`");
        assert_eq!(file.bytes(), expected);
    }
}

#[tokio::test]
async fn a_file_that_is_empty_missing_or_mistyped_is_not_opened_to_everyone() {
    let pin = key(1).fingerprint().to_string();
    for (text, rule, cause) in [
        ("", "any", "emptied by accident"),
        ("# members\n", "hybrid", "emptied by accident"),
        ("* dney\n", "any", "line 1: \"dney\" is not a rule"),
        ("", &pin, "expected deny, hybrid or any"),
    ] {
        let file = Scratch::with(text);
        assert_has(&add_default(&file, rule).await.expect(2).stderr, cause);
        assert_eq!(file.text(), text);
    }
    let file = Scratch::new();
    add_default(&file, "deny").await.expect(2);
    assert!(!file.exists());

    file.write("# members\n");
    add_default(&file, "deny").await.expect(0);
    assert_eq!(file.text(), "# members\n* deny\n");
}

#[tokio::test]
async fn check_fails_on_an_overwritten_file_and_shows_a_default_inside_a_comment() {
    let peer = PeerId::random();
    let file = Scratch::with(format!("{peer} deny\n"));
    let ended = run(&["check", file.path()]).await.expect(1);
    assert_has(
        &ended.stdout,
        "it has 1 rule and no `*` line. If it was overwritten",
    );

    file.write(format!("{peer} any # note* deny\n"));
    let ended = run(&["check", file.path()]).await.expect(1);
    assert_has(&ended.stderr, "`* deny` is inside a comment");
}

#[tokio::test]
async fn no_other_command_invents_a_default() {
    let node = Node::hybrid().serve().await;
    let revoked = PeerId::random();
    let file = Scratch::new();
    let warning = |count| format!("no node will load it yet: it has {count} and no `*` line");

    let ended = pin(&file, &[&node.address]).await.expect(0);
    assert_has(&ended.stderr, &warning("1 rule"));
    let ended = run(&["revoke", file.path(), &revoked.to_string()]).await;
    assert_has(&ended.expect(0).stderr, &warning("2 rules"));
    let ended = probe(&["--known-peers", file.path(), &node.address]).await;
    assert_has(&ended.expect(0).stderr, &warning("2 rules"));

    let before = file.text();
    let list = List::new(1, "* deny\n").signed_by(&[1, 2]);
    assert_has(&accept(&file, &list).await.expect(2).stderr, "no `*` line");
    assert!(file.text() == before && !before.contains('*'));

    add_default(&file, "deny").await.expect(0);
    let rules = KnownPeers::load(file.path()).unwrap();
    assert_eq!((rules.rule(&node.id), rules.len()), (Rule::Hybrid, 3));
    accept(&file, &list).await.expect(0);
    assert_has(&file.text(), &format!("{revoked} deny"));
}
