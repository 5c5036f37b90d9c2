//! Addresses in the files and outputs of other programs. Every sample is made up.

use crate::support::{
    assert_has,
    swarms::{Node, Served},
    tool::{Scratch, as_saved, each, pin, probe},
};

/// `<A>` is an address, `<a>` its peer id and `<A/a>` the two together. So for B.
const SAMPLES: &[&str] = &[
    // A chain spec.
    r##"{"name": "Net #1 {test", "id": "net", "colour": "#fff", "bootNodes": ["<A/a>", "<B/b>"],
"telemetryEndpoints": [["/dns/localhost/tcp/1/x-parity-wss/%2Fsubmit%2F", 0]],
"properties": {"site": "https://net.test/p2p/", "rate": 0.5}, "genesis": {"raw": {"0x3a": "0x00"}}}"##,
    // Kubo's settings.
    r#"{
  "Identity": {"PeerID": "<b>", "PrivKey": "CAESQ/made+up/secret="},
  "Addresses": {"Swarm": ["/ip4/0.0.0.0/tcp/0"], "API": "/ip4/127.0.0.1/tcp/1", "Announce": null},
  "Mounts": {"IPFS": "/ipfs"},
  "Peering": {"Peers": [{"ID": "<a>", "Addrs": ["<A>"]}, {"Addrs": ["<B>"], "ID": "<b>"}]}
}"#,
    // Another service's addresses, however deep they are nested.
    r#"{"api": {"rest": {"listen": "/ip4/127.0.0.1/tcp/1"}}, "cluster": {"peers": ["<A/a>", "<B/b>"]}}"#,
    "api:\n  rest:\n    listen: /ip4/127.0.0.1/tcp/1\npeers: [<A/a>, <B/b>]\n",
    "api.listen = '/ip4/127.0.0.1/tcp/1'\n[API.rest]\nlisten = '/ip4/127.0.0.1/tcp/2'\n[net]\npeers = ['<A/a>', '<B/b>']\n",
    // A beacon node's identity, and one of its peers.
    r#"{"data":{"peer_id":"<a>","enr":"enr:-made-up_record","p2p_addresses":["<A/a>"],"discovery_addresses":["/ip4/127.0.0.1/udp/1/p2p/<a>"],"metadata":{"seq_number":"1"}}}
{"data":[{"peer_id":"<b>","enr":null,"last_seen_p2p_address":"<B>"}]}"#,
    r#"{"<a>": ["<A>"], "<b>": {"addrs": ["<B>"]}, "Protocols": ["/p2p/id/delta/1.0.0"]}"#,
    // `lotus net peers`.
    "<a>, [<A>]\n<b>, [/ip4/127.0.0.1/udp/1/quic-v1 <B>], lotus-1.2\n",
    // YAML.
    "---\nname: it's a net\nrpc: 127.0.0.1:1\ndata: /var/lib/p2p/dns/db\nports:\n  - 1:1/tcp\nnet:\n  listen: /ip6/::/tcp/0\n  peers:\n    - <A/a>  # one\n    # - /ip4/127.0.0.1/tcp/1\n    - '<B/b>'\n",
    "peers:\n- id: <a>\n  addrs:\n  - <A>\n- addrs: [<B>]\n  tags:\n    role: relay\n  id: <b>\n",
    "alice:\n  peer_id: <a>\n  address: <A>\nbob:\n  address: <B>\n  peer_id: <b>\n",
    "- <A/a>\n- <B/b>\n",
    // TOML.
    "[network]\nrpc = \"127.0.0.1:1\"\nbootnodes = [\n  \"<A/a>\",\n  \"<B/b>\",\n]\n\n[network.log]\nlevel = \"info\"\n",
    "[[peers]]\nid = \"<a>\"\naddr = \"<A>\"\n\n[[peers]]\nid = '<b>'\naddr = '<B>'\n",
    "peers = [{ id = \"<a>\", addr = \"<A>\" }, { id = \"<b>\", addr = \"<B>\" }]\n",
    // `.env`, and a command line.
    "TOKEN=made.up:secret\nRPC=http://127.0.0.1:1/v1\nexport PEERS=<A/a>,<B/b>\nDIR=${HOME}/node\n",
    "node --rpc 127.0.0.1:1 \\\n  --bootnodes=<A/a> \\\n  --reserved <B/b>\n",
    // Line ends and tabs inside a string.
    r#"{"data": {"bootnodes": "<A/a>\n<B/b>\n"}}"#,
    r#"["<A/a>\r\n\t<B/b>"]"#,
    r#""<A/a>\n<B/b>""#,
    r#"PEERS="<A/a>\n<B/b>""#,
    // A list that was put together from two sources.
    "<A/a>\n<b>, [<B>]\n",
];

async fn two_nodes() -> [Served; 2] {
    [Node::hybrid().serve().await, Node::hybrid().serve().await]
}

fn fill(sample: &str, [a, b]: &[Served; 2]) -> String {
    let values = [
        ("<A/a>", a.with_id()),
        ("<B/b>", b.with_id()),
        ("<A>", a.address.clone()),
        ("<B>", b.address.clone()),
        ("<a>", a.id.to_string()),
        ("<b>", b.id.to_string()),
    ];
    values.iter().fold(sample.into(), |text, (name, value)| {
        text.replace(name, value)
    })
}

/// The addresses that were not skipped, and standard error.
async fn probed(file: &Scratch, status: i32) -> (Vec<String>, String) {
    let ended = probe(&["--protocol=/noise", "--file", file.path()]).await;
    let errors = ended.stderr.clone();
    let mut nodes = ended.nodes(status);
    nodes.retain(|node| node["skipped"].is_null());
    (
        each(&nodes, "address")
            .into_iter()
            .map(String::from)
            .collect(),
        errors,
    )
}

#[tokio::test]
async fn each_address_is_probed_with_its_peer_id() {
    let nodes = two_nodes().await;
    let expected = nodes.each_ref().map(Served::with_id);
    for sample in SAMPLES {
        let file = Scratch::with(fill(sample, &nodes));
        assert_eq!(probed(&file, 0).await.0, expected, "{sample}");
    }
    let mut respelled = as_saved(&fill(SAMPLES[6], &nodes));
    respelled.push(Scratch::with(fill(SAMPLES[1], &nodes).replace('/', "\\/")));
    for file in respelled {
        assert_eq!(probed(&file, 0).await.0, expected);
    }

    let joined = probe(&[&fill("<A/a>, <B/b>,", &nodes)]).await.nodes(0);
    assert_eq!(each(&joined, "address"), expected);
}

#[tokio::test]
async fn a_peer_id_goes_only_with_its_own_addresses() {
    let nodes = two_nodes().await;
    // The run fails where the file names only the other peer.
    let samples = [
        ("peer_id: <b>\nbootnodes: [<A>]\n", 1),
        ("me:\n  id: <b>\nother:\n  addr: <A>\n", 1),
        ("[me]\nid = '<b>'\n[other]\naddr = '<A>'\n", 1),
        ("A_PEER_ID=<a>\nB_PEER_ID=<b>\nADDR=<A>\n", 0),
    ];
    for (sample, status) in samples {
        let file = Scratch::with(fill(sample, &nodes));
        let (addresses, _) = probed(&file, status).await;
        assert_eq!(addresses, [&*nodes[0].address], "{sample}");
    }
}

#[tokio::test]
async fn an_address_with_no_id_must_answer_with_an_id_that_its_file_names() {
    let nodes = two_nodes().await;
    let [a, b] = &nodes;
    let samples = [
        "bootstraps = [[\"ID\", \"<B>\"]]\n",
        "[[\"ID\", \"<B>\"]]",
        "ID\n<B>\n",
        "<B>,ID\n",
        "{\"ids\": [\"ID\"], \"hosts\": [\"<B>\"]}",
        "node --expect ID --dial <B>\n",
    ];
    for sample in samples {
        let wrong = Scratch::with(fill(&sample.replace("ID", "<a>"), &nodes));
        let known_peers = Scratch::new();
        // The same address as an argument does not lift the check.
        let ended = pin(&known_peers, &[&b.address, "--file", wrong.path()]).await;
        assert_has(
            &ended.expect(1).stderr,
            "names peer ids, and this is none of them",
        );
        assert!(!known_peers.exists(), "{sample}");

        let right = Scratch::with(fill(&sample.replace("ID", "<b>"), &nodes));
        pin(&known_peers, &["--file", right.path()]).await.expect(0);
        assert!(known_peers.text().starts_with(&format!("{} hybrid", b.id)));
    }

    let mistyped = format!("peers = [['12D3KooWcut', '{}']]", b.address);
    probed(&Scratch::with(mistyped), 1).await;
    // An id that is part of an address says nothing about the other addresses.
    let mixed = Scratch::with(fill("<A/a>\n<B>\n", &nodes));
    assert_eq!(probed(&mixed, 0).await.0, [a.with_id(), b.address.clone()]);
}

#[tokio::test]
async fn other_settings_and_comments_hold_no_targets() {
    let nodes = two_nodes().await;
    let rpc = crate::support::socket(&nodes[1].address).to_string();
    let samples = [
        ("bootnodes: <A/a>\nrpc.address: RPC\n", 0),
        ("bootnodes:\n  - <A/a>\nrpc.address:\n  RPC\n", 0),
        ("node -bootnodes <A/a> -rpc.addr RPC\n", 0),
        ("<A/a>\nrpc.address: RPC\n", 2),
        ("<A/a>\nrpc:\tRPC\n", 2),
        (
            "[Service]\n;ExecStart=node <B/b>\nExecStart=node <A/a>\n",
            0,
        ),
        ("  ; <B/b>\n<A/a>\n", 0),
        ("<A/a> // was <B/b>\n", 0),
        ("peers = [<A/a>] // was <B/b>\n", 0),
        (
            r#"{"node.yaml": "peers:\n  - <A/a>\n  # - <B/b>\nrpc: RPC\n"}"#,
            0,
        ),
    ];
    for (sample, status) in samples {
        let file = Scratch::with(fill(&sample.replace("RPC", &rpc), &nodes));
        let (addresses, _) = probed(&file, status).await;
        assert_eq!(addresses, [nodes[0].with_id()], "{sample}");
    }
}

#[tokio::test]
async fn a_host_and_port_counts_beside_a_multiaddr_or_under_no_key() {
    let nodes = two_nodes().await;
    let port = crate::support::socket(&nodes[1].address).port();
    let [v4, v6] = ["127.0.0.1", "[::ffff:127.0.0.1]"].map(|host| format!("{host}:{port}"));
    for (sample, expected) in [
        (
            format!("peers: [{v4}, <A>, {v6}]\nrpc: 127.0.0.1:1"),
            vec![&*v4, &nodes[0].address, &v6],
        ),
        (format!("- {v4}\n- {v6}"), vec![&*v4, &v6]),
    ] {
        assert_eq!(
            probed(&Scratch::with(fill(&sample, &nodes)), 0).await.0,
            expected
        );
    }
}

#[tokio::test]
async fn a_mistyped_address_is_reported_with_its_line() {
    let nodes = two_nodes().await;
    let typos = [
        ("/ip4/127.0.0.300/tcp/1", "not a multiaddr"),
        ("/ipv4/127.0.0.1/tcp/1", "not a multiaddr"),
        ("/pi4/127.0.0.1/tcp/1", "not a multiaddr"),
        ("/IP4/127.0.0.1/tpc/1", "not a multiaddr"),
        ("/dnsadr/fleet.test", "not a multiaddr"),
        ("/ip4/127.0.0.1/tcp/1/p2p/12D3KooWcut", "not a multiaddr"),
        ("/ip4/127.0.0.1", "no port"),
        (
            "/ip4/127.0.0.1/tcp/1/ip4/127.0.0.1/tcp/2",
            "is a comma missing?",
        ),
        ("<B/b><A/a>", "is a comma missing?"),
        ("/ip4/127.0.0.1/udp/1/quic-v1<B>", "is a comma missing?"),
        ("<B/b>/p2p-circuit/p2p/<a><B>", "is a comma missing?"),
        ("/dnsaddr/a.test/dnsaddr/b.test", "is a comma missing?"),
        ("ip4/127.0.0.1/tcp/1", "expected HOST:PORT or a multiaddr"),
        ("enr:-made-up_record", "it is an ENR"),
    ];
    let layouts = [
        "first: <A/a>\nsecond: TYPO\n",
        "{\"first\": \"<A/a>\",\n\"second\": [\"TYPO\"]}",
        "<A/a>\nTYPO\n",
    ];
    let typed = layouts
        .iter()
        .flat_map(|layout| typos.map(|(typo, cause)| (layout.replace("TYPO", typo), cause)));
    let others = [
        ("peers = [\"<A/a>\",\n\"node.test\"]", "node.test: expected"),
        (
            "- addr: <B>\n  id: 12D3KooWcut\n- addr: <A/a>",
            "is mistyped",
        ),
        ("<A/a>\nlocalhost: 4001\n", "the port is not a number"),
    ];
    for (sample, cause) in typed.chain(others.map(|(text, cause)| (text.into(), cause))) {
        let (addresses, errors) = probed(&Scratch::with(fill(&sample, &nodes)), 2).await;
        assert_eq!(addresses, [nodes[0].with_id()], "{sample}");
        assert_has(&errors, ": line 2: ");
        assert_has(&errors, cause);
    }
}

#[tokio::test]
async fn a_document_without_multiaddrs_or_past_a_limit_is_refused_and_not_echoed() {
    let cases = [
        ("TOKEN=made.up:secret\n".into(), "it has no multiaddr"),
        (
            r#"{"token": "made.up:secret"}"#.into(),
            "it has no multiaddr",
        ),
        ("{\"a\":".repeat(100_000), "nested over 128 deep"),
        (
            "a=/ip4/127.0.0.1/udp/1 ".repeat(100_001),
            "more than 100,000 targets",
        ),
    ];
    for (text, cause) in cases {
        let ended = probe(&["--file", Scratch::with(text).path()])
            .await
            .expect(2);
        assert_has(&ended.stderr, cause);
        assert!(!ended.stderr.contains("secret"));
    }
}
