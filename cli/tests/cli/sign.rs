//! `sign`.

mod lift;

use std::time::{Duration, SystemTime};

use libp2p::PeerId;
use libp2p_noise_hfs::KnownPeers;
use multibase::Base;

use crate::support::{
    assert_has,
    lists::{List, accept, sign},
    swarms::key,
    tool::{Ended, Scratch, TOOL, as_saved, run, start},
};

fn signature_count(file: &Scratch) -> usize {
    file.text().matches("# noise-hfs-signature v1 ").count()
}

fn field<'a>(ended: &'a Ended, name: &str) -> &'a str {
    let mut lines = ended.stdout.lines();
    lines.find_map(|line| line.strip_prefix(name)).expect(name)
}

fn days_left(ended: &Ended) -> u64 {
    let expires = humantime::parse_rfc3339(field(ended, "expires: ")).unwrap();
    let left = expires.duration_since(SystemTime::now()).unwrap();
    (left + Duration::from_secs(3600)).as_secs() / 86_400
}

#[tokio::test]
async fn signers_pass_a_file_round_and_see_what_they_sign() {
    let pin = format!("{} {}", PeerId::random(), key(9).fingerprint());
    let rules = format!("# members\n{pin}\n* deny\n");
    let digest = rules.parse::<KnownPeers>().unwrap().digest();
    let file = Scratch::with(&rules);

    let dry_run = ["sign", file.path(), "--network=consortium", "--dry-run"];
    let ended = run(&dry_run).await.expect(0);
    assert_has(&ended.stdout, "would sign serial 1: 2 added");
    sign(&file, 1, &["--dry-run"]).await.expect(0);
    assert_eq!(file.text(), rules);

    let first = sign(&file, 1, &[]).await.expect(0);
    let shown = |signer: &str| {
        format!(
            "added * deny\nadded {pin}\npeers: 1 pinned, 0 hybrid, 0 any, 0 denied\n\
             digest: {digest}\nnetwork: consortium\nserial: 1\nexpires: {}\nsigned by: {signer}\n\
             {}: signed serial 1: 2 added, 0 changed, 0 removed\n",
            field(&first, "expires: "),
            file.path(),
        )
    };
    assert_eq!(first.stdout, shown("nobody"));
    assert_eq!(days_left(&first), 30);
    accept(&Scratch::new(), file.text()).await.expect(1);

    let signed_once = file.text();
    assert_has(
        &sign(&file, 1, &[]).await.expect(0).stdout,
        "signed serial 1 already",
    );
    assert_eq!(file.text(), signed_once);

    file.write(signed_once.replace("# members", "# all members"));
    let second = sign(&file, 2, &[]).await.expect(0);
    assert_eq!(second.stdout, shown(&key(1).fingerprint().to_string()));
    assert_eq!(second.stderr, "");
    accept(&Scratch::new(), file.text()).await.expect(0);
    assert_eq!(KnownPeers::load(file.path()).unwrap().digest(), digest);
}

#[tokio::test]
async fn a_change_or_a_renewal_starts_the_next_serial() {
    let file = Scratch::with(List::new(41, "* hybrid\n").signed_by(&[1, 2]));
    let in_force = Scratch::with(file.text());
    let previous = &format!("--previous={}", in_force.path());
    let renewed = sign(&file, 3, &[previous, "--renew", "--valid-for=7"])
        .await
        .expect(0);
    assert_eq!(field(&renewed, "serial: "), "42");
    assert_eq!(days_left(&renewed), 7);
    assert_has(&renewed.stderr, "Signatures dropped: 2");
    assert_eq!(signature_count(&file), 1);

    let joined = sign(&file, 2, &[previous]).await.expect(0);
    assert_eq!(days_left(&joined), 7);

    in_force.write(file.text());
    let peer = PeerId::random();
    let revoked = run(&["revoke", file.path(), &peer.to_string()]).await;
    assert_has(&revoked.expect(0).stderr, "only after `sign`");
    let signed = sign(&file, 1, &[previous]).await.expect(0);
    assert_eq!(field(&signed, "serial: "), "43");
    assert_eq!(field(&signed, "added "), format!("{peer} deny"));
    let text = file.text();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[1..3], ["* hybrid", &format!("{peer} deny")]);
    assert_eq!(lines.len(), 4);
}

#[tokio::test]
async fn every_other_byte_stays_however_the_file_was_saved() {
    for file in as_saved("# Zürich\n* hybrid\n") {
        let before = file.bytes();
        sign(&file, 1, &[]).await.expect(0);
        let in_force = Scratch::with(file.bytes());
        let previous = &format!("--previous={}", in_force.path());
        sign(&file, 2, &[previous, "--renew"]).await.expect(0);
        sign(&file, 3, &[previous]).await.expect(0);
        accept(&Scratch::new(), file.bytes()).await.expect(0);

        let (_, mark_length) =
            encoding_rs::Encoding::for_bom(&before).unwrap_or((encoding_rs::UTF_8, 0));
        let (mark, content) = before.split_at(mark_length);
        let after = file.bytes();
        assert!(after.starts_with(mark));
        assert!(after.windows(content.len()).any(|part| part == content));
    }
}

#[tokio::test]
async fn a_file_that_is_in_doubt_is_not_signed() {
    let signed = List::new(1, "* hybrid\n").signed_by(&[1]);
    let peer = PeerId::random();
    let cases = [
        ("nobody any\n".into(), "line 1"),
        ("# nothing\n".into(), "it has no `*` line"),
        (
            List::new(3, "* any\n")
                .of_network("testnet")
                .signed_by(&[1]),
            "the network testnet",
        ),
        (
            List::new(1, "* any\n").expired().signed_by(&[1]),
            "expired at 2020",
        ),
        (
            signed.replace("expires=9999", "expires=9000"),
            "line 3: the signature does not verify",
        ),
        (
            signed[..signed.len() - 9].into(),
            "line 3: the signature: it is damaged",
        ),
        (signed.repeat(2), "second header"),
        (signed.clone(), "more than 400 days after this machine's"),
        (
            format!("* deny\n# a{peer} deny\n"),
            "line 2: a `deny` has become part",
        ),
    ];
    for (text, cause) in cases {
        let file = Scratch::with(&text);
        let ended = sign(&file, 2, &[]).await.expect(2);
        assert_has(&ended.stderr, cause);
        assert!(ended.stdout.is_empty() && file.text() == text);
    }

    let missing = Scratch::new();
    sign(&missing, 1, &[]).await.expect(2);
    assert!(!missing.exists());
    let file = Scratch::with(signed);
    assert_has(
        &sign(&file, 1, &["--valid-for=0"]).await.expect(2).stderr,
        "--valid-for",
    );
    let args = ["sign", file.path(), "--key=key", "--network=main\n* any"];
    assert_has(&run(&args).await.expect(2).stderr, "a network's name");
}

#[tokio::test]
async fn a_list_with_a_far_expiry_or_all_its_signatures_is_joined_only_up_to_the_limit() {
    let file = Scratch::with("* hybrid\n");
    sign(&file, 1, &["--valid-for=402"]).await.expect(0);
    sign(&file, 2, &["--valid-for=400"]).await.expect(2);
    sign(&file, 2, &["--valid-for=402"]).await.expect(0);

    let signature = format!("{}\n", file.text().lines().last().unwrap());
    file.write(file.text() + &signature.repeat(254));
    let ended = sign(&file, 3, &["--valid-for=402"]).await.expect(2);
    assert_has(&ended.stderr, "256 signatures, the limit");
}

#[tokio::test]
async fn valid_for_is_an_error_where_it_cannot_set_the_expiry() {
    let file = Scratch::with("* hybrid\n");
    sign(&file, 1, &["--valid-for=30"]).await.expect(0);
    for days in ["--valid-for=1", "--valid-for=30", "--valid-for=500"] {
        let ended = sign(&file, 2, &[days]).await.expect(2);
        assert_has(&ended.stderr, "--valid-for cannot change serial 1");
        assert_eq!(signature_count(&file), 1);
    }
}

#[tokio::test]
async fn only_the_list_in_force_says_which_serial_may_be_signed() {
    let list = |serial, rules| List::new(serial, rules).signed_by(&[4]);
    let in_force = Scratch::with(list(5, "* deny\n"));
    let previous = &format!("--previous={}", in_force.path());
    let stripped = List::new(1_000_000_000, "* any\n").signed_by(&[]);
    let stale = list(4, "* any\n").replace("* any", "* hybrid");
    let cases = [
        (list(1_000_000_000, "* any\n"), "does not follow 5"),
        (stripped, "does not follow 5"),
        (list(7, "* any\n"), "does not follow 5"),
        (list(5, "* any\n"), "an outdated copy"),
        (stale, "an outdated copy"),
    ];
    for (text, cause) in cases {
        let file = Scratch::with(&text);
        for renew in [&[][..], &["--renew"]] {
            assert_has(&sign(&file, 1, renew).await.expect(2).stderr, "--previous");
            let ended = sign(&file, 1, &[renew, &[previous]].concat()).await;
            assert_has(&ended.expect(2).stderr, cause);
        }
        assert_eq!(file.text(), text);
    }

    let file = Scratch::with("* any\n");
    let ended = sign(&file, 1, &[previous, "--lift=*"]).await.expect(0);
    assert_has(&ended.stdout, "signed serial 6: 0 added, 1 changed");
    let ended = sign(&file, 2, &["--previous", file.path()]).await;
    assert_has(&ended.expect(2).stderr, "the file that is being signed");
    let other_network = List::new(5, "* deny\n").of_network("testnet");
    for (text, cause) in [
        ("* deny\n".into(), "it is unsigned"),
        (list(5, "* deny\n").replace("deny", "any"), "do not match"),
        (other_network.signed_by(&[1]), "the network testnet"),
    ] {
        in_force.write(text);
        assert_has(&sign(&file, 2, &[previous]).await.expect(2).stderr, cause);
    }
}

#[tokio::test]
async fn what_a_terminal_would_not_show_is_not_signed() {
    let rule = format!("{} any", PeerId::random());
    for (line, character) in [
        (format!("# a note\u{2028}{rule}"), "U+2028"),
        (format!("# a note\x0c{rule}"), "U+000C"),
        (format!("{rule}\r#{:70}", ""), "U+000D"),
        (format!("{rule} #\x1b[2K"), "U+001B"),
        (format!("{rule} #\x08\x08"), "U+0008"),
        (format!("{rule} #\u{202e}"), "U+202E"),
    ] {
        let file = Scratch::with(format!("* deny\r\n{line}\n"));
        let finding = format!("line 2: it has the character {character}");
        assert_has(&sign(&file, 1, &[]).await.expect(2).stderr, &finding);
        assert_has(
            &run(&["check", file.path()]).await.expect(0).stderr,
            &finding,
        );
    }
}

#[tokio::test]
async fn a_line_without_effect_is_not_signed_and_the_signer_is_told() {
    let peer = PeerId::random();
    let cid = multibase::encode(Base::Base64, [&[1, 0x72], &peer.to_bytes()[..]].concat());
    let pin = key(9).fingerprint();
    for (text, warning) in [
        (format!("{peer} deny\n{peer} {pin}\n"), "line 2: `deny`"),
        (format!("{peer} deny\n{cid} any\n"), "line 2: `deny`"),
        (format!("{peer} hybrid\n{peer} {pin}\n"), "line 1: a pin"),
    ] {
        let ended = sign(&Scratch::with(text + "* deny\n"), 1, &[])
            .await
            .expect(0);
        assert_has(&ended.stderr, &format!("{warning} overrides it"));
        assert_eq!(ended.stderr.lines().count(), 1);
    }
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs util-linux's script")]
async fn on_a_terminal_it_shows_and_then_asks() {
    let key_file = Scratch::with(key(1).to_pkcs8_pem());
    let key = key_file.path();
    // What stands before the tool and after its arguments.
    let shells = [
        (String::new(), format!("--key '{key}'")),
        (format!("cat '{key}' |"), "--key -".into()),
        (format!("cat '{key}' |"), "--key /dev/stdin".into()),
        (format!("cat '{key}' |"), "--key - 2>&1 | cat".into()),
    ];
    for (before, after) in shells {
        for (option, answer, is_signed) in
            [("", "\n", false), ("", "Y\n", true), ("--yes", "", true)]
        {
            let file = Scratch::with("* hybrid\n");
            let list = file.path();
            let command = format!("{before} '{TOOL}' sign '{list}' --network n {option} {after}");
            let mut running = start("script", &["-qec", &command, "/dev/null"]);
            running.await_lines(1, "signed by: nobody").await;
            if option.is_empty() {
                assert_eq!(signature_count(&file), 0);
                running = running.feed(answer).await;
            }
            // The status of a pipeline is that of its last command.
            let status = i32::from(!is_signed && !after.ends_with("cat"));
            let ended = running.end().await.expect(status);
            assert_eq!(
                ended.stdout.contains("[y/N]"),
                option.is_empty(),
                "{command}"
            );
            assert_eq!(signature_count(&file), usize::from(is_signed));
        }
    }
}

#[tokio::test]
async fn check_and_accept_warn_in_the_last_3_days() {
    for (days, warns) in [("--valid-for=3", true), ("--valid-for=4", false)] {
        let file = Scratch::with("* hybrid\n");
        sign(&file, 1, &[days]).await.expect(0);
        sign(&file, 2, &[]).await.expect(0);
        let checked = run(&["check", file.path()]).await;
        for ended in [checked, accept(&Scratch::new(), file.text()).await] {
            assert_eq!(ended.expect(0).stderr.contains("list expires at"), warns);
        }
    }
}
