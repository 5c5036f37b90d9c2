//! The time until a dialer's swarm has its connection, over a link with a round trip of 50 ms.

use std::{
    io,
    time::{Duration, Instant},
};

use futures::{StreamExt, channel::mpsc, future::try_join};
use libp2p::{Multiaddr, multiaddr::Protocol};
use libp2p_noise_hfs::{KnownPeers, Rule};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    time::{sleep, sleep_until},
};

use crate::{
    common::arm::{HYBRID, STOCK, TLS},
    interleave::{CONTROL, Effort, Samples, Times},
    node::{Swarm, alone, established, listen, serve, swarm, transport_swarm},
};

const ROUND_TRIP: Duration = Duration::from_millis(50);

const HAS_RULE: &str = "transport: has a rule";
const RAN_HYBRID: &str = "transport: last ran hybrid";
const RAN_CLASSICAL: &str = "transport: last ran /noise";
const AMONG_CLASSICAL: &str = "transport: among classical";
const AMONG_HYBRID: &str = "transport: among hybrid";
const NEW_PEER: &str = "transport: other new peer";
const WRONG_PREDICTION: &str = "transport: wrong prediction";
const NAMES: [&str; 11] = [
    HYBRID,
    CONTROL,
    HAS_RULE,
    RAN_HYBRID,
    RAN_CLASSICAL,
    AMONG_CLASSICAL,
    AMONG_HYBRID,
    NEW_PEER,
    WRONG_PREDICTION,
    STOCK,
    TLS,
];

/// Carries bytes one way, each half a round trip late.
async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> io::Result<((), ())> {
    let (sender, mut in_flight) = mpsc::unbounded();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from.read(&mut buffer).await? {
            let due = Instant::now() + ROUND_TRIP / 2;
            sender.unbounded_send((due, buffer[..count].to_vec())).ok();
        }
        Ok(())
    };
    let write = async move {
        while let Some((due, bytes)) = in_flight.next().await {
            sleep_until(due.into()).await;
            to.write_all(&bytes).await?;
        }
        Ok(())
    };
    try_join(read, write).await
}

/// The address of a slow link to `target`.
async fn link_to(target: &Multiaddr) -> Multiaddr {
    let Some(Protocol::Tcp(port)) = target.iter().nth(1) else {
        panic!("{target} is not TCP");
    };
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let front_port = front.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((near, _)) = front.accept().await {
            // TCP's own handshake.
            sleep(ROUND_TRIP).await;
            let far = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            let [(near_in, near_out), (far_in, far_out)] = [near, far].map(|socket| {
                socket.set_nodelay(true).unwrap();
                socket.into_split()
            });
            tokio::spawn(try_join(carry(near_in, far_out), carry(far_in, near_out)));
        }
    });
    target
        .replace(1, |_| Some(Protocol::Tcp(front_port)))
        .unwrap()
}

async fn start(name: &'static str) -> Multiaddr {
    let mut listener = swarm(name);
    let address = listen(&mut listener).await;
    drop(serve(listener));
    address
}

async fn time_dial(dialer: &mut Swarm, address: Multiaddr) -> Duration {
    let started = Instant::now();
    dialer.dial(address).unwrap();
    established(dialer).await;
    started.elapsed()
}

async fn run(name: &'static str) -> Duration {
    let listener = start(match name {
        RAN_CLASSICAL | AMONG_CLASSICAL => STOCK,
        STOCK | TLS => name,
        _ => HYBRID,
    })
    .await;
    let peers = KnownPeers::new();
    let mut dialer = match name {
        HYBRID | CONTROL | STOCK | TLS => swarm(name),
        _ => transport_swarm(|config| config.with_known_peers(peers.clone()).assume_noise_only()),
    };
    match name {
        HAS_RULE => peers.set_default(Rule::Hybrid).unwrap(),
        RAN_HYBRID | RAN_CLASSICAL => drop(time_dial(&mut dialer, listener.clone()).await),
        AMONG_CLASSICAL | AMONG_HYBRID | WRONG_PREDICTION => {
            let earlier_peers = if name == AMONG_HYBRID { HYBRID } else { STOCK };
            for _ in 0..8 {
                time_dial(&mut dialer, start(earlier_peers).await).await;
            }
        }
        _ => {}
    }
    time_dial(&mut dialer, link_to(&listener).await).await
}

pub fn measure(effort: Effort) -> Times {
    eprintln!("timing a slow link");
    let samples = Samples::take(&NAMES, effort, 3, |arm| alone(run(NAMES[arm])));
    samples.times("Connection over a 50 ms link", ("ms", 1e3))
}

/// The mean round trips after TCP's own, as a new node meets new peers, of whom one in twenty is
/// hybrid. A second dial counts in full.
pub fn first_contacts(effort: Effort) -> f64 {
    eprintln!("timing first contacts");
    let count = effort.scale(100);
    alone(async {
        let mut dialer = transport_swarm(|config| config);
        let mut round_trips = 0.0;
        for index in 0..count {
            let listener = start(if index % 20 == 10 { HYBRID } else { STOCK }).await;
            let time = time_dial(&mut dialer, link_to(&listener).await).await;
            round_trips += time.div_duration_f64(ROUND_TRIP).floor() - 1.0;
        }
        round_trips / count as f64
    })
}
