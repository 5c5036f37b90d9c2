//! The `probe` example, against nodes of each kind.

use libp2p::{PeerId, identity::Keypair};
use libp2p_noise_hfs::Policy;
use serde_json::Value;
use tokio::net::{TcpListener, TcpSocket};

use crate::support::{
    ALIAS,
    node::{Node, socket_address},
    process::run,
};

/// The exit status, and the JSON of each node.
async fn probe(args: &[&str]) -> (i32, Vec<Value>) {
    let ended = run("probe", &[&["--json"], args].concat()).await;
    (
        ended.status,
        serde_json::from_str(&ended.stdout).expect(&ended.stderr),
    )
}

/// For 0.2.0, 0.1.0 and `/noise`.
fn column(node: &Value, field: &str) -> [String; 3] {
    [0, 1, 2].map(|index| node["attempts"][index][field].as_str().unwrap().into())
}

#[tokio::test]
async fn tells_what_each_node_completes() {
    let (yes, no) = ("completed", "declined");
    let kinds = [
        (Node::new(|config| config), [yes, no, yes]),
        (
            Node::new(|c| {
                c.with_policy(Policy::RequireHybrid)
                    .with_hybrid_alias(ALIAS)
            }),
            [yes, yes, no],
        ),
        (Node::stock(Keypair::generate_ed25519()), [no, no, yes]),
    ];
    let (mut addresses, mut expected) = (Vec::new(), Vec::new());
    for (node, statuses) in kinds {
        expected.push((node.id().to_string(), statuses));
        addresses.push(node.serve().await.to_string());
    }
    let addresses = Vec::from_iter(addresses.iter().map(String::as_str));

    let (status, nodes) = probe(&addresses).await;
    assert_eq!((status, nodes.len()), (1, 3));
    for (node, (peer_id, statuses)) in nodes.iter().zip(&expected) {
        assert_eq!(node["peer_id"], *peer_id);
        assert_eq!(column(node, "status"), *statuses);
        assert!(node["attempts"][0]["milliseconds"].as_f64().unwrap() > 0.0);
    }

    let table = run("probe", &addresses[..2]).await;
    assert!(
        table
            .stdout
            .starts_with(&format!("{}  {}\n", addresses[0], expected[0].0)),
        "{table:?}"
    );
    assert!(
        table.stdout.ends_with("\n2 of 2 nodes speak hybrid\n") && table.status == 0,
        "{table:?}"
    );
}

#[tokio::test]
async fn takes_each_form_of_address_and_checks_a_peer_id() {
    let node = Node::new(|config| config);
    let id = node.id();
    let address = node.serve().await;
    let port = socket_address(&address).port();
    let forms = [
        format!("{address}/p2p/{id}"),
        format!("/dns/localhost/tcp/{port}"),
        format!("/dns4/localhost/tcp/{port}/p2p/{id}"),
        format!("/ip6/::ffff:127.0.0.1/tcp/{port}"),
        format!("[::ffff:127.0.0.1]:{port}"),
        format!("localhost:{port}"),
        format!("127.0.0.1:{port}\r"),
    ];
    let (status, nodes) = probe(&forms.each_ref().map(String::as_str)).await;
    assert_eq!((status, nodes.len()), (0, forms.len()), "{nodes:#?}");

    let (status, nodes) = probe(&[&format!("{address}/p2p/{}", PeerId::random())]).await;
    assert_eq!(
        (status, &nodes[0]["peer_id"]),
        (1, &Value::from(id.to_string()))
    );
    assert!(
        nodes[0]["attempts"][0]["error"]
            .as_str()
            .unwrap()
            .contains("wrong peer id")
    );
}

#[tokio::test]
async fn reports_a_silent_node_and_a_closed_port() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let [silent_at, closed_at] =
        [silent.local_addr(), closed.local_addr()].map(|a| a.unwrap().to_string());

    let (status, nodes) = probe(&["--timeout", "2", &silent_at, &closed_at]).await;
    assert_eq!(status, 1);
    assert_eq!(column(&nodes[0], "error"), ["no answer within 2s"; 3]);
    assert!(column(&nodes[1], "error")[0].starts_with("cannot connect"));
}

#[tokio::test]
async fn names_what_is_wrong_with_an_argument() {
    let cases = [
        ("localhost", "HOST:PORT"),
        ("localhost:http", "not a number"),
        ("::1:4001", "brackets"),
        ("/ip4/127.0.0.300/tcp/1", "not a multiaddr"),
        ("/ip4/127.0.0.1/udp/1/quic-v1", "only plain TCP"),
        ("/dnsaddr/localhost/tcp/1", "the host must be"),
        ("--timeout=0", "above 0"),
    ];
    for (argument, cause) in cases {
        let ended = run("probe", &[argument]).await;
        assert!(
            ended.status == 2 && ended.stderr.contains(cause),
            "{ended:?}"
        );
    }
}
