//! `check`.

use libp2p::PeerId;
use libp2p_noise_hfs::KnownPeers;

use crate::support::{
    assert_has,
    lists::List,
    swarms::key,
    tool::{Ended, Scratch, TOOL, as_saved, run, start},
};

async fn check(content: impl AsRef<[u8]>) -> Ended {
    run(&["check", Scratch::with(content).path()]).await
}

#[tokio::test]
async fn check_counts_the_rules_or_prints_every_fault() {
    let peer = PeerId::random();
    let fingerprint = key(1).fingerprint();
    let text = format!("# fleet\n{peer} {fingerprint}\n* hybrid\n");
    let digest = text.parse::<KnownPeers>().unwrap().digest();
    for file in as_saved(&text) {
        let ended = run(&["check", file.path()]).await.expect(0);
        let lines: Vec<&str> = ended.stdout.lines().collect();
        assert_eq!(
            lines,
            [
                format!("{}: 2 rules", file.path()),
                "peers: 1 pinned, 0 hybrid, 0 any, 0 denied".into(),
                format!("digest: {digest}"),
            ]
        );
    }

    let bad = Scratch::with(format!("nobody any\n{peer} hybrid\n{peer} \x1b[2J\n"));
    let faults = run(&["check", bad.path()]).await.expect(1).stdout;
    let lines: Vec<_> = faults
        .lines()
        .map(|line| line.split(": ").nth(1).unwrap())
        .collect();
    assert_eq!(lines, ["line 1", "line 3"]);
    assert!(!faults.contains('\x1b'));

    assert_has(&check("# all gone\n").await.expect(1).stdout, "0 rules");

    let missing = Scratch::new();
    let ended = run(&["check", missing.path()]).await.expect(2);
    assert_has(&ended.stderr, missing.path());
}

#[tokio::test]
async fn check_reads_standard_input() {
    let check = async |text| start(TOOL, &["check", "-"]).feed(text).await.end().await;
    let printed = check("* deny").await.expect(0).stdout;
    assert!(printed.starts_with("standard input: 1 rule\n"));
    assert_has(&check("* hybrid\n* any").await.expect(1).stdout, "line 2: ");
}

#[tokio::test]
async fn check_warns_of_a_rule_that_has_joined_a_comment() {
    let a = PeerId::random();
    let b = PeerId::random();
    let key = key(1).fingerprint();
    let check = async |line: String| {
        let file = Scratch::with(format!("{a} hybrid\n{line}\n* any\n"));
        let ended = run(&["check", file.path()]).await.expect(0);
        assert_has(&ended.stdout, ": 2 rules\n");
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

#[tokio::test]
async fn check_warns_of_a_last_comment_with_no_line_end() {
    let appended = format!("{} deny\n", PeerId::random());
    let mut mixed: Vec<u8> = "\u{feff}* hybrid\r\n# the end"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    mixed.extend(appended.bytes());
    for open in [&b"* hybrid\n# the end"[..], b"\n* hybrid # all", &mixed] {
        let ended = check(open).await.expect(0);
        assert_has(
            &ended.stderr,
            "line 2: the file ends in a comment with no line end",
        );
    }
    for closed in ["* hybrid # all\n", "* hybrid # all\r", "# all\n* hybrid"] {
        assert_eq!(check(closed).await.expect(0).stderr, "");
    }
}

#[tokio::test]
async fn check_warns_of_peers_that_share_a_key() {
    let [a, b] = [PeerId::random(), PeerId::random()];
    let [shared, own] = [1, 2].map(|seed| key(seed).fingerprint().to_string());
    let upper = shared.to_uppercase();
    let ended = check(format!("{a} {shared}\n{a} {own}\n\n{b} {upper}\n* any\n")).await;
    let warning = format!("lines 1, 4: different peers have the same key, {shared}");
    assert_has(&ended.expect(0).stderr, &warning);

    let one_peer =
        format!("{a} {shared}\n/ip4/127.0.0.1/tcp/1/p2p/{a} {shared}\n# {b} {shared}\n* any\n");
    assert_eq!(check(one_peer).await.expect(0).stderr, "");
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused_before_it_is_searched() {
    let hidden_rule = format!("# note{} deny\n", PeerId::random());
    let text = hidden_rule.repeat((32 << 20) / hidden_rule.len() + 1);
    let ended = check(text).await.expect(1);
    assert_has(&ended.stdout, "larger than 32 MiB");
    assert!(!ended.stderr.contains("warning"));
}

#[tokio::test]
async fn check_shows_the_serial_and_who_has_signed() {
    let [first, second] = [1, 2].map(|seed| key(seed).fingerprint());
    let list = List::new(7, "* hybrid\n").signed_by(&[1, 2, 1]);
    let ended = check(&list).await.expect(0);
    let expected = format!(
        "network: consortium\nserial: 7\nexpires: 9999-12-31T23:59:59Z\n\
         signed by: {first}\nsigned by: {second}\n"
    );
    assert!(ended.stdout.ends_with(&expected), "{ended:?}");
    assert_eq!(ended.stderr, "");

    let ended = check(list.replace("serial=7", "serial=8")).await.expect(0);
    assert_has(&ended.stderr, "line 3: the signature does not verify");
    assert_has(&ended.stdout, "signed by: nobody");

    for (good, bad, fault) in [
        ("* hybrid", "* any", "do not match the header"),
        ("serial=7", "serial=x", "line 1: the header"),
    ] {
        assert_has(
            &check(list.replace(good, bad)).await.expect(1).stdout,
            fault,
        );
    }
}

#[tokio::test]
async fn check_warns_of_a_list_that_has_expired() {
    let list = List::new(1, "* hybrid\n").expired().signed_by(&[1]);
    let ended = check(list).await.expect(0);
    assert_has(&ended.stderr, "the list expired at 2020-01-01T00:00:00Z");
}

#[tokio::test]
async fn several_files_end_with_the_digest_of_a_node_that_watches_them() {
    let peer = PeerId::random();
    let list = Scratch::with(format!("{peer} hybrid\n* deny\n"));
    let bans = Scratch::with(format!("{peer} deny\n* any\n"));
    let digest = KnownPeers::watch([list.path(), bans.path()])
        .unwrap()
        .digest();
    let ended = run(&["check", list.path(), bans.path()]).await.expect(0);
    let summary = format!(
        "together: 2 rules\npeers: 0 pinned, 0 hybrid, 0 any, 1 denied\ndigest: {digest}\n"
    );
    assert!(ended.stdout.ends_with(&summary), "{}", ended.stdout);

    let pinned =
        [1, 2].map(|seed| Scratch::with(format!("{peer} {}\n* any\n", key(seed).fingerprint())));
    let ended = run(&["check", pinned[0].path(), pinned[1].path()]).await;
    assert_has(&ended.expect(0).stderr, "no key in common");

    let open_list = List::new(1, &format!("{peer} hybrid\n")).signed_by(&[1]);
    let ended = check(open_list).await.expect(0);
    assert_has(&ended.stdout, "everyone else gets in");

    let broken = Scratch::with("nobody any\n");
    let ended = run(&["check", broken.path(), list.path()]).await.expect(1);
    assert!(!ended.stdout.contains("together"));
}
