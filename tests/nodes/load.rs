//! One listener under stalled and garbage handshakes. A process of its own, since it counts heap
//! and needs many open files.

#[allow(dead_code, unused_imports)]
#[path = "swarms/support/mod.rs"]
mod support;

use std::{
    io::{Read, Write},
    net::{Shutdown, SocketAddr, TcpStream},
    thread,
    time::Duration,
};

use futures::StreamExt;
use libp2p::{
    Multiaddr, PeerId, Swarm, Transport,
    core::{muxing::StreamMuxerBox, transport::Boxed, upgrade::Version},
    identity::Keypair,
    ping,
    swarm::{self, SwarmEvent},
    tcp, yamux,
};
use libp2p_noise_hfs::Config;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use tokio::runtime::{Builder, Runtime};

use crate::support::{
    CLASSICAL, HYBRID, PATIENCE, bounded,
    node::{Handshakes, LOOPBACK, Node, listen, pinged, socket_address},
    proxy::{MULTISTREAM, message},
};

type Stack = Boxed<(PeerId, StreamMuxerBox)>;

const EACH: usize = 1000;
const HONEST_PEERS: usize = 5;

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// Without `SwarmBuilder`'s timeout, whose timers are allocated here and freed on another thread.
fn node_without_timers(stack: fn(Config) -> Stack) -> Node {
    let identity = Keypair::generate_ed25519();
    let handshakes = Handshakes::default();
    let transport = stack(handshakes.config(&identity));
    let id = identity.public().to_peer_id();
    let config = swarm::Config::with_tokio_executor();
    let swarm = Swarm::new(transport, ping::Behaviour::default(), id, config);
    Node { swarm, handshakes }
}

/// The listener has the test's thread to itself, so that thread's heap is the listener's.
struct Listener {
    node: Node,
    runtime: Runtime,
    heap: i64,
    failures: usize,
}

impl Listener {
    /// Serves until `peers`, on a thread of its own, has ended and `failures` have been seen, and
    /// the only tasks left are those of `stalled` handshakes.
    fn serve<T: Send>(
        &mut self,
        failures: usize,
        stalled: usize,
        peers: impl FnOnce() -> T + Send,
    ) -> T {
        thread::scope(|scope| {
            let peers = scope.spawn(peers);
            let serve = async {
                // A task reports its failure before it ends, and frees its memory only then.
                let tasks = self.runtime.metrics();
                while !peers.is_finished()
                    || self.failures < failures
                    || tasks.num_alive_tasks() != stalled
                {
                    let next =
                        tokio::time::timeout(Duration::from_millis(10), self.node.swarm.next());
                    if let Ok(Some(SwarmEvent::IncomingConnectionError { .. })) = next.await {
                        self.failures += 1;
                    }
                }
            };
            let measured = allocation_counter::measure(|| self.runtime.block_on(bounded(serve)));
            self.heap += measured.bytes_current;
            assert_eq!(self.failures, failures);
            peers.join().unwrap()
        })
    }
}

/// Negotiates the id in `ids`, if there is one, and then sends `bytes`.
fn open(address: SocketAddr, ids: &[&str], bytes: &[u8]) -> TcpStream {
    let messages = [MULTISTREAM].iter().chain(ids);
    let negotiation: Vec<_> = messages.flat_map(|text| message(text)).collect();
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.write_all(&[&negotiation, bytes].concat()).unwrap();
    let mut answer = vec![0; negotiation.len()];
    socket.read_exact(&mut answer).unwrap();
    assert_eq!(answer, negotiation);
    socket
}

/// Stops inside a proposal, inside message A, or after a valid A, so that the listener holds keys.
fn stall(address: SocketAddr, index: usize) -> TcpStream {
    let message_a = [&1216_u16.to_be_bytes()[..], &[9; 32], &[0; 1184]].concat();
    match index % 3 {
        2 => open(address, &[], &[0x80, 0x08, b'/']),
        count => open(
            address,
            &[HYBRID],
            &[message_a.repeat(count), vec![0xff; 12]].concat(),
        ),
    }
}

fn send_garbage(address: SocketAddr, seed: usize) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
    let mut bytes = Vec::new();
    // Random bytes can pass for a classical message A, so a second frame follows.
    for _ in 0..2 {
        let length: u16 = rng.random_range(0..2000);
        bytes.extend(length.to_be_bytes());
        bytes.extend((0..length).map(|_| rng.random::<u8>()));
    }
    let mut socket = match seed % 4 {
        0 => open(address, &[HYBRID], &bytes),
        1 => open(address, &[CLASSICAL], &bytes),
        2 => open(address, &[], &[]),
        _ => open(address, &[], &message("/unknown").repeat(100)),
    };
    // Garbage in place of a proposal. The listener may have hung up already.
    socket.write_all(&bytes).ok();
    socket.shutdown(Shutdown::Write).ok();
    // The listener hangs up, cleanly or not. `serve` counts the failures.
    drop(socket.read_to_end(&mut Vec::new()));
}

fn connect_honestly(address: &Multiaddr) {
    runtime().block_on(async {
        let mut node = Node::new(|config| config);
        node.swarm.dial(address.clone()).unwrap();
        pinged(&mut node.swarm).await.unwrap();
    });
}

#[test]
fn honest_peers_connect_beside_1000_stalled_and_1000_garbage_handshakes() {
    // In turn, since each needs most of the open files.
    flood(|config| {
        let tcp = tcp::tokio::Transport::default().upgrade(Version::V1Lazy);
        let secured = tcp.authenticate(config);
        secured.multiplex(yamux::Config::default()).boxed()
    });
    flood(|config| config.transport(tcp::tokio::Transport::default(), yamux::Config::default()));
}

fn flood(stack: fn(Config) -> Stack) {
    let files = rlimit::increase_nofile_limit(4096).unwrap();
    assert!(
        files >= 2500,
        "this test needs 2,500 open files, and may have {files}"
    );
    let runtime = runtime();
    let mut node = node_without_timers(stack);
    let address = runtime.block_on(listen(&mut node.swarm, LOOPBACK));
    let socket = socket_address(&address);
    let mut listener = Listener {
        node,
        runtime,
        heap: 0,
        failures: 0,
    };

    let stall = |index| stall(socket, index);
    let stalled = listener.serve(0, EACH, || (0..EACH).map(stall).collect::<Vec<_>>());
    // This counts what libp2p and tokio hold for each connection too.
    let held = listener.heap;
    assert!((1024..24 * 1024).contains(&(held / EACH as i64)), "{held}");

    listener.serve(EACH, EACH, || {
        for seed in 0..EACH {
            send_garbage(socket, seed);
            if seed % (EACH / HONEST_PEERS) == 0 {
                connect_honestly(&address);
            }
        }
    });
    assert_eq!(listener.node.handshakes.ids(), [HYBRID; HONEST_PEERS]);

    listener.serve(2 * EACH, 0, || drop(stalled));
    let after_first_wave = listener.heap;
    assert!(
        after_first_wave < 450 * EACH as i64,
        "{after_first_wave} of {held}"
    );

    // What stays is the capacity of the swarm's tables, so a second wave adds nothing.
    let stalled = listener.serve(2 * EACH, EACH, || (0..EACH).map(stall).collect::<Vec<_>>());
    listener.serve(3 * EACH, 0, || drop(stalled));
    let growth = listener.heap - after_first_wave;
    assert!(growth < 16 * EACH as i64, "{growth}");
}
