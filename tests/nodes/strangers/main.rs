//! The `node` example among strangers. `.ci/steps/load` runs this, one test at a time and on a release
//! build. It checks memory and counts, and only prints times.

mod loads;
#[allow(dead_code, unused_imports)]
#[path = "../swarms/support/mod.rs"]
mod support;
mod target;

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::future::{join, join_all};
use tokio::time::sleep;

use self::{support::bounded, target::Target};

/// Time for the node to take in what it was sent.
const SETTLE: Duration = Duration::from_secs(2);

#[tokio::test(flavor = "multi_thread")]
async fn unanswered_quic_in_a_burst() {
    let node = Target::start("deny", 1024, &[]).await;
    loads::unanswered_quic(node.quic, 8000, 2000).await;
    sleep(6 * SETTLE).await;
    assert!(node.lets_member_in().await);
    node.assert_grew_under(80, "8,000 unanswered QUIC attempts");
}

#[tokio::test(flavor = "multi_thread")]
async fn unanswered_quic_that_lasts() {
    let node = Target::start("deny", 1024, &[]).await;
    loads::unanswered_quic(node.quic, 60_000, 2000).await;
    assert!(node.lets_member_in().await);
    node.assert_grew_under(220, "2,000 unanswered QUIC attempts a second, for 30 s");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialed_server_that_announces_255_mib() {
    let (address, mut hang_ups, _server) = loads::greedy_server().await;
    let node = Target::start("any", 1024, &["--peer", &address]).await;
    for _ in 0..2 {
        bounded(hang_ups.recv()).await.unwrap();
    }
    assert!(node.peak_mib() < 64);
    node.assert_grew_under(4, "a WebSocket server that announces 255 MiB");
}

#[tokio::test(flavor = "multi_thread")]
async fn silent_and_idle_connections_with_256_open_files() {
    let node = Target::start("any", 256, &[]).await;
    let _idle = loads::idle(&node.tcp, 300).await;
    let _websocket = loads::silent(&node.websocket, 750).await;
    let _tcp = loads::silent(&node.tcp, 750).await;
    let revocation = node.time_a_revocation().await;
    println!("256 open files, 1,500 silent and 300 idle: revoked after {revocation:?}");
    assert!(node.lets_member_in().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn three_honest_handshakes_at_once_in_a_flood_from_1000_addresses() {
    let node = Target::start("deny", 1024, &[]).await;
    let _flood = loads::silent_flood(&node.tcp);
    sleep(SETTLE).await;
    for _ in 0..8 {
        let dials = join_all([(); 3].map(|()| node.lets_member_in()));
        assert_eq!(dials.await, [true; 3]);
    }
    node.assert_grew_under(16, "300 silent connections a second");
}

#[tokio::test(flavor = "multi_thread")]
async fn idle_strangers() {
    let node = Target::start("any", 1024, &[]).await;
    let _idle = loads::idle(&node.tcp, 520).await;
    assert!(node.lets_member_in().await);
    node.assert_grew_under(40, "520 idle strangers");
}

#[tokio::test(flavor = "multi_thread")]
async fn unread_streams() {
    let node = Target::start("any", 1024, &[]).await;
    let _streams = bounded(loads::unread_streams(&node.tcp)).await;
    sleep(SETTLE).await;
    node.assert_grew_under(16, "256 unread streams");
}

#[tokio::test(flavor = "multi_thread")]
async fn identify_pushes() {
    let node = Target::start("any", 1024, &[]).await;
    let _pusher = bounded(loads::identify_pushes(
        loads::connect_pusher(&node.tcp).await,
    ))
    .await;
    assert!(node.lets_member_in().await);
    node.assert_grew_under(8, "900 identify pushes of 300 addresses");
}

#[tokio::test(flavor = "multi_thread")]
async fn websocket_headers() {
    let node = Target::start("deny", 1024, &[]).await;
    let _headers = loads::websocket_headers(&node.websocket, 300).await;
    sleep(SETTLE).await;
    node.assert_grew_under(56, "300 WebSocket headers of 1 MiB");
}

#[tokio::test(flavor = "multi_thread")]
async fn all_at_once() {
    let (address, _, _server) = loads::greedy_server().await;
    let node = Target::start("any", 1024, &["--peer", &address]).await;
    let is_over = Cell::new(false);
    let strangers = async {
        let _flood = loads::silent_flood(&node.tcp);
        // These two come first, while a stranger still has a place.
        let _streams = loads::unread_streams(&node.tcp).await;
        let pusher = loads::connect_pusher(&node.tcp).await;
        let _all = tokio::join!(
            loads::identify_pushes(pusher),
            loads::idle(&node.tcp, 520),
            loads::silent(&node.tcp, 750),
            loads::unanswered_quic(node.quic, 8000, 2000),
            loads::websocket_headers(&node.websocket, 300),
            async {
                sleep(SETTLE).await;
                println!("revoked after {:?}", node.time_a_revocation().await);
            },
        );
        sleep(3 * SETTLE).await;
        is_over.set(true);
    };
    let member = async {
        let mut times = Vec::new();
        while !is_over.get() {
            let started = Instant::now();
            assert!(node.lets_member_in().await, "after {} dials", times.len());
            times.push(started.elapsed());
        }
        times
    };
    let ((), times) = bounded(join(strangers, member)).await;
    let slowest = times.iter().max().unwrap();
    println!("{} dials got in, the slowest in {slowest:?}", times.len());
    println!("all at once: {} MiB", node.peak_mib());
    assert!(node.peak_mib() < 150);
}
