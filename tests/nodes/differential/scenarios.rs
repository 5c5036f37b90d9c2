//! Kinds of honest load. Each returns how many of its peers or requests were served.

use std::time::Duration;

use futures::future::{join, join_all};
use libp2p::{Multiaddr, multiaddr::Protocol};
use tokio::{
    net::{TcpListener, UdpSocket},
    time::sleep,
};

use crate::{
    link::{Link, Sources},
    node::{Build, Node},
};

pub const TCP: &str = "/ip4/127.0.0.1/tcp/0";
pub const WEBSOCKET: &str = "/ip4/127.0.0.1/tcp/0/ws";
pub const QUIC: &str = "/ip4/127.0.0.1/udp/0/quic-v1";

const SECOND: Duration = Duration::from_secs(1);

/// A dialer, and a listener on one transport.
pub struct Pair {
    dialer: Node,
    pub listener: Node,
    address: Multiaddr,
}

impl Pair {
    pub async fn start(dialer: Build, listener: Build, route: &'static str) -> Self {
        let listener = Node::start(listener).await;
        Self {
            dialer: Node::start(dialer).await,
            address: listener.listen(route).await,
            listener,
        }
    }

    async fn link(&self, round_trip_millis: u64, sources: Sources) -> Link {
        let round_trip = Duration::from_millis(round_trip_millis);
        Link::to(&self.address, round_trip, sources).await
    }

    /// One visit after each `pause`.
    async fn visits(&self, link: &Link, count: usize, pause: Duration) -> usize {
        let visit = async |number| {
            sleep(pause * number).await;
            self.dialer.visit(&link.address).await
        };
        successes((0..count as u32).map(visit)).await
    }
}

async fn successes(attempts: impl Iterator<Item = impl Future<Output = bool>>) -> usize {
    join_all(attempts)
        .await
        .into_iter()
        .filter(|&it| it)
        .count()
}

/// Peers that all dial at once and from one address, as through a proxy.
pub async fn burst(pair: &Pair, peers: usize) -> usize {
    let link = pair.link(300, Sources::One).await;
    pair.visits(&link, peers, Duration::ZERO).await
}

pub async fn steady_arrivals(pair: &Pair, peers: usize, per_second: u32) -> usize {
    let link = pair.link(200, Sources::Many).await;
    pair.visits(&link, peers, SECOND / per_second).await
}

/// Counts the `peers` on a slow link, while others keep arriving on an ordinary one.
pub async fn slow_links(
    pair: &Pair,
    peers: usize,
    per_second: u32,
    round_trip_millis: u64,
) -> usize {
    let slow = pair.link(round_trip_millis, Sources::Many).await;
    let others = per_second as usize * 4 * round_trip_millis as usize / 1000;
    let visits = pair.visits(&slow, peers, SECOND / per_second);
    join(visits, steady_arrivals(pair, others, per_second))
        .await
        .0
}

/// Peers that all dial at once, and try again after about a second.
pub async fn retries(pair: &Pair, peers: usize) -> usize {
    const MAX_ATTEMPTS: usize = 60;
    let link = pair.link(300, Sources::Many).await;
    let keep_trying = async |number: usize| {
        for _ in 0..MAX_ATTEMPTS {
            if pair.dialer.visit(&link.address).await {
                return true;
            }
            sleep(SECOND.mul_f64(0.5 + (number % 100) as f64 / 100.0)).await;
        }
        false
    };
    successes((0..peers).map(keep_trying)).await
}

/// The listener's swarm is not polled for 7 seconds while peers keep arriving. Counts the `peers`
/// that arrive from 4 seconds after the stall.
pub async fn stalled_swarm(pair: &Pair, peers: usize, per_second: u32) -> usize {
    let link = pair.link(100, Sources::Many).await;
    let pause = SECOND / per_second;
    pair.listener.stall(7 * SECOND);
    let earlier = async {
        pair.visits(&link, 11 * per_second as usize, pause).await;
        std::future::pending().await
    };
    let later = async {
        sleep(11 * SECOND).await;
        pair.visits(&link, peers, pause).await
    };
    tokio::select! {
        served = later => served,
        served = earlier => served,
    }
}

/// Concurrent requests on one connection, each of which falls back to a second protocol.
pub async fn many_streams(pair: &Pair, requests: usize) -> usize {
    let link = pair.link(100, Sources::One).await;
    let connection = pair.dialer.dial(&link.address).await.unwrap();
    successes((0..requests).map(|_| pair.dialer.request(connection))).await
}

/// Each dial has a dead address before the live one: a QUIC address that never answers, or a closed
/// TCP port, with one address tried at a time, or a TCP address that never answers, with two.
pub async fn dead_addresses(pair: &Pair, dials: usize) -> usize {
    let link = pair.link(100, Sources::One).await;
    let silent_udp = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let silent_tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let udp_port = silent_udp.local_addr().unwrap().port();
    let tcp_port = silent_tcp.local_addr().unwrap().port();
    let dead = [
        (QUIC, Protocol::Udp(udp_port), 1),
        (TCP, Protocol::Tcp(1), 1),
        (TCP, Protocol::Tcp(tcp_port), 2),
    ];
    let dial = async |(route, port, concurrency): (&str, Protocol<'static>, u8)| {
        let dead: Multiaddr = route.parse().unwrap();
        let dead = dead.replace(1, |_| Some(port)).unwrap();
        let dead = dead.with(link.address.iter().last().unwrap());
        let addresses = vec![dead, link.address.clone()];
        match pair.dialer.dial_any(addresses, concurrency).await {
            Some(connection) => pair.dialer.request(connection).await,
            None => false,
        }
    };
    successes(dead.into_iter().cycle().take(dials).map(dial)).await
}

/// Counts the connections that the dialer closes without an error, and that the listener sees end.
pub async fn closing(pair: &Pair, connections: usize) -> usize {
    let link = pair.link(100, Sources::One).await;
    let opened = pair.visits(&link, connections, Duration::ZERO).await;
    // This is shorter than QUIC's idle timeout, which would end a connection that was only dropped.
    for _ in 0..80 {
        let (dialer, listener) = join(pair.dialer.counts(), pair.listener.counts()).await;
        if dialer.closed.min(listener.closed) >= opened {
            break;
        }
        sleep(SECOND / 10).await;
    }
    let (dialer, listener) = join(pair.dialer.counts(), pair.listener.counts()).await;
    dialer.closed_cleanly.min(listener.closed)
}
