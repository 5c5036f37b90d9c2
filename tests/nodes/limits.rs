//! What a stack bounds by itself. `under_load/` measures a whole node under load.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::StreamExt;
use libp2p::{
    Multiaddr, Transport,
    websocket::{self, framed},
};
use libp2p_noise_hfs::{Metrics, Outcome};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
    time::sleep,
};

use crate::{
    stack::{assert_hung_up, own_certificate, port, start},
    support::*,
};

const LIMIT: usize = 8;
const HEADER: &[u8] = b"\x13/multistream/1.0.0\n";
const HTTP_REQUEST: &[u8] =
    b"GET / HTTP/1.1\r\nHost: node\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
      Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";

fn start_limited(who: &Who) -> Node {
    who.start_on(|circuits| {
        let stack = who.config_with_rules().stack().with_quic();
        let stack = stack.with_websocket(websocket::tls::Config::client());
        let stack = stack.with_relay_client(circuits).with_timeout(2 * PATIENCE);
        stack.with_max_pending_inbound(LIMIT).build().unwrap()
    })
}

async fn connect_from(source: impl Into<IpAddr>, address: &Multiaddr) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::new(source.into(), 0)).unwrap();
    let target = ([127, 0, 0, 1], port(address)).into();
    socket.connect(target).await.unwrap()
}

/// Sends `bytes`, and waits for the first byte of the answer.
async fn exchange(socket: &mut TcpStream, bytes: &[u8]) {
    socket.write_all(bytes).await.unwrap();
    socket.read_u8().await.unwrap();
}

/// Waits until `count` inbound connections have failed, and returns every such error.
async fn failures(node: &Node, count: usize) -> Vec<String> {
    let errors = |seen: &Seen| -> Vec<String> {
        let ends = seen.ends.values().cloned();
        ends.filter_map(Result::err).collect()
    };
    until("the failures", || {
        Some(node.seen(errors)).filter(|errors| errors.len() >= count)
    })
    .await
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_source_that_fills_the_limit_loses_its_newest_handshake_to_another_source() {
    for (route, greeting, limit) in [(TCP, HEADER, LIMIT), (WEBSOCKET, HTTP_REQUEST, LIMIT / 2)] {
        let mut registry = Registry::default();
        let metrics = Metrics::new(&mut registry);
        let node = start_limited(&Who::new().with(|config| config.with_metrics(metrics)));
        let address = node.listen(route).await;
        let mut flood = Vec::new();
        for _ in 0..limit {
            let mut socket = connect_from([127, 0, 0, 3], &address).await;
            exchange(&mut socket, greeting).await;
            flood.push(socket);
        }
        assert_hung_up(&mut connect_from([127, 0, 0, 3], &address).await).await;

        let visitor = Who::new().start(Layout::ALL);
        visitor.connect(&[&address]).await.unwrap();
        assert_hung_up(flood.last_mut().unwrap()).await;

        let errors = failures(&node, 2).await.join("\n");
        let mut page = String::new();
        encode(&mut page, &registry).unwrap();
        for action in ["refused", "dropped"] {
            assert_eq!(
                errors.matches(&format!("was {action}")).count(),
                1,
                "{errors}"
            );
            let series = format!("over_pending_limit_total{{action=\"{action}\"}} 1\n");
            assert!(page.contains(&series), "{page}");
        }
        assert!(
            errors.contains(&format!("the limit of {limit} pending")),
            "{errors}"
        );
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_silent_connection_loses_its_slot_before_older_ones_that_have_sent_something() {
    for (route, greeting, limit) in [(TCP, HEADER, LIMIT), (WEBSOCKET, HTTP_REQUEST, LIMIT / 2)] {
        let node = start_limited(&Who::new());
        let address = node.listen(route).await;
        let mut others = Vec::new();
        for source in 1..limit as u8 {
            // Some bytes are there at the first poll, and others come later.
            node.with(|_, seen| seen.is_late = source % 2 == 0);
            let mut socket = connect_from([127, 1, 0, source], &address).await;
            sleep(Duration::from_millis(10)).await;
            socket.write_all(greeting).await.unwrap();
            node.with(|_, seen| seen.is_late = false);
            socket.read_u8().await.unwrap();
            others.push(socket);
        }
        let mut silent = connect_from([127, 2, 0, 1], &address).await;
        sleep(Duration::from_millis(1300)).await;

        let visitor = Who::new().start(Layout::ALL);
        visitor.connect(&[&address]).await.unwrap();
        assert_hung_up(&mut silent).await;
        assert_eq!(failures(&node, 1).await.len(), 1);
    }
}

#[tokio::test]
async fn quic_has_no_limit_and_works_while_tcp_is_full() {
    let node = start_limited(&Who::new());
    let [tcp, quic] = [node.listen(TCP).await, node.listen(QUIC).await];
    let mut flood = Vec::new();
    for _ in 0..LIMIT {
        flood.push(connect_from([127, 0, 0, 1], &tcp).await);
    }
    let visitor = start(&Who::new(), own_certificate());
    let dials: Vec<_> = (0..4 * LIMIT).map(|_| visitor.dial(&[&quic])).collect();
    for dial in dials {
        visitor.end_of(dial).await.unwrap();
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn the_observer_of_a_dropped_handshake_does_not_run_inside_the_swarm() {
    let tasks = Arc::new(Mutex::new(Vec::new()));
    let seen = tasks.clone();
    let who = Who::new().with(|config| {
        config.with_observer(move |event| {
            if let Outcome::Abandoned = event.outcome() {
                seen.lock().unwrap().push(tokio::task::try_id());
            }
        })
    });
    let node = start_limited(&who);
    let address = node.listen(TCP).await;
    let mut flood = Vec::new();
    for _ in 0..LIMIT {
        let mut socket = connect_from([127, 0, 0, 3], &address).await;
        let proposal = [HEADER, b"\x07/noise\n"].concat();
        socket.write_all(&proposal).await.unwrap();
        socket.read_exact(&mut proposal.clone()).await.unwrap();
        flood.push(socket);
    }
    for source in 1..=2 {
        flood.push(connect_from([127, 1, 0, source], &address).await);
    }
    failures(&node, 2).await;
    // The swarm has one task, and each connection has its own.
    let tasks = until("the observer", || {
        <[_; 2]>::try_from(tasks.lock().unwrap().clone()).ok()
    });
    let [first, second] = tasks.await;
    assert_ne!(first, second);
}

#[tokio::test]
async fn a_websocket_frame_that_announces_too_much_is_refused_at_its_header() {
    let node = start(&Who::new(), own_certificate());
    let port = port(&node.listen(WEBSOCKET).await);
    let mut socket = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    socket.write_all(HTTP_REQUEST).await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 101");

    // A masked binary frame with a length of 64 bits, and then its mask.
    let length = (1_u64 << 20) + 1;
    let header = [&[0x82, 0xff][..], &length.to_be_bytes(), &[0; 4]].concat();
    socket.write_all(&header).await.unwrap();
    assert_hung_up(&mut socket).await;
}

#[tokio::test]
async fn a_dialed_websocket_server_gets_the_same_limit_over_ws_and_wss() {
    let (root, wss) = own_certificate();
    let node = start(&Who::new(), (root, wss.clone()));
    let distrusting = start(&Who::new(), own_certificate());
    let mut server = framed::Config::new(slow_tcp(Duration::ZERO));
    server.set_tls_config(wss);
    let mut server = server.boxed();
    let mut addresses = Vec::new();
    for route in [WEBSOCKET, "/ip4/127.0.0.1/tcp/0/wss"] {
        let id = libp2p::core::transport::ListenerId::next();
        server.listen_on(id, route.parse().unwrap()).unwrap();
        let address = server.select_next_some().await.into_new_address();
        addresses.push(by_name(&address.unwrap()));
    }
    tokio::spawn(server.for_each_concurrent(None, |event| async {
        if let Some((upgrade, _)) = event.into_incoming()
            && let Ok(mut connection) = upgrade.await
        {
            let message = websocket::framed::OutgoingData::Binary(vec![0; (1 << 20) + 1]);
            futures::SinkExt::send(&mut connection, message).await.ok();
            while let Some(Ok(_)) = connection.next().await {}
        }
    }));
    for address in &addresses {
        let error = node.connect(&[address]).await.unwrap_err();
        assert!(error.contains("message is larger than 1 MiB"), "{error}");
    }
    let error = distrusting.connect(&[&addresses[1]]).await.unwrap_err();
    assert!(
        error.contains("WebSocket failed: invalid peer certificate"),
        "{error}"
    );
}

#[tokio::test]
async fn an_http_response_without_end_is_refused() {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!(
        "/ip4/127.0.0.1/tcp/{}/ws",
        server.local_addr().unwrap().port()
    );
    tokio::spawn(async move {
        let (mut socket, _) = server.accept().await.unwrap();
        let response = format!("HTTP/1.1 101 Switching\r\nServer: {:17000}", "x");
        socket.write_all(response.as_bytes()).await.unwrap();
        assert_hung_up(&mut socket).await;
    });
    let node = start(&Who::new(), own_certificate());
    let error = node
        .connect(&[&address.parse().unwrap()])
        .await
        .unwrap_err();
    assert!(error.contains("larger than 16 KiB"), "{error}");
}
