//! A Kademlia network with churn, in memory. Round trips are counted on the dialers' sockets.

use std::{
    collections::{HashMap, HashSet},
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite, StreamExt, future::poll_fn};
use libp2p::{
    Multiaddr, PeerId, Swarm, Transport,
    core::{
        ConnectedPoint,
        transport::{MemoryTransport, PortUse},
    },
    identity::Keypair,
    kad::{self, store::MemoryStore},
    multiaddr::Protocol,
    swarm::SwarmEvent,
};
use libp2p_noise_hfs::Config;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng, seq::index::sample};

use crate::{
    interleave::Effort,
    node::alone,
    stacks::{SetUp, stack, swarm},
};

const NODES: usize = 120;
const ROUNDS: usize = 30;
const REPLACED_PER_ROUND: usize = 12;
const LOOKUPS_PER_ROUND: usize = 12;

/// Of the nodes with this crate, or of all if none has it.
#[derive(Default)]
struct Counts {
    dials: usize,
    to_new_peers: usize,
    second_dials: usize,
    flights: usize,
}

type Tally = Arc<Mutex<Counts>>;

pub fn measure_and_print(effort: Effort) {
    println!(
        "Kademlia with churn   dials  to new peers  round trips  second dials  failed lookups"
    );
    for percent in [0, 5, 30, 100] {
        let (tally, failed, lookups) = alone(run(percent, effort));
        let counts = tally.lock().unwrap();
        let per_dial = |count: usize| count as f64 / counts.dials as f64;
        let name = match percent {
            0 => "libp2p-noise".into(),
            _ => format!("{percent}% hybrid"),
        };
        println!(
            "  {name:<18}{:>7}{:>13.0}%{:>13.2}{:>13.1}%{:>16}",
            counts.dials,
            100.0 * per_dial(counts.to_new_peers),
            // A second dial pays for TCP's handshake again.
            per_dial(counts.flights + counts.second_dials),
            100.0 * per_dial(counts.second_dials),
            format!("{failed} of {lookups}"),
        );
    }
}

/// Returns the counts, the failed lookups and all lookups.
async fn run(percent: usize, effort: Effort) -> (Tally, usize, usize) {
    let size = effort.scale(NODES).max(20);
    let rounds = effort.scale(ROUNDS);
    let mut network = Network::new(percent);
    for place in 0..size {
        network.join(place).await;
    }
    // Only the grown network counts, in which old and new nodes are mixed.
    *network.tally.lock().unwrap() = Counts::default();
    let mut failed = 0;
    for _ in 0..rounds {
        for place in sample(&mut network.rng, size, REPLACED_PER_ROUND) {
            network.join(place).await;
        }
        for _ in 0..LOOKUPS_PER_ROUND {
            let pair = sample(&mut network.rng, size, 2);
            let target = *network.nodes[pair.index(1)].swarm.local_peer_id();
            failed += usize::from(!network.look_up(pair.index(0), target).await);
        }
    }
    (network.tally, failed, rounds * LOOKUPS_PER_ROUND)
}

struct Node {
    swarm: Swarm<kad::Behaviour<MemoryStore>>,
    met: HashSet<PeerId>,
    tally: Tally,
}

struct Network {
    rng: Rng,
    percent: usize,
    nodes: Vec<Node>,
    /// Stands in for identify.
    addresses: HashMap<PeerId, Multiaddr>,
    tally: Tally,
}

impl Network {
    fn new(percent: usize) -> Self {
        Self {
            // Each share gets the same identities, churn and lookups.
            rng: Rng::seed_from_u64(1),
            percent,
            nodes: Vec::new(),
            addresses: HashMap::new(),
            tally: Tally::default(),
        }
    }

    /// A new node takes `place`, knows three others, and looks itself up.
    async fn join(&mut self, place: usize) {
        let identity = Keypair::ed25519_from_bytes(self.rng.random::<[u8; 32]>()).unwrap();
        let peer = identity.public().to_peer_id();
        // Spread evenly over the places.
        let has_crate = place * self.percent % 100 < self.percent;
        let is_counted = has_crate || self.percent == 0;
        let tally = if is_counted {
            self.tally.clone()
        } else {
            Tally::default()
        };
        let for_sockets = tally.clone();
        let inner = MemoryTransport::default()
            .map(move |socket, point| Counting::new(socket, &point, for_sockets));
        let set_up = if has_crate {
            SetUp::Transport
        } else {
            SetUp::Stock
        };
        let stack = stack(set_up, &identity, &Config::new(&identity).unwrap(), inner);

        let mut config = kad::Config::new(kad::PROTOCOL_NAME);
        config.set_periodic_bootstrap_interval(None);
        let mut kad = kad::Behaviour::with_config(peer, MemoryStore::new(peer), config);
        kad.set_mode(Some(kad::Mode::Server));
        let known = self.nodes.len();
        for other in sample(&mut self.rng, known, known.min(3)) {
            let other = self.nodes[other].swarm.local_peer_id();
            kad.add_address(other, self.addresses[other].clone());
        }
        let mut swarm = swarm(stack, kad, &identity);
        let address = Multiaddr::from(Protocol::Memory(rand::random_range(1..u64::MAX)));
        swarm.listen_on(address.clone()).unwrap();
        self.addresses.insert(peer, address);

        let met = HashSet::new();
        let node = Node { swarm, met, tally };
        match self.nodes.get_mut(place) {
            Some(old) => *old = node,
            None => self.nodes.push(node),
        }
        self.look_up(place, peer).await;
    }

    /// Whether the node at `place` finds `target`. Its connections are closed afterwards.
    async fn look_up(&mut self, place: usize, target: PeerId) -> bool {
        let query = (self.nodes[place].swarm.behaviour_mut()).get_closest_peers(target);
        let found = loop {
            if let (at, kad::Event::OutboundQueryProgressed { id, result, .. }) = self.next().await
                && (at, id) == (place, query)
                && let kad::QueryResult::GetClosestPeers(result) = result
            {
                break result.is_ok_and(|ok| ok.peers.iter().any(|it| it.peer_id == target));
            }
        };
        let swarm = &mut self.nodes[place].swarm;
        for peer in swarm.connected_peers().copied().collect::<Vec<_>>() {
            swarm.disconnect_peer_id(peer).ok();
        }
        found
    }

    /// Runs all nodes until the Kademlia of one has an event.
    async fn next(&mut self) -> (usize, kad::Event) {
        poll_fn(|cx| {
            for (place, node) in self.nodes.iter_mut().enumerate() {
                while let Poll::Ready(Some(event)) = node.swarm.poll_next_unpin(cx) {
                    match event {
                        SwarmEvent::Behaviour(
                            event @ kad::Event::OutboundQueryProgressed { .. },
                        ) => {
                            return Poll::Ready((place, event));
                        }
                        SwarmEvent::ConnectionEstablished {
                            peer_id, endpoint, ..
                        } => {
                            let is_new_peer = node.met.insert(peer_id) && endpoint.is_dialer();
                            node.tally.lock().unwrap().to_new_peers += usize::from(is_new_peer);
                            let address = self.addresses[&peer_id].clone();
                            node.swarm.behaviour_mut().add_address(&peer_id, address);
                        }
                        _ => {}
                    }
                }
            }
            Poll::Pending
        })
        .await
    }
}

/// Counts a dialer's flights, which are what it writes between two reads, until message B.
struct Counting<T> {
    socket: T,
    tally: Option<Tally>,
    bytes_read: usize,
    has_read: bool,
}

impl<T> Counting<T> {
    /// All answers of multistream-select together are shorter, and message B is longer.
    const BEFORE_MESSAGE_B: usize = 100;

    fn new(socket: T, point: &ConnectedPoint, tally: Tally) -> Self {
        if let ConnectedPoint::Dialer { port_use, .. } = point {
            let mut counts = tally.lock().unwrap();
            match port_use {
                PortUse::Reuse => counts.dials += 1,
                PortUse::New => counts.second_dials += 1,
            }
        }
        Self {
            socket,
            tally: point.is_dialer().then_some(tally),
            bytes_read: 0,
            has_read: true,
        }
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Counting<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
        self.bytes_read += count;
        self.has_read = true;
        Poll::Ready(Ok(count))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Counting<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if std::mem::take(&mut self.has_read)
            && self.bytes_read < Self::BEFORE_MESSAGE_B
            && let Some(tally) = &self.tally
        {
            tally.lock().unwrap().flights += 1;
        }
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_close(cx)
    }
}
