//! Dials by name.

use std::{net::UdpSocket, time::Duration};

use libp2p::{Multiaddr, multiaddr::Protocol};
use libp2p_noise_hfs::{Enforcement, Rule};

use crate::{
    stack::{own_certificate, start},
    support::*,
};

#[tokio::test]
async fn a_dnsaddr_goes_on_past_the_records_that_the_rule_refuses() {
    let (member, pin) = Who::pinned();
    let (_twin, quic) = member.twin().serve(Secure::Upgrade, QUIC).await;
    let (_twin, tls) = member.twin().serve(Secure::Tls, TCP).await;
    let (_peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
    let node = Who::new()
        .ruling(&member, &pin)
        .start(Layout::ALL.securing(Secure::BesideTls));
    let list = dnsaddr(&[&quic, &tls, &tcp]);
    for address in [list.clone().with_p2p(member.id()).unwrap(), list] {
        assert!(node.connect(&[&address]).await.unwrap().is_pinned());
    }
}

/// A QUIC address of `peer` at which nothing answers, for as long as the socket lives.
pub fn dropping_udp(peer: &Who) -> (UdpSocket, Multiaddr) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    let address = format!("/ip4/127.0.0.1/udp/{port}/quic-v1/p2p/{}", peer.id());
    (socket, address.parse().unwrap())
}

/// The stack's timeout is longer than the test waits, so QUIC never makes way.
#[tokio::test]
async fn where_udp_is_dropped_a_dnsaddr_connects_by_tcp_whatever_the_order() {
    let who = Who::new();
    let peer = who.start(Layout::ALL.lagging(LAG));
    let tcp = peer.listen(TCP).await;
    let [(_first, dead), (_second, also_dead)] = [(); 2].map(|()| dropping_udp(&who));
    let node = Who::new().start(Layout::ALL.shaped(Shape::BuiltIn));
    for records in [[&dead, &also_dead, &tcp], [&tcp, &dead, &also_dead]] {
        let connection = node.connect(&[&dnsaddr(&records)]).await.unwrap();
        assert!(connection.security.is_some());
    }
}

#[tokio::test]
async fn a_dnsaddr_leads_to_every_transport_of_the_stack() {
    let (member, pin) = Who::pinned();
    for shape in [Shape::BuiltIn, Shape::OneByOne] {
        let node = Who::new()
            .ruling(&member, &pin)
            .start(Layout::ALL.shaped(shape));
        for route in [TCP, WEBSOCKET, RELAY] {
            let (_peer, address) = member.serve(Secure::Upgrade, route).await;
            let list = dnsaddr(&[&by_name(&address)]);
            assert!(node.connect(&[&list]).await.unwrap().is_pinned(), "{route}");
        }
        let (_public, quic) = Who::new().serve(Secure::Stock, QUIC).await;
        assert_eq!(
            node.connect(&[&dnsaddr(&[&quic])]).await.unwrap().security,
            None
        );
    }
}

#[tokio::test]
async fn a_bare_stack_resolves_names_once_it_asks_for_the_systems_resolver() {
    let (_peer, address) = Who::new().serve(Secure::Upgrade, TCP).await;
    let who = Who::new();
    for has_dns in [false, true] {
        let node = who.start_on(|circuits| {
            let stack = who.bare_stack().with_relay_client(circuits);
            let stack = stack.with_other_transport(|config| {
                Ok(Secure::Transport.on(slow_tcp(LAG), &who.identity, &config))
            });
            let stack = if has_dns {
                stack.with_system_dns()
            } else {
                stack
            };
            stack.build().unwrap()
        });
        assert_eq!(node.connect(&[&by_name(&address)]).await.is_ok(), has_dns);
    }
}

#[tokio::test]
async fn under_report_hybrid_has_its_head_start_in_a_dnsaddr_too() {
    let member = Who::new();
    let who = Who::new().with(|config| config.with_enforcement(Enforcement::Report));
    let node = who
        .ruling(&member, &Rule::Hybrid)
        .start(Layout::ALL.lagging(Duration::from_millis(30)));
    let (peer, tcp) = member.serve(Secure::Upgrade, TCP).await;
    let list = dnsaddr(&[&peer.listen(QUIC).await, &tcp]);
    // Only a very busy machine lets QUIC win.
    let mut hybrid = 0;
    for _ in 0..5 {
        hybrid += usize::from(node.connect(&[&list]).await.unwrap().security.is_some());
    }
    assert!(hybrid >= 3, "{hybrid}");
}

#[tokio::test]
async fn a_failed_dnsaddr_tells_what_became_of_each_record_that_a_transport_took() {
    let member = Who::new();
    let node = Who::new().ruling(&member, &Rule::Hybrid).start(Layout::ALL);
    let (_socket, quic) = dropping_udp(&member);
    let closed: Multiaddr = with_free_port(TCP).parse().unwrap();
    let error = node
        .connect(&[&dnsaddr(&[&quic, &closed])])
        .await
        .unwrap_err();
    assert!(
        error.contains("another protocol") && error.contains("Connection refused"),
        "{error}"
    );
    assert!(!error.contains("Unsupported"), "{error}");

    let unknown = Multiaddr::from(Protocol::Memory(1));
    let error = node.connect(&[&dnsaddr(&[&unknown])]).await.unwrap_err();
    assert_eq!(
        error.matches("Unsupported resolved address").count(),
        1,
        "{error}"
    );
}

/// Runs itself again in namespaces of its own, where it can have port 53 and `/etc/resolv.conf`.
#[tokio::test]
#[ignore = "needs `unshare`, `ip` and the right to make namespaces"]
async fn a_node_that_starts_without_a_name_server_uses_one_that_comes_later() {
    let Ok(resolv_conf) = std::env::var("TEST_RESOLV_CONF") else {
        let file = tempfile::NamedTempFile::new().unwrap();
        let script = r#"ip link set lo up && mount --bind "$TEST_RESOLV_CONF" /etc/resolv.conf &&
            exec "$0" --ignored uses_one_that_comes_later"#;
        let inner = std::process::Command::new("unshare")
            .args(["--map-root-user", "--mount", "--net", "sh", "-c", script])
            .arg(std::env::current_exe().unwrap())
            .env("TEST_RESOLV_CONF", file.path())
            .output();
        let inner = inner.unwrap();
        let printed = String::from_utf8_lossy(&inner.stdout);
        return assert!(printed.contains("ok. 1 passed"), "{inner:?}");
    };

    let node = start(&Who::new(), own_certificate());
    let peer = Who::new().start(Layout::ALL);
    let name = |_: &Protocol| Some(Protocol::Dns4("peer.test".into()));
    let addresses = [peer.listen(TCP).await, peer.listen(WEBSOCKET).await];
    let addresses = addresses.map(|address| address.replace(0, name).unwrap());
    for address in &addresses {
        node.connect(&[address]).await.unwrap_err();
    }
    start_name_server(53);
    std::fs::write(resolv_conf, "nameserver 127.0.0.1\n").unwrap();
    for address in &addresses {
        node.connect(&[address]).await.unwrap();
    }
}
