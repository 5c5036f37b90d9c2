//! What untrusted peers can do to a node. Each load lasts until its result is dropped.

use std::{
    collections::VecDeque,
    net::{SocketAddr, UdpSocket},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{AsyncWriteExt as _, StreamExt, future::poll_fn};
use libp2p::{
    Multiaddr, PeerId, StreamProtocol, SwarmBuilder, Transport,
    core::{
        Endpoint,
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{DialOpts, PortUse},
    },
    identify,
    identity::Keypair,
    swarm::{NetworkBehaviour, SwarmEvent},
    tcp, websocket, yamux,
};
use libp2p_noise_hfs::Config;
use libp2p_stream::Control;
use quinn_proto::{ClientConfig, crypto::rustls::QuicClientConfig};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
    time::{interval, sleep, timeout},
};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::support::{CLASSICAL, HYBRID, node::socket_address, proxy::message};

pub type Load = JoinSet<()>;

pub const MULTISTREAM: &[u8] = b"\x13/multistream/1.0.0\n";
pub const HTTP_REQUEST_LINE: &[u8] = b"GET / HTTP/1.1\r\n";

fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Load {
    let mut load = Load::new();
    load.spawn(work);
    load
}

/// The first packets of `count` QUIC handshakes, whose answers nobody reads.
pub async fn unanswered_quic(target: SocketAddr, count: usize, per_second: u32) {
    let tls = libp2p::tls::make_client_config(&Keypair::generate_ed25519(), None).unwrap();
    let config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut pace = interval(Duration::from_secs(1) / per_second);
    for _ in 0..count {
        pace.tick().await;
        let mut endpoint = quinn_proto::Endpoint::new(Arc::default(), None, false, None);
        let now = Instant::now();
        let (_, mut attempt) = endpoint.connect(now, config.clone(), target, "l").unwrap();
        let mut packet = Vec::new();
        while attempt.poll_transmit(now, 1, &mut packet).is_some() {
            socket.send_to(&packet, target).unwrap();
            packet.clear();
        }
    }
}

/// `count` connections from one address, which send nothing.
pub async fn silent(target: &Multiaddr, count: usize) -> Vec<TcpStream> {
    let mut sockets = Vec::new();
    for _ in 0..count {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
        sockets.push(socket.connect(socket_address(target)).await.unwrap());
    }
    sockets
}

/// 300 silent connections a second, from 1,000 addresses, for at most a minute.
pub fn silent_flood(target: &Multiaddr) -> Load {
    let target = socket_address(target);
    spawn(async move {
        let mut sockets = VecDeque::new();
        let mut pace = interval(Duration::from_secs(1) / 300);
        for number in 0..60 * 300_u16 {
            pace.tick().await;
            let [high, low] = (number % 1000).to_be_bytes();
            let socket = TcpSocket::new_v4().unwrap();
            socket.bind(([127, 1, high, low], 0).into()).unwrap();
            sockets.push_front(socket.connect(target).await.unwrap());
            sockets.truncate(3000);
        }
    })
}

/// One address keeps `count` connections open, and renews each after half a second, for at most a
/// minute. Each sends `greeting`.
pub fn renewing_flood(target: &Multiaddr, count: usize, greeting: &'static [u8]) -> Load {
    let target = socket_address(target);
    let mut load = Load::new();
    for _ in 0..count {
        load.spawn(async move {
            for _ in 0..120 {
                let socket = TcpSocket::new_v4().unwrap();
                socket.set_zero_linger().unwrap();
                socket.bind(([127, 0, 0, 2], 0).into()).unwrap();
                let mut socket = socket.connect(target).await;
                if let Ok(socket) = &mut socket {
                    socket.write_all(greeting).await.ok();
                }
                sleep(Duration::from_millis(500)).await;
            }
        });
    }
    load
}

/// Handshakes that each send message A, and then all but one byte of the largest frame.
pub async fn stalled_frames(target: &Multiaddr, count: usize) -> Vec<TcpStream> {
    let proposal = [MULTISTREAM, &message(HYBRID)].concat();
    let hybrid_a = [&1216_u16.to_be_bytes()[..], &[9; 32], &[0; 1184]].concat();
    let classical_a = [&message(CLASSICAL)[..], &32_u16.to_be_bytes(), &[9; 32]].concat();
    let mut sockets = Vec::new();
    for _ in 0..count {
        let mut socket = TcpStream::connect(socket_address(target)).await.unwrap();
        socket.write_all(&proposal).await.unwrap();
        let mut answer = [0; MULTISTREAM.len() + 1];
        if socket.read_exact(&mut answer).await.is_ok() {
            let is_hybrid = answer[MULTISTREAM.len()] == proposal[MULTISTREAM.len()];
            let message_a = if is_hybrid { &hybrid_a } else { &classical_a };
            let rest = [&message_a[..], &[0xff; 2 + 65_534]].concat();
            socket.write_all(&rest).await.ok();
            sockets.push(socket);
        }
    }
    sockets
}

/// Dials TCP or WebSocket. `None` if the handshake fails.
pub async fn dial(config: &Config, target: &Multiaddr) -> Option<StreamMuxerBox> {
    let tcp = tcp::tokio::Transport::default;
    let both = websocket::Config::new(tcp()).or_transport(tcp());
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };
    let mut transport = config.transport(both, yamux::Config::default());
    let dialing = transport.dial(target.clone(), options).unwrap();
    Some(dialing.await.ok()?.1)
}

async fn dial_as_unknown_peer(target: &Multiaddr) -> Option<StreamMuxerBox> {
    let config = Config::new(&Keypair::generate_ed25519()).unwrap();
    dial(&config, target).await
}

async fn keep(mut muxer: StreamMuxerBox) {
    poll_fn(|cx| muxer.poll_unpin(cx)).await.ok();
}

/// Unknown peers that complete the handshake, and then do nothing.
pub async fn idle(target: &Multiaddr, count: usize) -> Load {
    let mut load = Load::new();
    for _ in 0..count {
        if let Some(muxer) = dial_as_unknown_peer(target).await {
            load.spawn(keep(muxer));
        }
    }
    load
}

/// Stalls as many streams as `node` negotiates on, and then fills 256 more.
pub async fn unread_streams(target: &Multiaddr) -> Load {
    let mut muxer = dial_as_unknown_peer(target).await.unwrap();
    let (opened, mut streams) = futures::channel::mpsc::unbounded();
    let mut count = 0;
    let mut load = spawn(poll_fn(move |cx| {
        while count < 16 + 256
            && let std::task::Poll::Ready(stream) = muxer.poll_outbound_unpin(cx)
        {
            opened.unbounded_send(stream.unwrap()).unwrap();
            count += 1;
        }
        muxer.poll_unpin(cx).map(drop)
    }));
    let mut written = Vec::new();
    for number in 0..16 + 256 {
        let mut stream = streams.next().await.unwrap();
        let filling = vec![
            0;
            if number < 16 {
                0
            } else {
                (256 << 10) - MULTISTREAM.len()
            }
        ];
        stream
            .write_all(&[MULTISTREAM, &filling].concat())
            .await
            .unwrap();
        written.push(stream);
    }
    load.spawn(async move {
        std::future::pending::<()>().await;
        drop(written);
    });
    load
}

#[derive(NetworkBehaviour)]
struct Pusher {
    identify: identify::Behaviour,
    streams: libp2p_stream::Behaviour,
}

/// Returns once the node has identified it.
pub async fn connect_pusher(target: &Multiaddr) -> (PeerId, Control, Load) {
    let mut swarm = SwarmBuilder::with_new_identity()
        .with_tokio()
        .with_tcp(Default::default(), Config::new, yamux::Config::default)
        .unwrap()
        .with_behaviour(|key| Pusher {
            identify: identify::Behaviour::new(identify::Config::new("x".into(), key.public())),
            streams: libp2p_stream::Behaviour::new(),
        })
        .unwrap()
        .build();
    swarm.dial(target.clone()).unwrap();
    let node = loop {
        if let SwarmEvent::Behaviour(PusherEvent::Identify(identify::Event::Sent {
            peer_id, ..
        })) = swarm.select_next_some().await
        {
            break peer_id;
        }
    };
    let control = swarm.behaviour().streams.new_control();
    (node, control, spawn(swarm.for_each(|_| async {})))
}

/// 900 identify pushes, each with 300 new addresses.
pub async fn identify_pushes((node, mut control, load): (PeerId, Control, Load)) -> Load {
    for push in 0..900_u16 {
        let protocol = StreamProtocol::new("/ipfs/id/push/1.0.0");
        let mut stream = control.open_stream(node, protocol).await.unwrap();
        stream.write_all(&push_message(push)).await.unwrap();
        stream.close().await.unwrap();
        // The node drops its end once it has read the push.
        futures::AsyncReadExt::read(&mut stream, &mut [0])
            .await
            .ok();
    }
    load
}

/// The protobuf, after its length. Field 2 is an address, and field 3 a protocol.
fn push_message(push: u16) -> Vec<u8> {
    let kademlia = b"/noise-hfs-example/kad/1.0.0";
    let mut body = [&[0x1a, kademlia.len() as u8], &kademlia[..]].concat();
    let [high, low] = push.to_be_bytes();
    for port in 1..=300 {
        let address = format!("/ip4/127.2.{high}.{low}/tcp/{port}");
        let address = address.parse::<Multiaddr>().unwrap().to_vec();
        body.extend([0x12, address.len() as u8].into_iter().chain(address));
    }
    let length = [body.len() as u8 | 0x80, (body.len() >> 7) as u8];
    [&length[..], &body].concat()
}

/// Handshakes that each announce a WebSocket message of 1 MiB, and send none of it.
pub async fn websocket_headers(target: &Multiaddr, count: usize) -> Vec<TcpStream> {
    let mut sockets = Vec::new();
    for _ in 0..count {
        let socket = TcpStream::connect(socket_address(target)).await.unwrap();
        let mut client = soketto::handshake::Client::new(socket.compat(), "node", "/");
        if client.handshake().await.is_err() {
            continue;
        }
        let mut socket = client.into_inner().into_inner();
        let header = [&[0x82, 0xff][..], &(1_u64 << 20).to_be_bytes(), &[0; 4]].concat();
        socket.write_all(&header).await.unwrap();
        sockets.push(socket);
    }
    sockets
}

/// A WebSocket server that announces 255 MiB to each dialer. Returns its address, and a message for
/// each dialer that has hung up.
pub async fn greedy_server() -> (String, tokio::sync::mpsc::UnboundedReceiver<()>, Load) {
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = server.local_addr().unwrap().port();
    let (hung_up, hang_ups) = tokio::sync::mpsc::unbounded_channel();
    let load = spawn(async move {
        for _ in 0..100 {
            let socket = server.accept().await.unwrap().0;
            let mut handshake = soketto::handshake::Server::new(socket.compat());
            let key = handshake.receive_request().await.unwrap().key();
            let protocol = None;
            let response = soketto::handshake::server::Response::Accept { key, protocol };
            handshake.send_response(&response).await.unwrap();
            let mut socket = handshake.into_inner().into_inner();
            let header = [&[0x82, 0x7f][..], &(255_u64 << 20).to_be_bytes()].concat();
            socket.write_all(&header).await.unwrap();
            let mut unread = Vec::new();
            timeout(Duration::from_secs(5), socket.read_to_end(&mut unread))
                .await
                .ok();
            hung_up.send(()).ok();
        }
    });
    let address = format!("/ip4/127.0.0.1/tcp/{port}/ws/p2p/{}", PeerId::random());
    (address, hang_ups, load)
}
