//! WebSocket, pnet, a prologue and TLS.

use std::sync::{Arc, mpsc};

use data_encoding::BASE64;
use futures_rustls::{
    TlsAcceptor,
    rustls::{
        HandshakeKind, ServerConfig,
        crypto::{
            SupportedKxGroup,
            aws_lc_rs::{self, kx_group},
        },
    },
};
use libp2p::{
    Transport,
    identity::Keypair,
    pnet::{PnetConfig, PreSharedKey},
    tls, websocket,
};
use multistream_select::listener_select_proto;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::compat::{FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};

use crate::support::{
    FAILED, NO, YES, assert_has, dns,
    scripted::{agree_on_muxer, listen, until_closed},
    socket,
    swarms::{Bytes, LOOPBACK, Node, erase, plain, tcp},
    tool::{Scratch, as_saved, column, each, probe, run},
};

const QUIC: &str = "/ip4/127.0.0.1/udp/1/quic-v1";

fn websocket(tls: websocket::tls::Config) -> Bytes {
    let mut transport = websocket::Config::new(tcp());
    transport.set_tls_config(tls);
    transport.map(|stream, _| erase(stream)).boxed()
}

fn private(inner: Bytes, key: PreSharedKey) -> Bytes {
    let transport = inner.and_then(move |stream, _| PnetConfig::new(key).handshake(stream));
    transport.map(|stream, _| erase(stream)).boxed()
}

async fn serve(bytes: Bytes, suffix: &str) -> String {
    let node = Node::over(bytes, &Keypair::generate_ed25519(), |config| config);
    node.serve_at(&format!("{LOOPBACK}{suffix}")).await.address
}

#[tokio::test]
async fn probes_all_that_it_can_of_a_mixed_list() {
    let [tcp, listed] = [serve(plain(), "").await, serve(plain(), "").await];
    let ws = serve(websocket(websocket::tls::Config::client()), "/ws").await;
    let relayed = format!("{tcp}/p2p/{}/p2p-circuit", libp2p::PeerId::random());
    let resolver = dns::serve(move |_| vec![dns::dnsaddr(&listed)]).await;
    let list = [&tcp, &ws, "/dnsaddr/fleet.test", QUIC, &relayed];
    let args = [&["--resolver", &resolver], &list[..]].concat();

    let nodes = probe(&args).await.nodes(0);
    assert_eq!(each(&nodes, "address"), list);
    for node in &nodes[..3] {
        assert_eq!(column(node, "status"), [YES, NO, YES]);
    }
    assert_eq!(column(&nodes[3], "status"), ["skipped"; 3]);
    assert_has(each(&nodes, "skipped")[4], "relay");

    let table = run(&[&["probe"], &args[..]].concat()).await.stdout;
    assert_has(&table, &format!("{QUIC}  skipped: QUIC does not use Noise"));
    assert!(table.ends_with("\n2 skipped\n3 of 3 nodes speak hybrid\n"));
}

#[tokio::test]
async fn wss_checks_the_certificate_against_the_name() {
    use websocket::tls::{Certificate, Config, PrivateKey};

    let issued = rcgen::generate_simple_self_signed(["node.test".to_owned()]).unwrap();
    let key = PrivateKey::new(issued.key_pair.serialize_der());
    let tls = Config::new(key, [Certificate::new(issued.cert.der().to_vec())]).unwrap();
    let port = socket(&serve(websocket(tls), "/wss").await).port();
    let ca = Scratch::with(issued.cert.pem());
    let resolver = dns::serve(|_| vec![dns::ip("127.0.0.1")]).await;

    let forms = [
        &format!("/dns4/node.test/tcp/{port}/wss")[..],
        &format!("/dns/node.test/tcp/{port}/tls/ws"),
        &format!("/ip4/127.0.0.1/tcp/{port}/tls/sni/node.test/ws"),
        &format!("/dns4/other.test/tcp/{port}/wss"),
    ];
    let options = ["--resolver", &resolver, "--ca", ca.path()];
    let nodes = probe(&[options, forms].concat()).await.nodes(1);
    for node in &nodes[..3] {
        assert_eq!(column(node, "status"), [YES, NO, YES]);
    }
    let resolved = format!("/ip4/127.0.0.1/tcp/{port}/wss");
    assert_eq!(nodes[0]["resolved"], resolved);
    assert_has(column(&nodes[3], "error")[0], "not valid for name");

    let untrusted = probe(&["--resolver", &resolver, forms[0]]).await.nodes(1);
    assert_has(column(&untrusted[0], "error")[0], "certificate");
}

/// A listener with only TLS 1.2, as behind many proxies. Returns its address, its certificate for
/// `node.test`, and the requests that it gets.
async fn https(is_ca: rcgen::IsCa) -> (String, Scratch, mpsc::Receiver<String>) {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new(["node.test".to_owned()]).unwrap();
    params.is_ca = is_ca;
    let certificate = params.self_signed(&key).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&futures_rustls::rustls::version::TLS12])
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.der().clone()],
            key.serialize_der().try_into().unwrap(),
        );
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let (asked, requests) = mpsc::channel();
    let address = listen(move |_, stream| {
        let acceptor = acceptor.clone();
        let asked = asked.clone();
        async move {
            let mut stream = acceptor.accept(stream.compat()).await.ok()?.compat();
            let mut request = [0; 1000];
            let length = stream.read(&mut request).await.ok()?;
            asked
                .send(String::from_utf8_lossy(&request[..length]).into())
                .ok()?;
            stream
                .write_all(b"HTTP/1.1 404 Not Found\r\n\r\n")
                .await
                .ok()?;
            stream.shutdown().await.ok()
        }
    });
    let address = format!("{}/tls/sni/node.test/ws", address.await);
    (address, Scratch::with(certificate.pem()), requests)
}

#[tokio::test]
async fn the_name_after_sni_is_the_host_header() {
    let (address, ca, requests) = https(rcgen::IsCa::NoCa).await;
    let nodes = probe(&["--ca", ca.path(), &address]).await.nodes(1);
    assert_has(column(&nodes[0], "error")[0], "404");
    let host = format!("\r\nHost: node.test:{}\r\n", socket(&address).port());
    assert_has(&requests.try_recv().unwrap(), &host);
}

#[tokio::test]
async fn http_path_is_probed_and_is_the_path_of_the_request() {
    let ws = serve(websocket(websocket::tls::Config::client()), "/ws").await;
    let nodes = probe(&[&format!("{ws}/http-path/p2p")]).await.nodes(0);
    assert_eq!(column(&nodes[0], "status"), [YES, NO, YES]);

    let paths = [
        ("", "/"),
        ("/http-path/nodes%2Fa", "/nodes/a"),
        ("/http-path/%2Fa", "/a"),
        ("/http-path/a%0D%0AX:%20y", "/a%0D%0AX:%20y"),
    ];
    for (suffix, path) in paths {
        let (address, ca, requests) = https(rcgen::IsCa::NoCa).await;
        let args = [
            "--protocol=/noise",
            "--ca",
            ca.path(),
            &format!("{address}{suffix}"),
        ];
        probe(&args).await.expect(1);
        let request = requests.try_recv().unwrap();
        assert!(
            request.starts_with(&format!("GET {path} HTTP/1.1\r\n")),
            "{request}"
        );
    }
}

#[tokio::test]
async fn an_oversized_websocket_frame_is_refused_at_its_header() {
    use soketto::handshake::{Server, server::Response};

    for announced in [(1_u64 << 20) + 1, 250 << 20] {
        let address = listen(move |_, stream| async move {
            let mut server = Server::new(stream.compat());
            let key = server.receive_request().await.unwrap().key();
            let protocol = None;
            server
                .send_response(&Response::Accept { key, protocol })
                .await
                .unwrap();
            let mut stream = server.into_inner().into_inner();
            // A whole binary message, with a length of 64 bits. Its content never comes.
            stream.write_all(&[0x82, 127]).await.unwrap();
            stream.write_all(&announced.to_be_bytes()).await.unwrap();
            until_closed(stream).await;
        });
        let address = format!("{}/ws", address.await);
        let nodes = probe(&["--timeout=100", &address]).await.nodes(1);
        assert_has(
            column(&nodes[0], "error")[0],
            "a WebSocket message is larger than 1 MiB",
        );
    }
}

#[tokio::test]
async fn a_node_that_serves_an_authoritys_certificate_is_told_the_remedy() {
    let (address, ca, _) = https(rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained)).await;
    let nodes = probe(&["--ca", ca.path(), &address]).await.nodes(1);
    let error = column(&nodes[0], "error")[0];
    assert_has(error, "is an authority's");
    assert!(error.ends_with("basicConstraints=CA:FALSE`, and give that one to --ca"));
}

#[tokio::test]
async fn a_swarm_key_may_be_binary() {
    let key = *b"\n\r\n \xff\xfe\0 a key with line ends: \r\n";
    let address = serve(private(plain(), PreSharedKey::new(key)), "").await;
    for (end, last) in [("\n", ""), ("\n", "\n"), ("\r\n", "\r\n")] {
        let head = format!("/key/swarm/psk/1.0.0/{end}/bin/{end}");
        let file = Scratch::with([head.as_bytes(), &key, last.as_bytes()].concat());
        let nodes = probe(&["--psk", file.path(), &address]).await.nodes(0);
        assert_eq!(column(&nodes[0], "status"), [YES, NO, YES]);
    }
}

#[tokio::test]
async fn a_peers_text_is_escaped() {
    let address = listen(|_, mut stream| async move {
        let _ = stream.read(&mut [0; 1000]).await;
        let reply = "HTTP/1.1 101 x\r\nUpgrade: \u{9b}2J\u{202e}\r\nConnection: \x1b[2J\r\n\r\n";
        let _ = stream.write_all(reply.as_bytes()).await;
    });
    let address = address.await;
    let table = run(&["probe", &address, &format!("{address}/ws")]).await;
    let table = table.expect(1).stdout;
    assert_has(&table, "multistream-select failed");
    assert_has(&table, "WebSocket failed");
    assert!(table.chars().all(|c| matches!(c, ' '..='~' | '\n')));
}

#[tokio::test]
async fn a_private_network_needs_its_key() {
    let key = PreSharedKey::new([0xab; 32]);
    let tcp = serve(private(plain(), key), "").await;
    let ws = private(websocket(websocket::tls::Config::client()), key);
    let ws = serve(ws, "/ws").await;

    let base64 = BASE64.encode(&[0xab; 32]);
    let mut files = as_saved(&key.to_key_file());
    files.push(Scratch::with(key.to_key_file().to_uppercase()));
    files.push(Scratch::with(format!(
        "/key/swarm/psk/1.0.0/\n/base64/\n{base64}\n"
    )));
    for file in files {
        let nodes = probe(&["--psk", file.path(), &tcp, &ws]).await.nodes(0);
        assert_eq!(column(&nodes[1], "status"), [YES, NO, YES]);
    }

    let nodes = probe(&[&tcp]).await.nodes(1);
    assert_has(column(&nodes[0], "error")[0], "needs --psk");

    let other = Scratch::with(PreSharedKey::new([1; 32]).to_key_file());
    let args = ["--timeout", "1", "--psk", other.path(), &tcp];
    let nodes = probe(&args).await.nodes(1);
    assert_has(column(&nodes[0], "error")[0], "is --psk this node's key?");
}

#[tokio::test]
async fn a_bad_swarm_key_is_named_and_not_printed() {
    let head = "/key/swarm/psk/1.0.0/";
    let secret = "5e".repeat(31);
    let cases = [
        (format!("{secret}5e\n"), "first line"),
        (format!("{head}\n/bin/\n{secret}5e\n"), "second line"),
        (format!("{head}\n/base32/\n{secret}5e\n"), "second line"),
        (format!("{head}\n/base16/\n{secret}\n"), "64 hex digits"),
        (format!("{head}\n/base16/\n5{secret}é\n"), "64 hex digits"),
        ("5e".repeat(40_000), "larger than the limit"),
    ];
    for (content, cause) in cases {
        let file = Scratch::with(content);
        let ended = probe(&["--psk", file.path(), QUIC]).await.expect(2);
        assert_has(&ended.stderr, cause);
        assert!(!ended.stderr.contains("5e5e"));
    }
}

#[tokio::test]
async fn a_prologue_must_match() {
    let node = Node::new(|config| config.with_prologue(vec![0xca, 0xfe]));
    let address = node.serve().await.address;
    for hex in ["cafe", "0xCAFE"] {
        let nodes = probe(&["--prologue", hex, &address]).await.nodes(0);
        assert_eq!(column(&nodes[0], "status"), [YES, NO, YES]);
    }
    let nodes = probe(&[&address]).await.nodes(1);
    assert_eq!(column(&nodes[0], "status"), [FAILED, NO, FAILED]);
    assert_has(column(&nodes[0], "error")[0], "--prologue");
}

/// A libp2p TLS listener with one group. A post-quantum one hangs up unless the first flight has
/// a share of it, since some servers settle for the share that they are given.
async fn tls_with(group: &'static dyn SupportedKxGroup) -> String {
    let stock = tls::make_server_config(&Keypair::generate_ed25519()).unwrap();
    let mut provider = aws_lc_rs::default_provider();
    provider.kx_groups = vec![group];
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(stock.cert_resolver);
    let acceptor = TlsAcceptor::from(Arc::new(config));
    listen(move |_, stream| {
        let acceptor = acceptor.clone();
        async move {
            let negotiated = listener_select_proto(stream.compat(), ["/tls/1.0.0"]).await;
            let secured = acceptor.accept(negotiated.ok()?.1).await.ok()?;
            let had_to_ask = secured.get_ref().1.handshake_kind() != Some(HandshakeKind::Full);
            if had_to_ask && group.name() != kx_group::X25519.name() {
                return None;
            }
            agree_on_muxer(erase(secured)).await
        }
    })
    .await
}

#[tokio::test]
async fn tls_reports_each_nodes_own_key_exchange() {
    let classical = tls_with(kx_group::X25519).await;
    let modern = tls_with(kx_group::X25519MLKEM768).await;
    let stock = Node::tls().serve().await;
    // One at a time, so that anything remembered of one node would reach the next.
    let list = [&classical, &modern, &stock.address].map(String::as_str);
    let args = [&["--tls", "--concurrency", "1"], &list[..]].concat();

    let nodes = probe(&args).await.nodes(1);
    let groups = ["X25519", "X25519MLKEM768", "X25519MLKEM768"];
    for (node, group) in nodes.iter().zip(groups) {
        assert_eq!(column(node, "status"), [NO, NO, NO, YES]);
        assert_eq!(node["attempts"][3]["key_exchange"], group);
        assert_eq!(node["attempts"][3]["post_quantum"], group != "X25519");
    }
    assert_eq!(nodes[2]["peer_id"], stock.id.to_string());

    let table = run(&[&["probe"], &args[..]].concat()).await.stdout;
    assert_has(&table, "ms  X25519, classical\n");
    assert_has(&table, "ms  X25519MLKEM768, post-quantum\n");
}
