//! A member can connect, and a peer can be revoked, while the node is flooded.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::future::{join, join_all};
use tokio::time::sleep;

use crate::{
    SETTLE,
    link::{Link, Sources},
    loads::{self, HTTP_REQUEST_LINE, MULTISTREAM},
    support::bounded,
    target::{STACK, Target},
};

#[tokio::test(flavor = "multi_thread")]
async fn silent_and_idle_connections_with_256_open_files() {
    let node = Target::start(STACK, "any", 256, &[]).await;
    let _idle = loads::idle(&node.tcp, 300).await;
    let _websocket = loads::silent(&node.websocket, 750).await;
    let _tcp = loads::silent(&node.tcp, 750).await;
    let revocation = node.time_a_revocation().await;
    println!("256 open files, 1,500 silent and 300 idle: revoked after {revocation:?}");
    assert!(node.admits_member().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn far_more_retrying_peers_than_the_limit_with_256_open_files() {
    const PEERS: usize = 1000;
    let node = Target::start(STACK, "deny", 256, &[]).await;
    let link = Link::to(&node.tcp, Duration::from_millis(300), Sources::Many).await;
    let keep_trying = async |number: usize| {
        for _ in 0..60 {
            if node.admits_member_at(&link.address).await {
                return true;
            }
            sleep(Duration::from_millis(500 + number as u64)).await;
        }
        false
    };
    let started = Instant::now();
    let admitted = join_all((0..PEERS).map(keep_trying)).await;
    println!(
        "{PEERS} retrying peers, 256 open files: {:?}",
        started.elapsed()
    );
    assert_eq!(admitted, [true; PEERS]);
}

#[tokio::test(flavor = "multi_thread")]
async fn silent_connections_from_1000_addresses_with_1024_open_files() {
    let node = Target::start(STACK, "deny", 1024, &[]).await;
    let _flood = loads::silent_flood(&node.tcp);
    sleep(2 * SETTLE).await;
    let mut admitted = 0;
    for _ in 0..50 {
        admitted += usize::from(node.admits_member().await);
    }
    let revocation = node.time_a_revocation().await;
    println!("300 silent a second: {admitted} of 50 dials, revoked after {revocation:?}");
    assert!(admitted >= 45);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_address_that_keeps_the_limit_full_does_not_lock_out_a_slow_member() {
    let node = Target::start(STACK, "deny", 8192, &[]).await;
    for (flooded, greeting) in [
        (&node.tcp, MULTISTREAM),
        (&node.websocket, HTTP_REQUEST_LINE),
    ] {
        let _flood = loads::renewing_flood(flooded, 3000, greeting);
        sleep(SETTLE).await;
        for address in [&node.tcp, &node.websocket] {
            let link = Link::to(address, Duration::from_millis(1500), Sources::One).await;
            let is_admitted = node.admits_member_at(&link.address).await;
            assert!(is_admitted, "at {address}, with a flood of {flooded}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn all_loads_at_once() {
    let (address, _, _server) = loads::greedy_server().await;
    let node = Target::start(STACK, "any", 1024, &["--peer", &address]).await;
    let is_over = Cell::new(false);
    let hostile = async {
        // These two come first, while the node still accepts unknown peers.
        let _streams = loads::unread_streams(&node.tcp).await;
        let pusher = loads::connect_pusher(&node.tcp).await;
        let _flood = loads::silent_flood(&node.tcp);
        let _all = tokio::join!(
            loads::identify_pushes(pusher),
            loads::idle(&node.tcp, 520),
            loads::silent(&node.tcp, 750),
            loads::unanswered_quic(node.quic, 8000, 2000),
            loads::websocket_headers(&node.websocket, 300),
        );
        sleep(SETTLE).await;
        println!("revoked after {:?}", node.time_a_revocation().await);
        sleep(2 * SETTLE).await;
        is_over.set(true);
    };
    // Some loads come from 127.0.0.1, so the member needs addresses of its own.
    let link = Link::to(&node.tcp, Duration::from_millis(150), Sources::Many).await;
    let member = async {
        let mut dials = Vec::new();
        while !is_over.get() {
            dials.push(node.admits_member_at(&link.address).await);
        }
        dials
    };
    let ((), dials) = bounded(join(hostile, member)).await;
    let admitted = dials.iter().filter(|&&it| it).count();
    println!(
        "all at once: {admitted} of {} dials, {} MiB",
        dials.len(),
        node.peak_mib()
    );
    assert!(10 * admitted >= 9 * dials.len());
}
