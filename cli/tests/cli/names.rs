//! Names and `/dnsaddr`, through a DNS server that the test starts.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use hickory_resolver::proto::{
    op::ResponseCode,
    rr::{RData, RecordType},
};
use serde_json::Value;
use tokio::net::{TcpSocket, UdpSocket};

use crate::support::{
    FAILED, NO, YES, assert_has,
    dns::{self, dnsaddr, ip},
    scripted::closed_at,
    socket,
    swarms::Node,
    tool::{Scratch, column, each, probe, run},
};

/// The address of a hybrid node whose port is free on 127.0.0.2 and refuses connections on
/// 127.0.0.3, for as long as the socket is kept.
async fn hybrid_node_with_spare_addresses() -> (String, TcpSocket) {
    // The system looks for a free port on 127.0.0.1 alone. Other tests may hold it elsewhere.
    for _ in 0..20 {
        let address = Node::hybrid().serve().await.address;
        let port = socket(&address).port();
        let is_free = closed_at(&format!("127.0.0.2:{port}")).is_ok();
        if let (true, Ok(closed)) = (is_free, closed_at(&format!("127.0.0.3:{port}"))) {
            return (address, closed);
        }
    }
    panic!("no port is free on all three addresses");
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs 127.0.0.2")]
async fn each_address_of_a_name_is_probed_and_named() {
    let (hybrid, _bound) = hybrid_node_with_spare_addresses().await;
    let port = socket(&hybrid).port();
    let classical = format!("/ip4/127.0.0.2/tcp/{port}");
    Node::stock().serve_at(&classical).await;
    let dead = format!("/ip4/127.0.0.3/tcp/{port}");
    let resolver = dns::serve(|name| match name {
        "mixed.test" => vec![ip("127.0.0.1"), ip("127.0.0.2")],
        _ => vec![ip("127.0.0.1"), ip("127.0.0.3")],
    });
    let resolver = resolver.await;

    let target = format!("mixed.test:{port}");
    let nodes = probe(&["--resolver", &resolver, &target]).await.nodes(1);
    assert_eq!(each(&nodes, "address"), [&target, &target]);
    assert_eq!(each(&nodes, "resolved"), [&hybrid, &classical]);
    assert_eq!(column(&nodes[0], "status"), [YES, NO, YES]);
    assert_eq!(column(&nodes[1], "status"), [NO, NO, YES]);

    let target = format!("/dns4/half-dead.test/tcp/{port}");
    let table = run(&["probe", "--resolver", &resolver, &target]).await;
    let row = format!("{target} -> {dead}  (peer id unknown)");
    assert_has(&table.expect(1).stdout, &row);
}

#[tokio::test]
async fn an_ip_version_that_takes_no_connection_is_skipped_if_the_other_does() {
    let port = socket(&Node::hybrid().serve().await.address).port();
    // A machine without IPv6 cannot bind this, and cannot connect to it either.
    let _bound = closed_at(&format!("[::1]:{port}"));
    let resolver = dns::serve(|_| vec![ip("127.0.0.1"), ip("::1")]).await;
    let with = async |form: &str| {
        let target = format!("/{form}/node.test/tcp/{port}");
        probe(&["--resolver", &resolver, &target]).await
    };
    let nodes = with("dns").await.nodes(0);
    assert_has(each(&nodes, "skipped")[1], "cannot connect");
    assert_eq!(with("dns4").await.nodes(0).len(), 1);
    let nodes = with("dns6").await.nodes(1);
    assert_eq!(each(&nodes, "resolved"), [format!("/ip6/::1/tcp/{port}")]);
}

#[tokio::test]
async fn a_name_that_does_not_resolve_fails() {
    let empty = dns::serve(|_| Vec::new()).await;
    let many = dns::serve(|_| {
        (1..=65)
            .map(|n| ip(&format!("127.0.0.{n}")))
            .collect::<Vec<_>>()
    })
    .await;
    let mute = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let bound = closed_at("0.0.0.0:0").unwrap();
    let name = &format!("node.test:{}", bound.local_addr().unwrap().port())[..];
    let mute = mute.local_addr().unwrap().to_string();
    let cases = [
        (&empty, "10", name, "no such address"),
        (&empty, "10", "/dnsaddr/node.test", "no dnsaddr= record"),
        (&many, "10", name, "over 64 addresses"),
        (&mute, "0.2", name, "no answer within"),
        (&mute, "0.2", "/dnsaddr/node.test", "no answer within"),
    ];
    for (resolver, timeout, target, cause) in cases {
        let ended = probe(&["--resolver", resolver, "--timeout", timeout, target]).await;
        let nodes = ended.nodes(1);
        assert_eq!(column(&nodes[0], "status"), [FAILED; 3]);
        assert_has(column(&nodes[0], "error")[0], "cannot resolve");
        assert_has(column(&nodes[0], "error")[0], cause);
    }
}

#[tokio::test]
async fn one_ip_version_will_do_if_the_other_question_fails_or_is_ignored() {
    let address = Node::hybrid().serve().await.address;
    let target = format!("node.test:{}", socket(&address).port());
    for code in [
        Some(ResponseCode::ServFail),
        Some(ResponseCode::Refused),
        None,
    ] {
        let resolver =
            dns::serve_badly(|_| vec![ip("127.0.0.1")], Some(RecordType::AAAA), code).await;
        let nodes = probe(&["--resolver", &resolver, &target]).await.nodes(0);
        assert_eq!(each(&nodes, "resolved"), [&address]);
    }

    let fails = Some(ResponseCode::ServFail);
    let resolver = dns::serve_badly(|_| vec![ip("127.0.0.1")], Some(RecordType::A), fails).await;
    let nodes = probe(&["--resolver", &resolver, &target]).await.nodes(1);
    assert_has(column(&nodes[0], "error")[0], "Server Failure");
}

#[tokio::test]
async fn the_resolver_is_asked_for_a_name_with_an_underscore_or_in_the_hosts_file() {
    let hosts = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let loopback = hosts
        .lines()
        .filter(|line| line.starts_with("127.") || line.starts_with("::1"));
    let names =
        loopback.flat_map(|line| line.split('#').next().unwrap().split_whitespace().skip(1));
    let listed = names.filter(|name| !name.ends_with("localhost")).take(2);

    let bound = closed_at("127.0.0.1:0").unwrap();
    let port = bound.local_addr().unwrap().port();
    // No hosts file has this spelling of the loopback address.
    let resolver = dns::serve(|_| vec![ip("::ffff:127.0.0.1")]).await;
    for name in listed.chain(["my_node.test"]) {
        let nodes = probe(&["--resolver", &resolver, &format!("{name}:{port}")])
            .await
            .nodes(1);
        assert_eq!(
            each(&nodes, "resolved"),
            [format!("/ip6/::ffff:127.0.0.1/tcp/{port}")]
        );
    }
}

#[tokio::test]
async fn dnsaddr_is_followed_and_filtered_by_its_peer_id() {
    let [near, far] = [Node::hybrid().serve().await, Node::stock().serve().await];
    let port = socket(&far.address).port();
    let near_record = format!("{}/p2p/{}", near.address, near.id);
    let far_record = format!("/dns4/far.test/tcp/{port}/p2p/{}", far.id);
    let top = vec![
        dnsaddr(&near_record),
        dnsaddr(&format!("/dnsaddr/inner.test/p2p/{}", far.id)),
    ];
    let inner = vec![dnsaddr(&far_record)];
    let resolver = dns::serve(move |name| match name {
        "_dnsaddr.fleet.test" => top.clone(),
        "_dnsaddr.inner.test" => inner.clone(),
        _ => vec![ip("127.0.0.1")],
    });
    let resolver = resolver.await;

    let nodes = probe(&["--resolver", &resolver, "/dnsaddr/fleet.test"]).await;
    let nodes = nodes.nodes(1);
    assert_eq!(each(&nodes, "record"), [&far_record, &near_record]);
    assert_eq!(each(&nodes, "resolved"), [&far.address, ""]);
    assert_eq!(column(&nodes[0], "status"), [NO, NO, YES]);

    let one = format!("/dnsaddr/fleet.test/p2p/{}", near.id);
    let nodes = probe(&["--resolver", &resolver, &one]).await.nodes(0);
    assert_eq!(each(&nodes, "record"), [&near_record]);
}

/// The nodes of `/dnsaddr/n.test`, where `zone` gets the first label of each name.
async fn listed(zone: impl Fn(&str) -> Vec<RData> + Send + 'static) -> Vec<Value> {
    let questions = Arc::new(AtomicUsize::new(0));
    let count = questions.clone();
    let resolver = dns::serve(move |name| {
        count.fetch_add(1, SeqCst);
        zone(name.split('.').nth(1).unwrap())
    });
    let ended = probe(&["--resolver", &resolver.await, "/dnsaddr/n.test"]).await;
    // The resolver asks again when an answer is slow.
    assert!(questions.load(SeqCst) < 100);
    ended.nodes(1)
}

#[tokio::test]
async fn dnsaddr_is_bounded() {
    let below = |label: &str, n| dnsaddr(&format!("/dnsaddr/{label}{n}.test"));
    let quic = |label: &str, n| dnsaddr(&format!("/dns/{label}/udp/{n}/quic"));
    let cause = |nodes: &[Value]| column(&nodes[0], "error")[0].to_owned();

    let circular = listed(|_| vec![dnsaddr("/dnsaddr/n.test")]).await;
    assert_has(&cause(&circular), "no address");

    let deep = listed(move |label| vec![below(label, 0), quic(label, 0)]).await;
    assert_has(&cause(&deep), "over 4 names deep");
    assert_eq!(deep.len(), 1 + 4, "what was found is kept");

    let wide = listed(move |label| (0..6).map(|n| below(label, n)).collect()).await;
    assert_has(&cause(&wide), "over 32 lookups");

    let long = listed(move |label| match label {
        "n" => (0..20).map(|n| below(label, n)).collect(),
        _ => (0..20).map(|n| quic(label, n)).collect(),
    });
    assert_has(&cause(&long.await), "over 256 records");
}

#[tokio::test]
async fn text_from_dns_is_escaped() {
    let resolver = dns::serve(|_| {
        let records = ["/junk/\x1b[2J\n", "/dns4/\x1b]0;\u{202e}\x07/udp/1/quic-v1"];
        records.map(dnsaddr).into()
    });
    let args = ["--resolver", &resolver.await, "/dnsaddr/n.test"];
    let file = Scratch::new();
    for command in [&["probe"][..], &["probe", "--json"], &["pin", file.path()]] {
        let ended = run(&[command, &args].concat()).await.expect(1);
        let printed = ended.stdout + &ended.stderr;
        assert_has(&printed, "u{1b}[2J");
        assert_has(&printed, "u{202e}");
        assert!(printed.chars().all(|c| matches!(c, ' '..='~' | '\n')));
    }
}
