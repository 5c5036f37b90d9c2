//! What a stack bounds by itself. `strangers/` measures a whole node under load.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures::{AsyncReadExt as _, AsyncWriteExt as _, StreamExt, future::poll_fn};
use libp2p::{
    Multiaddr, Transport,
    core::muxing::StreamMuxerExt,
    websocket::{self, framed},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
};

use crate::{
    stack::{assert_hung_up, own_certificate, port, start},
    support::*,
};

async fn connect_from(source: impl Into<IpAddr>, address: &Multiaddr) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::new(source.into(), 0)).unwrap();
    let target = ([127, 0, 0, 1], port(address)).into();
    socket.connect(target).await.unwrap()
}

async fn assert_ended(node: &Node, expected: usize) {
    let failed = || node.seen(|seen| seen.ends.values().filter(|end| end.is_err()).count());
    let found = until("the ends", || {
        Some(failed()).filter(|&count| count >= expected)
    });
    assert_eq!(found.await, expected);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_flood_from_one_source_ends_its_own_oldest_and_none_of_another_kind() {
    rlimit::increase_nofile_limit(2500).unwrap();
    let node = start(&Who::new(), own_certificate());
    let [tcp, websocket] = [node.listen(TCP).await, node.listen(WEBSOCKET).await];
    let mut kept = Vec::new();
    for (round, (address, limit)) in [(&websocket, 32), (&tcp, 256)].into_iter().enumerate() {
        kept.push(connect_from([127, 0, 0, 2], address).await);
        let mut flood = Vec::new();
        for _ in 0..limit {
            flood.push(connect_from([127, 0, 0, 3], address).await);
        }
        assert_hung_up(&mut flood[0]).await;

        let visitor = Who::new().start(Layout::ALL);
        visitor.connect(&[address]).await.unwrap();
        assert_hung_up(&mut flood[1]).await;
        assert_ended(&node, 2 * (round + 1)).await;
        kept.extend(flood);
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn in_a_flood_from_many_sources_a_few_handshakes_from_one_are_not_singled_out() {
    rlimit::increase_nofile_limit(2500).unwrap();
    let node = start(&Who::new(), own_certificate());
    let address = node.listen(TCP).await;
    let mut sockets = Vec::new();
    for number in 0..300_u16 {
        let [high, low] = number.to_be_bytes();
        let is_honest = (100..108).contains(&number);
        let source = if is_honest {
            [127, 0, 0, 2]
        } else {
            [127, 1, high, low]
        };
        sockets.push(connect_from(source, &address).await);
    }
    for socket in &mut sockets[..44] {
        assert_hung_up(socket).await;
    }
    assert_ended(&node, 44).await;
}

#[tokio::test]
async fn quic_handshakes_that_succeed_are_not_held_to_the_limit() {
    let node = start(&Who::new(), own_certificate());
    let address = node.listen(QUIC).await;
    let visitor = start(&Who::new(), own_certificate());
    let dials: Vec<_> = (0..100).map(|_| visitor.dial(&[&address])).collect();
    for dial in dials {
        visitor.end_of(dial).await.unwrap();
    }
}

#[tokio::test]
async fn a_websocket_frame_that_announces_too_much_is_refused_at_its_header() {
    let node = start(&Who::new(), own_certificate());
    let port = port(&node.listen(WEBSOCKET).await);
    let mut socket = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let request = "GET / HTTP/1.1\r\nHost: node\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
                   Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";
    socket.write_all(request.as_bytes()).await.unwrap();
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
        assert!(error.contains("message has over 1 MiB"), "{error}");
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
    assert!(error.contains("over 16 KiB"), "{error}");
}

#[tokio::test]
async fn streams_that_the_swarm_cannot_take_are_reset_past_32_and_the_connection_lives() {
    const HEADER: &[u8] = b"\x13/multistream/1.0.0\n";
    let node = start(&Who::new(), own_certificate());
    let address = node.listen(TCP).await;
    let who = Who::new();
    let mut transport = Secure::Transport.on(slow_tcp(LAG), &who.identity, &who.config);
    let (_, mut muxer) = transport.dial(address, DIAL).unwrap().await.unwrap();

    // The swarm negotiates on 128 streams at once, and these never name a protocol.
    let mut streams = Vec::new();
    for _ in 0..128 + 32 + 20 {
        let mut stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await.unwrap();
        stream.write_all(HEADER).await.unwrap();
        streams.push(stream);
        assert!(futures::poll!(poll_fn(|cx| muxer.poll_unpin(cx))).is_pending());
    }
    tokio::spawn(poll_fn(move |cx| muxer.poll_unpin(cx)));
    let mut answer = [0; HEADER.len()];
    for mut excess in streams.split_off(128 + 32) {
        assert_eq!(excess.read(&mut answer).await.unwrap_or(0), 0);
    }
    let waiting = streams.split_off(128);
    drop(streams);
    for mut stream in waiting {
        stream.read_exact(&mut answer).await.unwrap();
        assert_eq!(answer, HEADER);
    }
}
