#![no_main]

use libp2p_noise_hfs_cli::read_targets;

const SEEDS: [&str; 7] = [
    "# fleet\na.example:4001, [::1]:4001\n/dns4/a.example/tcp/443/tls/sni/b.example/ws/p2p/ID\n",
    r#"{"Peers": [{"ID": "ID", "Addrs": ["\/ip4\/192.0.2.1\/tcp\/1"]}], "enr": "enr:-Ab"}"#,
    "peers:\n  - id: ID\n    addrs: [/dnsaddr/a.example, b.example:1]\nAPI: /ip4/0.0.0.0/tcp/1\n",
    "[[peer]]\npeer_id = 'ID'\naddr = \"/ip6/::1/udp/1/quic-v1\" # note\n",
    "BOOTNODES=/ip4/192.0.2.1/tcp/1/p2p/ID/p2p-circuit,/ip4/192.0.2.2/tcp/2/wss\n",
    "ID, [/ip4/192.0.2.1/tcp/1 /ip4/192.0.2.2/tcp/2]\n",
    r#"["/ip4/192.0.2.1/tcp/1", "a.example:1"]"#,
];
const PEER: &str = "12D3KooWRs1jKGYoTMLAHF9vRWebvwBSpnwXTrci6hjY71wkBQDx";

libfuzzer_sys::fuzz_target!(
    init: libp2p_noise_hfs_fuzz::write_seeds(
        "target_lists",
        SEEDS.map(|seed| seed.replace("\"ID\":", "\"Id\":").replace("ID", PEER).into()),
    ),
    |input: &[u8]| check(&String::from_utf8_lossy(input))
);

/// CRLF and a blank line at the end change neither the targets nor the number of faults.
fn check(text: &str) {
    let text = text.replace('\r', "");
    let retyped = text.replace('\n', "\r\n") + "\r\n\r\n";
    assert_eq!(read_targets(&text), read_targets(&retyped));
}
