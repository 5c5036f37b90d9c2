//! A node under load, and two peers that it has pinned.

use std::{
    fs,
    io::Write,
    net::SocketAddr,
    process::Stdio,
    time::{Duration, Instant},
};

use futures::future::poll_fn;
use libp2p::{
    Multiaddr, PeerId,
    core::muxing::{StreamMuxerBox, StreamMuxerExt},
    identity::Keypair,
    multiaddr::Protocol,
};
use libp2p_noise_hfs::{Config, MlDsaKey};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::{
    link::{Link, Sources},
    loads::dial,
    support::{bounded, process::PROGRAMS},
};

/// As between continents.
const ROUND_TRIP: Duration = Duration::from_millis(150);

/// The `node` example.
pub const STACK: &str = "node";
/// Its behaviours on libp2p's own transports, which ignore the rules.
pub const LIBP2P: &str = "stock_node";

pub struct Target {
    process: Child,
    rules: NamedTempFile,
    member: Config,
    thief: (PeerId, Config),
    pub tcp: Multiaddr,
    pub websocket: Multiaddr,
    pub quic: SocketAddr,
    idle_mib: u64,
}

impl Target {
    pub async fn start(
        program: &str,
        everyone_else: &str,
        open_files: u32,
        arguments: &[&str],
    ) -> Self {
        let mut rules = NamedTempFile::new().unwrap();
        let [(_, member), thief] = [(); 2].map(|()| {
            let identity = Keypair::generate_ed25519();
            let (id, key) = (
                identity.public().to_peer_id(),
                MlDsaKey::generate().unwrap(),
            );
            writeln!(rules, "{id} {}", key.fingerprint()).unwrap();
            (id, Config::new(&identity).unwrap().with_ml_dsa_key(key))
        });
        writeln!(rules, "* {everyone_else}").unwrap();

        let script = format!(r#"ulimit -n {open_files} && exec "$0" "$@""#);
        let mut process = Command::new("sh")
            .args(["-c", &script, &PROGRAMS[program], "--known-peers"])
            .arg(rules.path())
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let mut addresses: Vec<Multiaddr> = Vec::new();
        while addresses.len() < 3 {
            let line = bounded(lines.next_line()).await.unwrap().unwrap();
            addresses.extend(
                line.strip_prefix("listening on ")
                    .map(|it| it.parse().unwrap()),
            );
        }
        addresses.sort_by_key(|it| (it.to_string().contains("udp"), it.iter().count()));
        let [tcp, websocket, quic] = addresses.try_into().unwrap();
        let Some(Protocol::Udp(port)) = quic.iter().nth(1) else {
            panic!("{quic}");
        };
        let mut target = Self {
            process,
            rules,
            member,
            thief,
            tcp,
            websocket,
            quic: ([127, 0, 0, 1], port).into(),
            idle_mib: 0,
        };
        assert!(target.admits_member().await);
        target.idle_mib = target.peak_mib();
        target
    }

    /// The most resident memory that the node has had.
    pub fn peak_mib(&self) -> u64 {
        let path = format!("/proc/{}/status", self.process.id().unwrap());
        let status = fs::read_to_string(path).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak.unwrap()
            .trim_matches([' ', '\t', 'k', 'B'])
            .parse::<u64>()
            .unwrap()
            >> 10
    }

    pub fn growth_mib(&self) -> u64 {
        self.peak_mib() - self.idle_mib
    }

    /// A connection counts once the node has opened a stream on it.
    async fn connect(config: &Config, address: &Multiaddr) -> Option<StreamMuxerBox> {
        let mut muxer = dial(config, address).await?;
        bounded(poll_fn(|cx| muxer.poll_inbound_unpin(cx)))
            .await
            .ok()?;
        Some(muxer)
    }

    pub async fn admits_member_at(&self, address: &Multiaddr) -> bool {
        Self::connect(&self.member, address).await.is_some()
    }

    pub async fn admits_member(&self) -> bool {
        let link = Link::to(&self.tcp, ROUND_TRIP, Sources::One).await;
        self.admits_member_at(&link.address).await
    }

    /// From the write of a `deny` to the end of that peer's connection.
    pub async fn time_a_revocation(&self) -> Duration {
        let connecting = Self::connect(&self.thief.1, &self.tcp);
        let mut muxer = connecting.await.expect("a pinned peer is admitted");
        let written = Instant::now();
        writeln!(self.rules.as_file(), "{} deny", self.thief.0).unwrap();
        bounded(poll_fn(|cx| muxer.poll_unpin(cx)))
            .await
            .unwrap_err();
        written.elapsed()
    }
}
