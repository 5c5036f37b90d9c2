//! The ways to name nodes.

use std::sync::Arc;

use multibase::Base;
use serde_json::json;

use crate::support::{
    assert_has,
    scripted::{Gauge, config},
    socket,
    swarms::{Node, key},
    tool::{Scratch, TOOL, as_saved, each, probe, start},
};

#[tokio::test]
async fn takes_each_form_of_address() {
    let node = Node::hybrid().serve().await;
    let address = &node.address;
    let id = node.id;
    let port = socket(&node.address).port();
    let cid = |base| multibase::encode(base, [&[1, 0x72], &id.to_bytes()[..]].concat());
    assert!(cid(Base::Base32Lower).starts_with("bafz"));
    let forms = [
        format!("{address}/"),
        format!("{address}/p2p/{id}"),
        format!("{address}/ipfs/{id}"),
        format!("{address}/p2p/{}", cid(Base::Base32Lower)),
        format!("{address}/p2p/{}", cid(Base::Base36Lower)),
        format!("/dns4/localhost/tcp/{port}/p2p/{id}"),
        format!("/ip6/::ffff:127.0.0.1/tcp/{port}"),
        format!("[::ffff:127.0.0.1]:{port}"),
        format!("127.0.0.1:{port}\r"),
    ];
    let nodes = probe(&forms.each_ref().map(String::as_str)).await.nodes(0);
    assert_eq!(each(&nodes, "peer_id"), vec![id.to_string(); forms.len()]);

    // Whether these also have an IPv6 address is up to the system.
    let names = [
        format!("/dns/localhost/tcp/{port}"),
        format!("localhost:{port}"),
    ];
    for name in names {
        assert_eq!(probe(&[&name]).await.nodes(0)[0]["hybrid"], true);
    }
}

#[tokio::test]
async fn a_file_reads_the_same_in_each_layout_however_it_was_saved() {
    let a = Node::hybrid().serve().await.address;
    let a = format!("[::ffff:127.0.0.1]:{}", socket(&a).port());
    let b = Node::hybrid().serve().await.address;
    let ipfs_id = |addresses| json!({"ID": "", "Addresses": addresses, "Protocols": ["/ping"]});
    let layouts = [
        format!("{a}\n{b}\n"),
        format!("# fleet\n\n{a}  # one, of two\n\t{b},\n"),
        format!("{a},{b}\n"),
        format!("\"{a}\"; '{b}'\n"),
        format!("{a} {b}\n"),
        format!("{:#}\n", json!([a, b])),
        format!("{:#}\n", ipfs_id(vec![&a, &b])),
        format!("{}\n{}\n", ipfs_id(vec![&a]), ipfs_id(vec![&b])),
        format!("# fleet\n```json\n// both\n{:#}\n```\n", json!([a, b])),
    ];
    let plain = layouts.iter().map(Scratch::with);
    let saved = [&layouts[1], &layouts[6]].map(|text| as_saved(text));
    for file in plain.chain(saved.into_iter().flatten()) {
        let ended = probe(&["--protocol", "hybrid", "--file", file.path()]).await;
        assert_eq!(each(&ended.nodes(0), "address"), [&a, &b]);
    }

    let piped = start(TOOL, &["probe", "--json", &a, "--file", "-"]);
    let nodes = piped.feed(&b).await.end().await.nodes(0);
    assert_eq!(each(&nodes, "address"), [&a, &b]);
}

#[tokio::test]
async fn a_bad_entry_is_reported_and_the_rest_are_probed() {
    let good = Node::hybrid().serve().await.address;
    let lines = format!("# nodes\r\nnot an address\r\n{good}\r\n127.0.0.1:x\x1b\r\n");
    let cases = [
        (lines.clone(), "line 2: expected HOST:PORT or a multiaddr"),
        (lines, "line 4: 127.0.0.1:x\\u{1b}: the port is not"),
        (json!([good, 7]).to_string(), "entry 2: expected an address"),
        (format!("[\"{good}\"]\n[\"x\",]"), "at line 2"),
        (format!("[\"{good}\"] {{\"Addresses\": null}}"), "daemon"),
    ];
    for (content, fault) in cases {
        let file = Scratch::with(content);
        let ended = probe(&["--file", file.path()]).await;
        assert_has(&ended.stderr, fault);
        assert_has(&ended.stderr, "1 of 1 nodes speak hybrid");
        assert_eq!(each(&ended.nodes(2), "address"), [&good]);
    }
    assert_eq!(probe(&["junk", &good]).await.nodes(2).len(), 1);
}

#[tokio::test]
async fn a_file_without_addresses_is_refused_and_not_echoed() {
    let pem = key(1).to_pkcs8_pem();
    let secret = pem.lines().nth(1).unwrap();
    let cases = [
        (Scratch::new(), "cannot read it"),
        (Scratch::with("# empty\n"), "no address to probe"),
        (Scratch::with(b"a\0:\x001\0"), "UTF-16"),
        (Scratch::with(&pem), "line 2: expected"),
    ];
    for (file, cause) in cases {
        let ended = probe(&["--file", file.path()]).await.expect(2);
        assert_has(&ended.stderr, cause);
        assert!(!ended.stderr.contains(&secret[..20]));
    }
}

#[tokio::test]
async fn duplicates_are_probed_once() {
    let gauge = Arc::new(Gauge::default());
    let address = gauge.listen(config()).await;
    let respelled = socket(&address).to_string();
    let file = Scratch::with(format!("{address}\n{respelled}\n{address}\n"));
    let nodes = probe(&[&address, "--file", file.path()]).await.nodes(0);
    assert_eq!(each(&nodes, "address"), [&address, &respelled]);
    assert_eq!(gauge.total(), 3);
}

#[tokio::test]
async fn over_100_000_targets_are_refused_before_any_is_probed() {
    let gauge = Arc::new(Gauge::default());
    let line = format!("{}\n", socket(&gauge.listen(config()).await));

    let over = Scratch::with(line.repeat(100_001));
    let ended = probe(&["--file", over.path()]).await.expect(2);
    assert_has(&ended.stderr, "more than 100,000 targets");
    assert_eq!(gauge.total(), 0);

    let at = Scratch::with(line.repeat(100_000));
    assert_eq!(probe(&["--file", at.path()]).await.nodes(0).len(), 1);
}
