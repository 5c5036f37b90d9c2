//! A proxy on loopback that gives TCP or UDP a round-trip time.

use std::{
    collections::{HashMap, hash_map::Entry},
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, channel::mpsc, future::try_join};
use libp2p::{Multiaddr, multiaddr::Protocol};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpSocket, TcpStream, UdpSocket,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

/// The addresses that the target sees TCP connections come from.
#[derive(Clone, Copy)]
pub enum Sources {
    One,
    /// Each connection has its own, where the system has more than one loopback address.
    Many,
}

/// Carries connections until it is dropped.
pub struct Link {
    /// The target's address, with the link's port.
    pub address: Multiaddr,
    _task: JoinSet<io::Result<()>>,
}

impl Link {
    pub async fn to(target: &Multiaddr, round_trip: Duration, sources: Sources) -> Self {
        let mut task = JoinSet::new();
        let front_port = match target.iter().nth(1) {
            Some(Protocol::Tcp(port)) => {
                let front = TcpSocket::new_v4().unwrap();
                front.bind(loopback(0)).unwrap();
                let front = front.listen(4096).unwrap();
                let front_port = front.local_addr().unwrap().port();
                task.spawn(serve_tcp(front, loopback(port), round_trip, sources));
                Protocol::Tcp(front_port)
            }
            Some(Protocol::Udp(port)) => {
                let front = udp_socket().await.unwrap();
                let front_port = front.local_addr().unwrap().port();
                task.spawn(serve_udp(front, loopback(port), round_trip / 2));
                Protocol::Udp(front_port)
            }
            _ => panic!("{target} has no port"),
        };
        Self {
            address: target.replace(1, |_| Some(front_port)).unwrap(),
            _task: task,
        }
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

async fn serve_tcp(
    front: TcpListener,
    target: SocketAddr,
    round_trip: Duration,
    sources: Sources,
) -> io::Result<()> {
    let mut connections = JoinSet::new();
    for number in 1..=u16::MAX {
        let (near, _) = front.accept().await?;
        let [high, low] = number.to_be_bytes();
        let source = match sources {
            Sources::Many if cfg!(target_os = "linux") => Ipv4Addr::new(127, 3, high, low),
            _ => Ipv4Addr::LOCALHOST,
        };
        connections.spawn(connect(near, source, target, round_trip));
    }
    Ok(())
}

async fn connect(
    near: TcpStream,
    source: Ipv4Addr,
    target: SocketAddr,
    round_trip: Duration,
) -> io::Result<((), ())> {
    // The target accepts after one and a half round trips, just as the first bytes reach it.
    sleep(round_trip).await;
    let (near_in, near_out) = split(near)?;
    let (sender, in_flight) = mpsc::unbounded();
    let outward = receive(near_in, sender, round_trip / 2);
    let at_target = async {
        sleep(round_trip / 2).await;
        let far = TcpSocket::new_v4()?;
        far.bind((source, 0).into())?;
        let (far_in, far_out) = split(far.connect(target).await?)?;
        let (sender, returning) = mpsc::unbounded();
        let back = try_join(
            receive(far_in, sender, round_trip / 2),
            deliver(returning, near_out),
        );
        try_join(deliver(in_flight, far_out), back).await.map(drop)
    };
    try_join(outward, at_target).await
}

fn split(socket: TcpStream) -> io::Result<(OwnedReadHalf, OwnedWriteHalf)> {
    socket.set_nodelay(true)?;
    Ok(socket.into_split())
}

/// Bytes, and when they are due.
type Parcel = (Instant, Vec<u8>);

/// A reset travels as the end of the stream, so that it does not overtake the bytes before it.
async fn receive(
    mut from: OwnedReadHalf,
    in_flight: mpsc::UnboundedSender<Parcel>,
    delay: Duration,
) -> io::Result<()> {
    let mut buffer = vec![0; 8192];
    loop {
        let length = from.read(&mut buffer).await.unwrap_or(0);
        let parcel = (Instant::now() + delay, buffer[..length].to_vec());
        if in_flight.unbounded_send(parcel).is_err() || length == 0 {
            return Ok(());
        }
    }
}

async fn deliver(
    mut in_flight: mpsc::UnboundedReceiver<Parcel>,
    mut to: OwnedWriteHalf,
) -> io::Result<()> {
    while let Some((due, bytes)) = in_flight.next().await {
        sleep_until(due).await;
        if to.write_all(&bytes).await.is_err() {
            break;
        }
    }
    Ok(())
}

async fn udp_socket() -> io::Result<Arc<UdpSocket>> {
    let socket = UdpSocket::bind(loopback(0)).await?;
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20)?;
    Ok(Arc::new(socket))
}

/// Each client gets a socket of its own towards the target.
async fn serve_udp(front: Arc<UdpSocket>, target: SocketAddr, delay: Duration) -> io::Result<()> {
    let mut tasks = JoinSet::new();
    let mut clients = HashMap::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        let (length, client) = front.recv_from(&mut buffer).await?;
        if let Entry::Vacant(entry) = clients.entry(client) {
            let far = udp_socket().await?;
            let (outward, in_flight) = mpsc::unbounded();
            let (back, returning) = mpsc::unbounded();
            tasks.spawn(deliver_datagrams(in_flight, far.clone(), target));
            tasks.spawn(receive_datagrams(far, back, delay));
            tasks.spawn(deliver_datagrams(returning, front.clone(), client));
            entry.insert(outward);
        }
        let parcel = (Instant::now() + delay, buffer[..length].to_vec());
        clients[&client].unbounded_send(parcel).ok();
    }
}

async fn receive_datagrams(
    from: Arc<UdpSocket>,
    in_flight: mpsc::UnboundedSender<Parcel>,
    delay: Duration,
) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length) = from.recv(&mut buffer).await {
        let parcel = (Instant::now() + delay, buffer[..length].to_vec());
        in_flight.unbounded_send(parcel).ok();
    }
}

async fn deliver_datagrams(
    mut in_flight: mpsc::UnboundedReceiver<Parcel>,
    socket: Arc<UdpSocket>,
    to: SocketAddr,
) {
    while let Some((due, bytes)) = in_flight.next().await {
        sleep_until(due).await;
        socket.send_to(&bytes, to).await.ok();
    }
}
