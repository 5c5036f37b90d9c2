//! Help, and bad arguments.

use crate::support::{assert_has, scripted, tool::run};

#[tokio::test]
async fn has_a_version_and_help_with_examples() {
    let version = format!("noise-hfs {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(run(&["--version"]).await.expect(0).stdout, version);
    let help = run(&["--help"]).await.expect(0).stdout;
    assert_has(&help, "Examples:\n  noise-hfs probe");
    for command in [
        "probe",
        "pin",
        "revoke",
        "add-default",
        "sign",
        "accept",
        "identity",
        "keygen",
        "fingerprint",
        "check",
    ] {
        let help = run(&[command, "--help"]).await.expect(0).stdout;
        assert_has(&help, &format!(":\n  noise-hfs {command} "));
    }
}

#[tokio::test]
async fn names_what_is_wrong_with_an_argument() {
    let cases = [
        ("", "<ADDR>"),
        ("localhost", "HOST:PORT"),
        ("localhost:http", "not a number"),
        ("::ffff:127.0.0.1:PORT", "brackets"),
        ("/", "no host"),
        ("/ip4/127.0.0.1", "no port"),
        ("/ip4/127.0.0.300/tcp/PORT", "not a multiaddr"),
        ("/ip4/127.0.0.1/tcp/PORT/p2p/bafz", "not a multiaddr"),
        ("/ip4/127.0.0.1/udp/1/quic-v1", "only plain TCP"),
        ("/tcp/PORT", "the host must be"),
        ("--timeout=0", "above 0"),
        ("--concurrency=0", "zero"),
        ("--prologue=abc", "two hex digits"),
        ("--resolver=localhost", "IP:PORT"),
        ("--protocol=quic", "expected hybrid, classical, tls"),
        ("--identity=Cargo.toml 127.0.0.1:PORT", "protobuf encoding"),
        ("--key=Cargo.toml 127.0.0.1:PORT", "BEGIN PRIVATE KEY"),
        (
            "--known-peers=- --file=-",
            "only one file can be standard input",
        ),
        ("--require=pinned 127.0.0.1:PORT", "--known-peers"),
        ("enr:-made-up_record", "it is an ENR"),
        ("--ca=Cargo.toml 127.0.0.1:PORT", "no PEM certificate"),
        ("--known-peers=Cargo.toml 127.0.0.1:PORT", "line 1"),
    ];
    let (bound, _) = scripted::closed();
    let port = bound.local_addr().unwrap().port().to_string();
    for (arguments, cause) in cases {
        let arguments = arguments.replace("PORT", &port);
        let args: Vec<_> = ["probe"]
            .into_iter()
            .chain(arguments.split_whitespace())
            .collect();
        assert_has(&run(&args).await.expect(2).stderr, cause);
    }
}
