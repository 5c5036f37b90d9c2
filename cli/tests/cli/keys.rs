//! `keygen`, `fingerprint` and `check`.

use std::fs;

use libp2p::PeerId;

use crate::support::{
    assert_has,
    swarms::key,
    tool::{Scratch, TOOL, as_saved, run, start},
};

#[tokio::test]
async fn keygen_writes_a_new_private_key_and_never_over_a_file() {
    let [file, other] = [Scratch::new(), Scratch::new()];
    let printed = run(&["keygen", file.path()]).await.expect(0).stdout;
    assert!(printed.starts_with("ml-dsa-65:") && printed.lines().count() == 1);
    assert_ne!(run(&["keygen", other.path()]).await.stdout, printed);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(fs::metadata(file.path()).unwrap().mode() & 0o777, 0o600);
    }

    let again = run(&["keygen", file.path()]).await.expect(2);
    assert_has(&again.stderr, "exists");
    let ended = run(&["fingerprint", file.path()]).await.expect(0);
    assert_eq!(ended.stdout, printed);

    let nowhere = format!("{}/key", Scratch::new().path());
    for (path, cause) in [(&nowhere[..], "cannot create"), ("-", "never printed")] {
        assert_has(&run(&["keygen", path]).await.expect(2).stderr, cause);
    }
}

#[tokio::test]
async fn fingerprint_reads_a_key_however_it_was_saved() {
    let (pem, expected) = (key(1).to_pkcs8_pem(), key(1).fingerprint());
    for file in as_saved(&pem) {
        let ended = run(&["fingerprint", file.path()]).await.expect(0);
        assert_eq!(ended.stdout, format!("{expected}\n"));
    }

    let cut = Scratch::with(&pem[..pem.len() - 40]);
    let ended = run(&["fingerprint", cut.path()]).await.expect(2);
    assert_has(&ended.stderr, cut.path());
    assert!(!ended.stderr.contains(pem.lines().nth(1).unwrap()));
}

#[tokio::test]
async fn check_counts_the_rules_or_prints_every_fault() {
    let (peer, fingerprint) = (PeerId::random(), key(1).fingerprint());
    for file in as_saved(&format!("# fleet\n{peer} {fingerprint}\n* hybrid\n")) {
        let ended = run(&["check", file.path()]).await.expect(0);
        assert_eq!(ended.stdout, format!("{}: 2 rules\n", file.path()));
    }

    let bad = Scratch::with(format!("nobody any\n{peer} hybrid\n{peer} \x1b[2J\n"));
    let faults = run(&["check", bad.path()]).await.expect(1).stdout;
    let lines = Vec::from_iter(faults.lines().map(|line| line.split(": ").nth(1).unwrap()));
    assert_eq!(lines, ["line 1", "line 3"]);
    assert!(!faults.contains('\x1b'));

    let missing = Scratch::new();
    let ended = run(&["check", missing.path()]).await.expect(2);
    assert_has(&ended.stderr, missing.path());
}

#[tokio::test]
async fn fingerprint_warns_of_an_expanded_key_that_its_seed_does_not_give() {
    let pem = include_str!("../../../tests/data/openssl-default.pem");
    let sound = run(&["fingerprint", Scratch::with(pem).path()])
        .await
        .expect(0);
    assert_eq!(sound.stderr, "");

    let line = pem.lines().nth(40).unwrap();
    let file = Scratch::with(pem.replace(line, &String::from_iter(line.chars().rev())));
    let damaged = run(&["fingerprint", file.path()]).await.expect(0);
    assert_has(
        &damaged.stderr,
        "its seed and its expanded key do not match",
    );
    assert_eq!(damaged.stdout, sound.stdout);
}

#[tokio::test]
async fn check_reads_standard_input() {
    let check = async |text| start(TOOL, &["check", "-"]).feed(text).await.end().await;
    assert_eq!(
        check("* deny").await.expect(0).stdout,
        "standard input: 1 rule\n"
    );
    assert_has(&check("* deny\n* any").await.expect(1).stdout, "line 2: ");
}

#[tokio::test]
async fn check_warns_of_a_rule_that_has_joined_a_comment() {
    let (a, b, key) = (PeerId::random(), PeerId::random(), key(1).fingerprint());
    let check = async |line: String| {
        let file = Scratch::with(format!("{a} hybrid\n{line}\n"));
        let ended = run(&["check", file.path()]).await.expect(0);
        assert!(ended.stdout.ends_with(": 1 rule\n"));
        ended.stderr
    };
    let joined = [
        (
            format!("{a} hybrid  # note{b} hybrid"),
            format!("{b} hybrid"),
        ),
        (format!("{a} hybrid  # note {b} deny"), format!("{b} deny")),
        (format!("{a} hybrid  #{b} any"), format!("{b} any")),
        (
            format!("{a} hybrid  # /p2p/{a}{b} {key}  # new"),
            format!("{b} {key}"),
        ),
        (
            format!("# the end/dns4/b.test/tcp/1/p2p/{b} hybrid"),
            format!("{b} hybrid"),
        ),
        ("# Zürich* deny".into(), "* deny".into()),
    ];
    for (line, rule) in joined {
        assert_has(
            &check(line).await,
            &format!("line 2: `{rule}` is inside a comment"),
        );
    }
    let meant = [
        format!("# {b} hybrid  # retired"),
        format!("## /ip4/127.0.0.1/tcp/1/p2p/{b} any"),
        format!("{a} hybrid  # was {b}, and is now hybrid"),
        "#* deny".into(),
    ];
    for line in meant {
        assert_eq!(check(line).await, "");
    }
}
