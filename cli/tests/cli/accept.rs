//! `accept`.

use std::fs::File;

use futures::future::join_all;
use libp2p::PeerId;
use libp2p_noise_hfs::KnownPeers;

use crate::support::{
    assert_has,
    lists::{List, accept, accept_with, installed, two_of_three},
    swarms::key,
    tool::{Scratch, TOOL, as_saved, run, start},
};

const PEER: &str = "12D3KooWRs1jKGYoTMLAHF9vRWebvwBSpnwXTrci6hjY71wkBQDx";
const SAMPLE: &str = include_str!("../../../tests/data/signed-list-v1.txt");

fn list(serial: u64) -> List {
    List::new(serial, &format!("# members\n{PEER} hybrid  # a\n* deny\n"))
}

/// `accept` must give `cause` and `status`, and leave a LIVE with this text as it is.
async fn assert_left_alone(live: &str, new: impl AsRef<[u8]>, status: i32, cause: &str) {
    let file = Scratch::with(live);
    let ended = accept(&file, new).await;
    assert_has(&ended.stderr, cause);
    assert_eq!(ended.expect(status).stdout, "");
    assert!(file.text() == live, "LIVE has changed");
}

#[tokio::test]
async fn the_sample_of_version_1_is_accepted() {
    let live = Scratch::new();
    let ended = accept(&live, SAMPLE).await.expect(0);
    assert_has(&ended.stdout, "accepted serial 7: 5 added");
    assert_eq!(live.text(), installed(SAMPLE));

    // As the release that brought signed lists installed it.
    let live = Scratch::with(SAMPLE);
    let digest = KnownPeers::load(live.path()).unwrap().digest();
    assert_has(&accept(&live, SAMPLE).await.expect(0).stdout, "already");
    assert_eq!(KnownPeers::load(live.path()).unwrap().digest(), digest);
}

#[tokio::test]
async fn a_newer_list_replaces_live_and_its_changes_are_printed() {
    let [kept, rotated, left, joined] = [(); 4].map(|()| PeerId::random());
    let [old_key, new_key] = [8, 9].map(|seed| key(seed).fingerprint());
    let old =
        format!("{kept} {old_key}\n{kept} {new_key}\n{rotated} {old_key}\n{left} any\n* hybrid\n");
    let new = format!(
        "{joined} hybrid\n{kept} {new_key}\n{kept} {old_key}\n{rotated} {new_key}\n* deny\n"
    );
    let new = List::new(9, &new).signed_by(&[3, 1]);
    for before in [List::new(2, &old).signed_by(&[1, 2]), old] {
        let live = Scratch::with(&before);
        let expected = format!(
            "added {joined} hybrid\n\
             changed * from `hybrid` to `deny`\n\
             changed {rotated} from `{old_key}` to `{new_key}`\n\
             removed {left} any\n\
             {}: accepted serial 9: 1 added, 2 changed, 1 removed",
            live.path()
        );

        let options = [two_of_three(), vec!["--dry-run".into()]].concat();
        let dry_run = accept_with(&live, &new, &options).await.expect(0);
        assert_eq!(
            dry_run.stdout,
            format!("{expected} (a dry run: nothing was written)\n")
        );
        assert_eq!(live.text(), before);

        assert_eq!(accept(&live, &new).await.expect(0).stdout, expected + "\n");
        assert_eq!(live.text(), installed(&new));
    }
}

#[tokio::test]
async fn a_list_comes_from_standard_input_and_the_same_one_again_changes_nothing() {
    let live = Scratch::new();
    let first = list(1).signed_by(&[1, 2]);
    let options = two_of_three();
    let mut args = vec!["accept", live.path(), "-"];
    args.extend(options.iter().map(String::as_str));
    start(TOOL, &args).feed(&first).await.end().await.expect(0);

    for again in [first.clone(), list(1).signed_by(&[2, 3])] {
        let ended = accept(&live, &again).await.expect(0);
        assert_eq!(
            ended.stdout,
            format!("{}: serial 1 is in force already\n", live.path())
        );
        assert_eq!(live.text(), installed(&again));
    }

    let renewed = list(2).signed_by(&[1, 2]);
    let ended = accept(&live, &renewed).await.expect(0);
    let summary = "accepted serial 2: 0 added, 0 changed, 0 removed";
    assert_eq!(ended.stdout, format!("{}: {summary}\n", live.path()));
    assert_eq!(live.text(), installed(&renewed));
}

#[tokio::test]
async fn only_what_was_signed_is_installed_however_the_list_was_saved_or_padded() {
    let text = list(1).signed_by(&[1, 2]);
    let (rules, signatures) = text.split_at(text.find("# noise-hfs-signature").unwrap());
    let stranger = list(1).signed_by(&[4]);
    let reversed: Vec<&str> = rules.lines().rev().collect();
    let retyped = [
        text.replace("# members", "# Zürich").replace("  # a", ""),
        text.replace('\n', "  # a note\n"),
        text.replace("# noise", "\t#noise"),
        text.replace(PEER, &format!("/dns4/a.test/tcp/1/p2p/{PEER}")),
        text.to_uppercase().replace(&PEER.to_uppercase(), PEER),
        signatures.to_owned() + &reversed.join("\n"),
        text.replace("# members", "# noise-hfs-end"),
        format!("{text}{signatures}{}", stranger.lines().last().unwrap()),
    ];
    let saved = as_saved(&text).into_iter().map(|file| file.bytes());
    for new in saved.chain(retyped.map(String::into_bytes)) {
        let live = Scratch::new();
        accept(&live, &new).await.expect(0);
        assert_eq!(live.text(), installed(&text));
        assert_has(&accept(&live, &text).await.expect(0).stdout, "already");
    }
}

#[tokio::test]
async fn only_distinct_named_signers_of_this_very_list_count() {
    let live = list(1).signed_by(&[1, 2]);
    let signature_of_live = live.lines().last().unwrap();
    let cases = [
        (
            list(2).signed_by(&[]),
            "0 of the 2 that are needed\n".into(),
        ),
        (
            list(2).signed_by(&[1]),
            "1 of the 2 that are needed\n".into(),
        ),
        (
            list(2).signed_by(&[1, 1]),
            "1 of the 2 that are needed\n".into(),
        ),
        (
            list(2).signed_by(&[1, 4]),
            format!("{} has signed, but is not named", key(4).fingerprint()),
        ),
        (
            list(2).signed_by(&[1]) + signature_of_live,
            "The signature in line 6 does not verify".into(),
        ),
    ];
    for (new, cause) in cases {
        assert_left_alone(&live, new, 1, &cause).await;
    }

    // Signatures that do not count take nothing from those that do.
    let padded = format!("{signature_of_live}\n{}", list(2).signed_by(&[4, 1, 2]));
    accept(&Scratch::with(&live), padded).await.expect(0);
}

#[tokio::test]
async fn nothing_that_is_signed_can_be_changed() {
    let live = list(1).signed_by(&[1, 2]);
    let new = list(2).signed_by(&[1, 2]);
    let header = new.lines().next().unwrap();
    let other_header = List::new(2, "* any\n").signed_by(&[]);
    let signatures = &new[new.find("# noise-hfs-signature").unwrap()..];
    let other_network = list(2).of_network("testnet").signed_by(&[1, 2]);
    let cases = [
        (new.replace(" hybrid", " any"), "not those that were signed"),
        (
            new.replace("* deny", "# * deny"),
            "not those that were signed",
        ),
        (
            format!("{new}{} any\n", PeerId::random()),
            "not those that were signed",
        ),
        (
            new.replace(
                "# members",
                &format!("# members\u{2028}{} any", PeerId::random()),
            ),
            "not those that were signed",
        ),
        (
            new.replace("* deny", "* \x1b[2J"),
            "it was changed or cut short: line 4",
        ),
        (other_header + signatures, "0 of the 2"),
        (new.replace("serial=2", "serial=3"), "0 of the 2"),
        (new.replace("expires=9999", "expires=9998"), "0 of the 2"),
        (other_network.replace("testnet", "consortium"), "0 of the 2"),
        (
            other_network,
            "it is for the network testnet, not for consortium",
        ),
        (format!("{new}{header}\n"), "line 7: it is a second header"),
        (new.replace(header, ""), "has lost its header"),
    ];
    for (new, cause) in cases {
        assert_left_alone(&live, new, 1, cause).await;
    }
}

#[tokio::test]
async fn a_header_has_one_spelling() {
    let new = list(2).signed_by(&[1, 2]);
    let cases = [
        ("list v1", "list v2", "a newer release"),
        ("signature v1", "signature v2", "a newer release"),
        ("serial=2", "serial=02", "the serial"),
        ("serial=2", "serial=+2", "the serial"),
        ("serial=2", "serial=0", "the serial"),
        ("serial=2", "serial=18446744073709551616", "the serial"),
        ("serial=2", "serial=2 serial=3", "in this order"),
        (
            "network=consortium serial=2",
            "serial=2 network=consortium",
            "in this order",
        ),
        ("=consortium", "=consortium\x1b[2J", "a network's name"),
        ("=consortium", "=", "a network's name"),
        (
            "=consortium",
            &format!("={}", "n".repeat(65)),
            "a network's name",
        ),
        ("59Z", "59.5Z", "the expiry"),
        ("9999-12-31", "9999-02-31", "the expiry"),
        ("digest=", "digest=00", "the digest"),
    ];
    for (good, bad, cause) in cases {
        assert_left_alone("", new.replace(good, bad), 1, cause).await;
    }

    let longest = "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn0._-:/";
    let mut options = two_of_three();
    options[0] = format!("--network={}", longest.to_uppercase());
    let new = list(u64::MAX).of_network(longest).signed_by(&[1, 2]);
    accept_with(&Scratch::new(), new, &options).await.expect(0);
}

#[tokio::test]
async fn an_old_or_an_expired_list_is_refused() {
    let live = list(5).signed_by(&[1, 2]);
    let mut other_expiry = list(5);
    other_expiry.expires = ("9999-12-31T23:59:58Z", 253_402_300_798);
    let cases = [
        (list(4), "its serial, 4, is older than the one in force, 5"),
        (other_expiry, "the same rules and a different expiry"),
        (list(6).expired(), "it expired at 2020-01-01T00:00:00Z"),
        (List::new(6, ""), "it has no rule"),
    ];
    for (new, cause) in cases {
        assert_left_alone(&live, new.signed_by(&[1, 2]), 1, cause).await;
    }

    // An expired list stays in force, keeps older lists out, and gives way to a newer one.
    let expired = list(5).expired().signed_by(&[1, 2]);
    assert_left_alone(&expired, &expired, 1, "it expired").await;
    assert_left_alone(&expired, list(4).signed_by(&[1, 2]), 1, "older").await;
    accept(&Scratch::with(expired), list(6).signed_by(&[1, 2]))
        .await
        .expect(0);
}

#[tokio::test]
async fn a_fork_is_reported_with_the_bans_that_differ() {
    let [ours, theirs, both] = [(); 3].map(|()| PeerId::random());
    let denying = |rules: String| List::new(5, &format!("{rules}{both} deny\n* deny\n"));
    let before = installed(&denying(format!("{ours} deny\n{theirs} any\n")).signed_by(&[1, 2]));
    let live = Scratch::with(format!("{before}{theirs} deny\n"));
    let fork = denying(format!("{theirs} deny\n")).signed_by(&[2, 3]);
    let ended = accept(&live, fork).await.expect(1);
    let changes = format!("changed {theirs} from `any` to `deny`\nremoved {ours} deny\n");
    assert_eq!(ended.stdout, changes);
    assert_has(&ended.stderr, "the list has forked");
    let bans = format!("only by the list in force: {ours}. Denied only by this list: {theirs}. ");
    assert_has(&ended.stderr, &bans);
    assert_eq!(live.text(), format!("{before}{theirs} deny\n"));

    let fork = denying(String::new()).signed_by(&[2, 3]);
    assert_has(
        &accept(&live, fork).await.expect(1).stderr,
        "only by this list: nobody",
    );
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
async fn the_status_tells_a_refused_list_from_a_result_that_cannot_be_printed() {
    let live = Scratch::new();
    let first = list(1).signed_by(&[1, 2]);
    let fork = List::new(1, "* deny\n").signed_by(&[1, 2]);
    for (new, status, cause) in [(&first, 3, "cannot print"), (&fork, 1, "forked")] {
        let new = Scratch::with(new);
        let options = two_of_three();
        let mut args = vec!["-c", r#""$0" "$@" >/dev/full"#, TOOL, "accept"];
        args.extend([live.path(), new.path()]);
        args.extend(options.iter().map(String::as_str));
        assert_has(&start("sh", &args).end().await.expect(status).stderr, cause);
        assert_eq!(live.text(), installed(&first));
    }
}

#[tokio::test]
async fn what_is_no_list_is_refused() {
    let live = list(1).signed_by(&[1, 2]);
    let new = list(2).signed_by(&[1, 2]);
    let signature = format!("{}\n", new.lines().last().unwrap());
    let padded_to = |length: usize| format!("{new}#{}", "-".repeat(length - new.len() - 1));
    let cases = [
        (String::new(), "it is empty"),
        (
            "<html><h1>502 Bad Gateway</h1></html>\n".into(),
            "error page",
        ),
        ("* any\n".into(), "never signed"),
        ("-".repeat(32 << 20), "never signed"),
        (
            padded_to((32 << 20) + 1),
            "is refused: it is larger than 32 MiB",
        ),
        (
            new.clone() + &signature.repeat(255),
            "more than 256 signatures",
        ),
    ];
    for (new, cause) in cases {
        assert_left_alone(&live, new, 1, cause).await;
    }
}

#[tokio::test]
async fn a_cut_download_is_refused_wherever_it_was_cut() {
    let new = list(2).signed_by(&[1, 2]);
    let last_signature = new.rfind('#').unwrap();
    let in_rules = (1..new.find("# noise-hfs-signature").unwrap() + 30).step_by(7);
    let in_signatures = (last_signature - 2..last_signature + 30).step_by(3);
    for length in in_rules
        .chain(in_signatures)
        .chain([new.len() - 3, new.len() - 2])
    {
        assert_left_alone("* deny\n", &new[..length], 1, "is refused: ").await;
    }
    assert_left_alone(
        "",
        &new[..new.len() - 99],
        1,
        "line 6: the signature: it is damaged or cut",
    )
    .await;
}

#[tokio::test]
async fn a_live_file_with_no_known_serial_or_network_is_left_alone() {
    let live = list(5).signed_by(&[1, 2]);
    let header = live.lines().next().unwrap();
    let cases = [
        (
            live.replace("serial=5", "serial=five"),
            "its serial is unknown",
        ),
        (live.replace(header, ""), "its serial is unknown"),
        (String::new(), "its serial is unknown: it is empty"),
        (format!("{PEER} deny\n"), "1 rule and no `*` line"),
        (format!("{live}{header}\n"), "its serial is unknown"),
        (
            list(5).of_network("testnet").signed_by(&[1, 2]),
            "the network testnet",
        ),
        (
            key(1).to_pkcs8_pem().to_string(),
            "it is not a known-peers file",
        ),
    ];
    for (live, cause) in cases {
        assert_left_alone(&live, list(6).signed_by(&[1, 2]), 2, cause).await;
    }
}

#[tokio::test]
async fn a_live_file_that_was_edited_keeps_its_serial_and_is_restored() {
    let signed = list(5).signed_by(&[1, 2]);
    let edited = [
        signed.replace("* deny", "* any"),
        signed.replace("* deny", "* denny"),
        signed[..signed.find("* deny").unwrap()].into(),
    ];
    for live in edited {
        assert_left_alone(&live, list(4).signed_by(&[1, 2]), 1, "older").await;
        let live = Scratch::with(live);
        let restored = accept(&live, &signed).await.expect(0);
        assert_has(&restored.stdout, "accepted serial 5");
        assert_has(&restored.stderr, "undoes the edits");
        assert_eq!(live.text(), installed(&signed));
    }
}

#[tokio::test]
async fn a_threshold_that_is_zero_or_cannot_be_met_is_a_bad_argument() {
    let [one, two] = [1, 2].map(|seed| key(seed).fingerprint().to_string());
    let upper = one.to_uppercase();
    let new = list(1).signed_by(&[1, 1, 2]);
    let cases = [
        (format!("--threshold 0 --signer {one}"), "zero"),
        (
            format!("--threshold 2 --signer {one}"),
            "different signers is 1",
        ),
        (
            format!("--threshold 2 --signer {one} {upper}"),
            "different signers is 1",
        ),
        ("--threshold 1".into(), "--signer"),
        ("--threshold 1 --signer alice".into(), "a fingerprint"),
    ];
    let live = Scratch::new();
    let accept = async |options: &str| {
        let options = format!("--network consortium {options}");
        let options: Vec<String> = options.split(' ').map(String::from).collect();
        accept_with(&live, &new, &options).await
    };
    for (options, cause) in cases {
        assert_has(&accept(&options).await.expect(2).stderr, cause);
        assert!(!live.exists());
    }
    accept(&format!("--threshold 2 --signer {one} --signer {two}"))
        .await
        .expect(0);
    accept(&format!("--threshold 2 --signer {one},{two}"))
        .await
        .expect(0);
    // As `"$(cat FILE)"` gives a file from Windows.
    accept(&format!("--threshold 2 --signer \u{feff}{one}\r\n{two}\r"))
        .await
        .expect(0);

    let args = [
        "accept",
        "-",
        live.path(),
        "--network=n",
        "--threshold=1",
        "--signer",
        &one,
    ];
    assert_has(
        &run(&args).await.expect(2).stderr,
        "give a path instead of `-`",
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn of_runs_at_once_the_highest_serial_stays() {
    let live = Scratch::new();
    let lists: Vec<String> = (1..=8)
        .map(|serial| list(serial).signed_by(&[1, 2]))
        .collect();
    let runs = join_all(lists.iter().rev().map(|new| accept(&live, new))).await;
    assert_eq!(runs[0].status, 0);
    assert_eq!(live.text(), installed(&lists[7]));
}

#[tokio::test]
#[cfg_attr(not(unix), ignore = "locks a folder")]
async fn a_run_that_has_waited_for_the_lock_sees_the_list_that_came_meanwhile() {
    let live = Scratch::with(list(1).signed_by(&[1, 2]));
    let lock = File::open(live.folder()).unwrap();
    lock.lock().unwrap();
    let slower = Scratch::with(list(2).signed_by(&[1, 2]));
    let options = two_of_three();
    let mut args = vec!["accept", live.path(), slower.path()];
    args.extend(options.iter().map(String::as_str));
    let mut running = start(TOOL, &args);
    assert_has(&running.next_note().await, "waiting for");

    let newest = list(3).signed_by(&[1, 2]);
    live.write(&newest);
    lock.unlock().unwrap();
    assert_has(&running.end().await.expect(1).stderr, "older");
    assert_eq!(live.text(), newest);
}
