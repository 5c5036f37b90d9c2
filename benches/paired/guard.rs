//! What a stack's guard costs: one transport inside a stack, over the same transport alone. Both
//! ends share one thread.

use std::time::{Duration, Instant};

use futures::{AsyncWriteExt, StreamExt, future::join};
use libp2p::{
    PeerId, Stream, Transport,
    core::{muxing::StreamMuxerBox, transport::timeout::TransportTimeout},
    identity::Keypair,
    quic, tcp, yamux,
};
use libp2p_noise_hfs::Config;
use libp2p_stream::{Control, IncomingStreams};

use crate::{
    interleave::{Effort, Samples},
    node::{PROTOCOL, Swarm, alone, answer, ask, established, listen_on, serve, swarm_on},
    swarms::send_bulk,
};

const TCP: &str = "/ip4/127.0.0.1/tcp/0";
const QUIC: &str = "/ip4/127.0.0.1/udp/0/quic-v1";

const ALONE: &str = "alone";
const CONTROL: &str = "alone (control)";
const IN_A_STACK: &str = "in a stack";
const NAMES: [&str; 3] = [ALONE, CONTROL, IN_A_STACK];

fn new_swarm(name: &str, route: &str) -> Swarm {
    let identity = Keypair::generate_ed25519();
    let config = Config::new(&identity).unwrap();
    let make = |config: Config| match route {
        TCP => config.transport(tcp::tokio::Transport::default(), yamux::Config::default()),
        _ => quic::tokio::Transport::new(quic::Config::new(&identity))
            .map(|(peer, muxer), _| (peer, StreamMuxerBox::new(muxer)))
            .boxed(),
    };
    let transport = match name {
        IN_A_STACK if route == TCP => config.stack().build().unwrap().0,
        IN_A_STACK => config.bare_stack().with_quic().build().unwrap().0,
        _ => TransportTimeout::new(make(config), Duration::from_secs(10)).boxed(),
    };
    swarm_on(transport, &identity)
}

struct Connection {
    control: Control,
    listener: PeerId,
    incoming: IncomingStreams,
    took: Duration,
}

impl Connection {
    async fn new(name: &str, route: &str) -> Self {
        let [mut dialer, mut listener] = [(); 2].map(|()| new_swarm(name, route));
        let address = listen_on(&mut listener, route).await;
        let started = Instant::now();
        dialer.dial(address).unwrap();
        let (id, _) = join(established(&mut dialer), established(&mut listener)).await;
        let took = started.elapsed();
        let control = dialer.behaviour().new_control();
        tokio::spawn(dialer.for_each(|_| async {}));
        Self {
            control,
            listener: id,
            incoming: serve(listener),
            took,
        }
    }

    async fn open(&mut self) -> [Stream; 2] {
        let opening = self.control.open_stream(self.listener, PROTOCOL);
        let (opened, accepted) = join(opening, self.incoming.next()).await;
        [opened.unwrap(), accepted.unwrap().1]
    }

    async fn request_on_new_streams(&mut self, count: usize) -> Duration {
        let started = Instant::now();
        for _ in 0..count {
            let [mut asking, mut answering] = self.open().await;
            join(
                ask(&mut asking, &mut [1; 64]),
                answer(&mut answering, &mut [0; 64]),
            )
            .await;
            asking.close().await.unwrap();
            answering.close().await.unwrap();
        }
        started.elapsed()
    }
}

pub fn measure_and_print(effort: Effort) {
    println!(
        "\n{:<40}{:>26}{:>26}",
        "Time in a stack / alone", "ratio", "control"
    );
    for (transport, route) in [("TCP", TCP), ("QUIC", QUIC)] {
        let compare = |what: &str, rounds, work: &dyn Fn(&str) -> Duration| {
            let samples = Samples::take(&NAMES, effort, rounds, |arm| work(NAMES[arm]));
            let [ratio, control] = [IN_A_STACK, CONTROL].map(|arm| samples.ratio(arm, ALONE));
            println!(
                "  {:<38}{ratio:>26}{control:>26}",
                format!("{transport}: {what}")
            );
        };
        compare("a first connection", 200, &|name| {
            alone(Connection::new(name, route)).took
        });
        compare("64 bytes each way on a new stream", 200, &|name| {
            alone(async {
                let mut connection = Connection::new(name, route).await;
                connection.request_on_new_streams(effort.scale(50)).await
            })
        });
        compare("a bulk transfer", 100, &|name| {
            alone(async {
                let mut connection = Connection::new(name, route).await;
                send_bulk(connection.open().await, effort.scale(64)).await
            })
        });
    }
}
