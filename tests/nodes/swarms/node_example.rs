//! The `node` example as an operator runs it. `tests/nodes` tries its transports.

use std::{fs, path::Path, time::Duration};

use data_encoding::BASE64;
use futures::StreamExt;
use libp2p::{Multiaddr, SwarmBuilder, identity::Keypair, noise, relay, yamux};
use libp2p_noise_hfs::MlDsaKey;
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};

use crate::support::{
    bounded,
    node::LOOPBACK,
    ports::with_free_port,
    process::{PROGRAMS, Running, run, scrape, spawn, start, start_after},
};

struct Node {
    process: Running,
    id: String,
    endpoint: String,
    addresses: Vec<String>,
    pin: String,
}

impl Node {
    async fn start(folder: &Path, name: &str, peer: Option<&str>) -> Self {
        let path = |name: &str| folder.join(name).to_str().unwrap().to_owned();
        let [identity, key_file] = ["id", "key"].map(|kind| path(&format!("{name}.{kind}")));
        let key = MlDsaKey::generate().unwrap();
        let rules = path(&format!("{name}.rules"));
        fs::write(&rules, "* any").unwrap();
        fs::write(&key_file, key.to_pkcs8_pem()).unwrap();
        let mut args = vec![
            "--identity",
            &identity,
            "--key",
            &key_file,
            "--known-peers",
            &rules,
        ];
        for route in [
            LOOPBACK,
            "/ip4/127.0.0.1/udp/0/quic-v1",
            "/ip4/127.0.0.1/tcp/0/ws",
        ] {
            args.extend(["--listen", route]);
        }
        args.extend(peer.iter().flat_map(|address| ["--peer", address]));
        let mut process = start("node", &args);
        let id = process.line("peer id ").await;
        let endpoint = process
            .line("metrics at http://")
            .await
            .replace("/metrics", "");
        let mut addresses = Vec::new();
        for _ in 0..3 {
            addresses.push(process.line("listening on ").await);
        }
        let pin = format!("{id} {}\n", key.fingerprint());
        Self {
            process,
            id,
            endpoint,
            addresses,
            pin,
        }
    }

    async fn counts(&self, series: &str) {
        bounded(async {
            while !(scrape(&self.endpoint).await.lines())
                .any(|line| line.contains(series) && !line.ends_with(" 0"))
            {
                sleep(Duration::from_millis(20)).await;
            }
        })
        .await;
    }
}

#[tokio::test]
async fn two_nodes_move_from_quic_to_pins_and_sighup_lists_their_connections() {
    let folder = tempfile::tempdir().unwrap();
    let mut a = Node::start(folder.path(), "a", None).await;
    let quic = a.addresses.iter().find(|it| it.contains("quic")).unwrap();
    let mut b = Node::start(folder.path(), "b", Some(quic)).await;
    let connected = b.process.line("connected ").await;
    assert_eq!(
        connected,
        format!("{}: another protocol, such as QUIC", a.id)
    );
    a.counts(r#"connections{protocol="other""#).await;

    // Gossip shows that identify has had its turn, which brings the TCP address.
    passes_gossip(&mut b, &mut a, "hello\x1b").await;

    let pins = [&*a.pin, &b.pin, "* any\n"].concat();
    fs::write(folder.path().join("b.rules"), &pins).unwrap();
    b.counts(r#"refusals_total{action="closed"}"#).await;
    fs::write(folder.path().join("a.rules"), &pins).unwrap();
    for node in [&a, &b] {
        node.counts(r#"connections{protocol="hybrid",pinned="true"}"#)
            .await;
    }

    b.process.signal("HUP").await;
    let open = b.process.line(&format!("open {}: ", a.id)).await;
    assert_eq!(open, "hybrid, pinned, direct");

    b.process.signal("TERM").await;
    let log = b.process.end().await.stderr;
    assert!(
        log.contains("connection closed") && log.contains(&a.id),
        "{log}"
    );
    assert_eq!(Node::start(folder.path(), "b", None).await.id, b.id);
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("damaged").to_str().unwrap().to_owned();
    fs::write(&file, format!("0x{}", "5e".repeat(32))).unwrap();
    let forms = "--identity: it is not a private key in libp2p's protobuf encoding";
    for (flag, cause) in [
        ("--identity", forms),
        ("--key", &file),
        ("--known-peers", &file),
    ] {
        let ended = run("node", &[flag, &file]).await;
        assert!(
            ended.status == 1 && ended.stderr.contains(cause),
            "{ended:?}"
        );
        assert!(!ended.stderr.contains("5e5e") && !ended.stderr.contains("RSA"));
    }
}

#[tokio::test]
async fn an_identity_may_be_base64_and_is_not_printed_when_given_as_a_path() {
    let identity = Keypair::generate_ed25519();
    let base64 = BASE64.encode(&identity.to_protobuf_encoding().unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("\u{feff}{base64}\r\n")).unwrap();
    let mut node = start("node", &["--identity", file.path().to_str().unwrap()]);
    let id = identity.public().to_peer_id();
    assert_eq!(node.line("peer id ").await, id.to_string());

    let pem = MlDsaKey::generate().unwrap().to_pkcs8_pem();
    let hex = "5e".repeat(32);
    for (secret, part) in [
        (&*base64, &base64[8..24]),
        (&pem, pem.lines().nth(1).unwrap()),
        (&hex, &hex),
        (&format!("{hex}/x=="), &hex),
    ] {
        for flag in ["--identity", "--key"] {
            let ended = run("node", &[flag, secret]).await;
            assert!(
                ended.status == 1 && !ended.stderr.contains(part),
                "{ended:?}"
            );
        }
    }
}

#[tokio::test]
async fn an_identity_that_cannot_be_written_leaves_no_file_in_the_way() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("id");
    let args = ["--identity", file.to_str().unwrap()];
    // With the signal ignored the write fails, and otherwise the process is killed.
    for set_up in ["trap '' XFSZ && ulimit -f 0", "ulimit -c 0 && ulimit -f 0"] {
        let ended = start_after(set_up, "node", &args).end().await;
        assert!(ended.status != 0 && !file.exists(), "{ended:?}");
    }
    let mut node = start("node", &args);
    for _ in 0..3 {
        node.line("listening on /ip4/127.0.0.1/").await;
    }
}

#[tokio::test]
async fn silent_connections_keep_neither_a_peer_nor_a_scrape_out() {
    rlimit::increase_nofile_limit(2500).unwrap();
    let listen = ["--listen", "/ip4/127.0.0.1/tcp/0"];
    let mut node = start_after("ulimit -n 1024", "node", &listen);
    let id = node.line("peer id ").await;
    let endpoint = node
        .line("metrics at http://")
        .await
        .replace("/metrics", "");
    let address = node.line("listening on ").await;
    let port = address.split('/').nth(4).unwrap();

    for target in [format!("127.0.0.1:{port}"), endpoint.clone()] {
        let mut silent = Vec::new();
        for _ in 0..1100 {
            silent.push(TcpStream::connect(&target).await.unwrap());
        }
        // The peer has the same address as the silent connections, so they must be overdue first.
        sleep(Duration::from_millis(1200)).await;
        let mut peer = start("node", &["--listen", LOOPBACK, "--peer", &address]);
        assert_eq!(peer.line("connected ").await, format!("{id}: hybrid"));
        let metrics = scrape(&endpoint).await;
        assert!(
            metrics.contains("libp2p_swarm_listener_error_total 0"),
            "{metrics}"
        );
        peer.signal("TERM").await;
        assert_eq!(peer.end().await.stderr.matches("a dial failed").count(), 0);
    }
    node.signal("TERM").await;
    let log = node.end().await.stderr;
    let warnings = log.matches("too many pending handshakes").count();
    assert!((1..10).contains(&warnings), "{log}");
    assert!(
        log.contains("limit of 512") && log.contains("with_max_pending_inbound"),
        "{log}"
    );
}

#[tokio::test]
async fn it_reserves_again_when_its_relay_has_restarted() {
    let identity = Keypair::generate_ed25519();
    let address: Multiaddr = with_free_port(LOOPBACK).parse().unwrap();
    let start_relay = || {
        let mut swarm = SwarmBuilder::with_existing_identity(identity.clone())
            .with_tokio()
            .with_tcp(
                Default::default(),
                noise::Config::new,
                yamux::Config::default,
            )
            .unwrap()
            .with_behaviour(|key| relay::Behaviour::new(key.public().into(), Default::default()))
            .unwrap()
            .build();
        swarm.listen_on(address.clone()).unwrap();
        swarm.add_external_address(address.clone());
        tokio::spawn(swarm.for_each(|_| async {}))
    };
    let relay = start_relay();
    let circuit = format!(
        "{address}/p2p/{}/p2p-circuit",
        identity.public().to_peer_id()
    );
    let mut node = start("node", &["--listen", &circuit]);
    let relayed = node.line("listening on ").await;

    relay.abort();
    node.line("disconnected ").await;
    // One attempt fails while the relay is down.
    sleep(Duration::from_millis(2500)).await;
    let _relay = start_relay();
    assert_eq!(node.line("listening on ").await, relayed);
    let id = relayed.rsplit('/').next().unwrap();
    let mut peer = start("node", &["--listen", LOOPBACK, "--peer", &relayed]);
    assert_eq!(peer.line(&format!("connected {id}: ")).await, "hybrid");
}

#[tokio::test]
#[ignore = "needs `unshare` and the right to make a mount namespace"]
async fn without_a_name_server_it_starts_and_only_names_fail() {
    let mut peer = start("node", &["--listen", "/ip4/127.0.0.1/tcp/0"]);
    let address = peer.line("listening on ").await;
    let by_name = format!("/dns4/peer.test/tcp/1/p2p/{}", libp2p::PeerId::random());

    let script = r#"mount --bind /dev/null /etc/resolv.conf && exec "$0" "$@""#;
    let mut node = spawn(
        tokio::process::Command::new("unshare")
            .args([
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                script,
                &PROGRAMS["node"],
            ])
            .args(["--listen", &with_free_port(LOOPBACK)])
            .args(["--peer", &by_name, "--peer", &address]),
    );
    assert!(node.line("connected ").await.ends_with(": hybrid"));
    node.signal("TERM").await;
    let log = node.end().await.stderr;
    assert!(
        log.contains("no usable name server") && !log.contains("panicked"),
        "{log}"
    );
}

#[tokio::test]
async fn a_denied_peers_gossip_is_dropped_until_the_deny_is_lifted() {
    let folder = tempfile::tempdir().unwrap();
    let mut middle = Node::start(folder.path(), "middle", None).await;
    let way = middle
        .addresses
        .iter()
        .find(|it| it.contains("quic"))
        .cloned();
    let mut author = Node::start(folder.path(), "author", way.as_deref()).await;
    let mut reader = Node::start(folder.path(), "reader", way.as_deref()).await;
    let rules = folder.path().join("reader.rules");
    passes_gossip(&mut author, &mut reader, "before").await;
    passes_gossip(&mut author, &mut middle, "before").await;

    fs::write(&rules, format!("{} deny\n* any\n", author.id)).unwrap();
    reader.counts(r#"known_peers{rule="denied"}"#).await;
    passes_gossip(&mut middle, &mut reader, "settled").await;
    passes_gossip(&mut author, &mut middle, "denied").await;
    passes_gossip(&mut middle, &mut reader, "settled again").await;

    fs::write(&rules, "* any\n").unwrap();
    passes_gossip(&mut author, &mut reader, "after").await;
    reader.process.signal("TERM").await;
    assert!(
        !reader
            .process
            .end()
            .await
            .stdout
            .contains("message: denied")
    );
}

async fn passes_gossip(from: &mut Node, to: &mut Node, text: &str) {
    let shown = format!("message: {}", text.escape_debug());
    let pause = Duration::from_millis(500);
    bounded(async {
        from.process.type_line(text).await;
        while timeout(pause, to.process.line(&shown)).await.is_err() {
            from.process.type_line(text).await;
        }
    })
    .await;
}

#[tokio::test]
async fn it_leaves_itself_out_of_a_shared_list_and_logs_a_listed_peer_and_its_refusal() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let identity = Keypair::generate_ed25519();
    fs::write(path("id"), identity.to_protobuf_encoding().unwrap()).unwrap();
    let itself = format!(
        "/ip4/127.0.0.1/tcp/1/p2p/{}",
        identity.public().to_peer_id()
    );
    fs::write(path("closed"), "* deny").unwrap();
    let mut other = start(
        "node",
        &["--known-peers", &path("closed"), "--listen", LOOPBACK],
    );
    let other_id = other.line("peer id ").await;
    let address = other.line("listening on ").await;
    fs::write(path("rules"), format!("{other_id} hybrid\n* any")).unwrap();

    let files = ["--identity", &path("id"), "--known-peers", &path("rules")];
    let peers = ["--peer", &itself, "--peer", &address, "--listen", LOOPBACK];
    let mut node = start("node", &[&files[..], &peers].concat());
    for _ in 0..2 {
        node.line("disconnected ").await;
    }
    node.signal("TERM").await;
    let log = node.end().await.stderr;
    let connected = format!("peer connected peer={other_id} protocol=hybrid pinned=false");
    let refused = format!("may have refused this node peer={other_id}");
    assert!(log.contains(&connected) && log.contains(&refused), "{log}");
    assert!(!log.contains("a dial failed"), "{log}");
}
