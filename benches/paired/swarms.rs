//! End to end: swarms on loopback TCP with yamux, both ends on one thread.

use std::time::{Duration, Instant};

use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, future::join};
use libp2p::{
    StreamProtocol, Swarm, SwarmBuilder, identity::Keypair, noise, swarm::SwarmEvent, tcp, tls,
    yamux,
};
use libp2p_stream::Behaviour;
use tokio::{runtime::Builder, time::timeout};

use crate::{
    common::arm::{CLASSICAL, HYBRID, STOCK, TLS, our_config},
    interleave::{CONTROL, Comparison, Effort, Samples, arm_of},
};

const NAMES: [&str; 5] = [HYBRID, CONTROL, CLASSICAL, STOCK, TLS];
const BULK: StreamProtocol = StreamProtocol::new("/bulk");
const CHUNK: usize = 64 * 1024;

fn swarm(name: &'static str) -> Swarm<Behaviour> {
    macro_rules! secured_by {
        ($security:expr) => {
            SwarmBuilder::with_new_identity()
                .with_tokio()
                .with_tcp(tcp::Config::default(), $security, yamux::Config::default)
                .unwrap()
                .with_behaviour(|_| Behaviour::new())
                .unwrap()
                .build()
        };
    }
    match arm_of(name) {
        STOCK => secured_by!(noise::Config::new),
        TLS => secured_by!(tls::Config::new),
        ours => secured_by!(|id: &Keypair| Ok::<_, libp2p_noise_hfs::Error>(our_config(ours, id))),
    }
}

async fn established(swarm: &mut Swarm<Behaviour>) {
    loop {
        match swarm.select_next_some().await {
            SwarmEvent::ConnectionEstablished { .. } => return,
            SwarmEvent::OutgoingConnectionError { error, .. } => panic!("{error}"),
            _ => {}
        }
    }
}

/// Two new swarms, so that TLS cannot resume, and the time from the dial until both are connected.
async fn connect(name: &'static str) -> ([Swarm<Behaviour>; 2], Duration) {
    let (mut dialer, mut listener) = (swarm(name), swarm(name));
    listener
        .listen_on("/ip4/127.0.0.1/tcp/0".parse().unwrap())
        .unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = listener.next().await else {
        panic!("cannot listen on loopback");
    };
    let started = Instant::now();
    dialer.dial(address).unwrap();
    join(established(&mut dialer), established(&mut listener)).await;
    ([dialer, listener], started.elapsed())
}

async fn send_bulk(name: &'static str, chunks: usize) -> Duration {
    let (swarms, _) = connect(name).await;
    let listener_id = *swarms[1].local_peer_id();
    let [mut dialer, mut listener] = swarms
        .each_ref()
        .map(|swarm| swarm.behaviour().new_control());
    let mut incoming = listener.accept(BULK).unwrap();
    for swarm in swarms {
        tokio::spawn(swarm.for_each(|_| async {}));
    }
    let (sending, receiving) = join(dialer.open_stream(listener_id, BULK), incoming.next()).await;
    let (mut sending, (_, mut receiving)) = (sending.unwrap(), receiving.unwrap());
    let (message, mut buffer) = (vec![1; CHUNK], vec![0; CHUNK]);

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

/// A runtime for each run, so that no task of an earlier arm takes time from this one.
fn alone(run: impl Future<Output = Duration>) -> Duration {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let bounded = async { timeout(Duration::from_secs(60), run).await };
    runtime.block_on(bounded).expect("the swarms stalled")
}

pub fn connections(effort: Effort) -> Comparison {
    eprintln!("timing connections");
    let run = |arm: usize| alone(async { connect(NAMES[arm]).await.1 });
    Samples::take(&NAMES, effort, 100, run).speeds(
        "Connections through swarms".into(),
        "per s",
        1.0,
    )
}

pub fn bulk(effort: Effort) -> Comparison {
    eprintln!("timing bulk transfer");
    let chunks = effort.scale(128);
    let samples = Samples::take(&NAMES, effort, 16, |arm| {
        alone(send_bulk(NAMES[arm], chunks))
    });
    samples.speeds(
        "Bulk transfer through swarms".into(),
        "MB/s",
        (chunks * CHUNK) as f64 / 1e6,
    )
}
