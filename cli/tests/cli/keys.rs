//! `keygen` and `fingerprint`.

use std::fs;

use crate::support::{
    assert_has,
    swarms::key,
    tool::{Scratch, as_saved, run},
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
    let pem = key(1).to_pkcs8_pem();
    let expected = key(1).fingerprint();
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
async fn a_file_with_escaped_line_ends_gets_that_cause() {
    let pem = key(1).to_pkcs8_pem();
    let certificate = rcgen::generate_simple_self_signed(["node.test".to_owned()]).unwrap();
    let certificate = certificate.cert.pem();
    let swarm_key = format!("/key/swarm/psk/1.0.0/\n/base16/\n{}\n", "5e".repeat(32));
    let skipped = "/ip4/127.0.0.1/udp/1/quic-v1";
    let cases: [(&[&str], &str); 4] = [
        (&["fingerprint"], &pem),
        (&["probe", skipped, "--key"], &pem),
        (&["probe", skipped, "--ca"], &certificate),
        (&["probe", skipped, "--psk"], &swarm_key),
    ];
    for (args, text) in cases {
        for line_end in ["\\n", "\\r\\n"] {
            let file = Scratch::with(text.replace('\n', line_end));
            let ended = run(&[args, &[file.path()]].concat()).await.expect(2);
            assert_has(&ended.stderr, "written as the two characters `\\n`");
        }
    }
}

#[tokio::test]
async fn a_secret_in_the_place_of_its_path_is_not_printed() {
    let pem = key(1).to_pkcs8_pem();
    let list = Scratch::with("* any\n");
    let node = "/ip4/127.0.0.1/udp/1/quic-v1";
    let hex = "5e".repeat(32);
    // Each secret, and a part of it.
    let secrets = [
        (pem.to_string(), pem.lines().nth(1).unwrap()),
        (pem.replace('\n', "\\n"), pem.lines().nth(1).unwrap()),
        (format!("/key/swarm/psk/1.0.0/\n/base16/\n{hex}"), &hex),
        (format!("0x{hex}"), &hex),
        (format!("CAESQ{hex}/x=="), &hex),
        (hex.repeat(100), &hex),
    ];
    let commands: [&[&str]; 9] = [
        &["fingerprint"],
        &["identity", "show"],
        &["sign", list.path(), "--network=n", "--key"],
        &["probe", node, "--key"],
        &["probe", node, "--identity"],
        &["probe", node, "--psk"],
        &["pin", list.path(), node, "--key"],
        &["pin", list.path(), node, "--identity"],
        &["pin", list.path(), node, "--psk"],
    ];
    for command in commands {
        for (secret, part) in &secrets {
            let ended = run(&[command, &[secret]].concat()).await.expect(2);
            assert!(
                !ended.stderr.contains(part),
                "{command:?}: {}",
                ended.stderr
            );
            assert_has(&ended.stderr, "key itself");
        }
    }
}
