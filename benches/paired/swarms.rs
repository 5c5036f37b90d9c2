//! End to end: swarms on loopback TCP with yamux, both ends on one thread.

use std::time::{Duration, Instant};

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, future::join};
use libp2p::Stream;

use crate::{
    common::arm::{CLASSICAL, HYBRID, STOCK, TLS},
    interleave::{CONTROL, Comparison, Effort, Samples, Times},
    node::{Swarm, alone, answer, ask, established, listen, open_stream, serve, swarm},
};

const NAMES: [&str; 5] = [HYBRID, CONTROL, CLASSICAL, STOCK, TLS];
const CHUNK: usize = 64 * 1024;

/// Two new swarms, so that TLS cannot resume, and the time from the dial until both are connected.
async fn connect(name: &'static str) -> ([Swarm; 2], Duration) {
    let mut dialer = swarm(name);
    let mut listener = swarm(name);
    let address = listen(&mut listener).await;
    let started = Instant::now();
    dialer.dial(address).unwrap();
    join(established(&mut dialer), established(&mut listener)).await;
    ([dialer, listener], started.elapsed())
}

/// The two ends of a stream on a new connection.
async fn stream(name: &'static str) -> [Stream; 2] {
    let ([dialer, listener], _) = connect(name).await;
    let listener_id = *listener.local_peer_id();
    let mut incoming = serve(listener);
    let (opened, accepted) = join(open_stream(dialer, listener_id), incoming.next()).await;
    [opened, accepted.unwrap().1]
}

pub async fn send_bulk([mut sending, mut receiving]: [Stream; 2], chunks: usize) -> Duration {
    let message = vec![1; CHUNK];
    let mut buffer = vec![0; CHUNK];

    let started = Instant::now();
    let send = async {
        for _ in 0..chunks {
            sending.write_all(&message).await.unwrap();
        }
        sending.flush().await.unwrap();
    };
    let receive = async {
        for _ in 0..chunks {
            receiving.read_exact(&mut buffer).await.unwrap();
        }
    };
    join(send, receive).await;
    started.elapsed()
}

pub fn connections(effort: Effort) -> Comparison {
    eprintln!("timing connections");
    let run = |arm: usize| alone(async { connect(NAMES[arm]).await.1 });
    Samples::take(&NAMES, effort, 200, run).speeds(
        "Connections through swarms".into(),
        "per s",
        1.0,
    )
}

pub fn bulk(effort: Effort) -> Comparison {
    eprintln!("timing bulk transfer");
    let chunks = effort.scale(128);
    let samples = Samples::take(&NAMES, effort, 16, |arm| {
        alone(async { send_bulk(stream(NAMES[arm]).await, chunks).await })
    });
    samples.speeds(
        "Bulk transfer through swarms".into(),
        "MB/s",
        (chunks * CHUNK) as f64 / 1e6,
    )
}

async fn trade(name: &'static str, count: usize) -> Duration {
    let [mut asking, mut answering] = stream(name).await;
    let mut request = [1; 2048];
    let mut response = [0; 2048];
    let started = Instant::now();
    for _ in 0..count {
        join(
            ask(&mut asking, &mut request),
            answer(&mut answering, &mut response),
        )
        .await;
    }
    started.elapsed()
}

/// The one thread never waits, so its time is the CPU time of both ends.
pub fn requests(effort: Effort) -> Times {
    eprintln!("timing requests");
    let count = effort.scale(100);
    let samples = Samples::take(&NAMES, effort, 40, |arm| alone(trade(NAMES[arm], count)));
    samples.times("2 KiB request and response", ("µs", 1e6 / count as f64))
}
