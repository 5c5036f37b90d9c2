//! The node recovers from dead and quiet connections, and does not hammer a peer that refuses it.

use std::{
    fs,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    sync::oneshot,
    time::{sleep, timeout},
};

use crate::support::{
    node::{LOOPBACK, socket_address},
    process::{Running, start},
};

async fn start_listener(route: &str, arguments: &[&str]) -> (Running, String) {
    let mut node = start("node", &[&["--listen", route], arguments].concat());
    let address = node.line("listening on ").await;
    (node, address)
}

/// Returns the address of a proxy to `target`, which `carry` runs for the first connection.
async fn proxy<F: Future<Output = ()> + Send>(
    target: &str,
    carry: impl FnOnce(TcpStream, TcpStream) -> F + Send + 'static,
) -> String {
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let front_port = front.local_addr().unwrap().port();
    let back = socket_address(&target.parse().unwrap());
    tokio::spawn(async move {
        let near = front.accept().await.unwrap().0;
        carry(near, TcpStream::connect(back).await.unwrap()).await;
    });
    target.replace(
        &format!("/tcp/{}", back.port()),
        &format!("/tcp/{front_port}"),
    )
}

#[tokio::test]
async fn a_peer_that_vanishes_is_reached_again_on_its_second_address() {
    let (_peer, second_address) = start_listener(LOOPBACK, &[]).await;
    let (vanish, vanished) = oneshot::channel();
    let first_address = proxy(&second_address, async |mut near, mut far| {
        tokio::select! {
            _ = copy_bidirectional(&mut near, &mut far) => {}
            _ = vanished => std::future::pending().await,
        }
    });
    // The node learns the second address by identify.
    let arguments = ["--listen", LOOPBACK, "--peer", &first_address.await];
    let mut node = start("node", &arguments);
    node.line("connected ").await;
    sleep(Duration::from_secs(1)).await;

    vanish.send(()).unwrap();
    let started = Instant::now();
    node.line("disconnected ").await;
    node.line("connected ").await;
    println!("reconnected after {:?}", started.elapsed());
}

#[tokio::test]
async fn a_websocket_stays_open_behind_a_proxy_that_cuts_quiet_connections() {
    const MAX_QUIET: Duration = Duration::from_secs(20);
    let (_peer, address) = start_listener("/ip4/127.0.0.1/tcp/0/ws", &[]).await;
    let address = proxy(&address, async |mut near, mut far| {
        let (mut from_dialer, mut to_dialer) = near.split();
        let (mut from_peer, mut to_peer) = far.split();
        // As nginx does, it times the reads from the server.
        let until_quiet = async {
            let mut buffer = [0; 4096];
            while let Ok(Ok(length @ 1..)) = timeout(MAX_QUIET, from_peer.read(&mut buffer)).await {
                to_dialer.write_all(&buffer[..length]).await.unwrap();
            }
        };
        tokio::select! {
            _ = tokio::io::copy(&mut from_dialer, &mut to_peer) => {}
            () = until_quiet => {}
        }
    });
    let mut node = start("node", &["--listen", LOOPBACK, "--peer", &address.await]);
    node.line("connected ").await;
    let cut = timeout(2 * MAX_QUIET, node.line("disconnected ")).await;
    assert!(cut.is_err());
}

#[tokio::test]
async fn a_refusal_after_the_handshake_does_not_reset_the_back_off() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    fs::write(&rules, "* deny").unwrap();
    let arguments = ["--known-peers", rules.path().to_str().unwrap()];
    let (_peer, address) = start_listener(LOOPBACK, &arguments).await;
    let node = start("node", &["--listen", LOOPBACK, "--peer", &address]);
    sleep(Duration::from_secs(20)).await;
    node.signal("TERM").await;
    // Without a back-off, there would be one every two seconds.
    let dials = node.end().await.stdout.matches("disconnected ").count();
    assert!((2..=5).contains(&dials), "{dials}");
}
