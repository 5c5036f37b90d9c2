//! `node` processes that all connect to each other, on TCP and QUIC.

use std::{
    collections::HashMap,
    fmt::Display,
    fs::File,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::sleep,
};

use super::{
    bounded,
    node::LOOPBACK,
    ports::with_free_port,
    process::{PROGRAMS, scrape},
};

/// What a node has printed.
#[derive(Default)]
struct Printed {
    id: String,
    endpoint: String,
    addresses: Vec<String>,
    open: HashMap<String, usize>,
    /// How many connections each peer has ever had.
    connected: HashMap<String, usize>,
}

impl Printed {
    fn add(&mut self, line: &str) {
        if let Some(id) = line.strip_prefix("peer id ") {
            self.id = id.into();
        } else if let Some(url) = line.strip_prefix("metrics at http://") {
            self.endpoint = url.replace("/metrics", "");
        } else if let Some(address) = line.strip_prefix("listening on ") {
            self.addresses.push(address.into());
        } else if let Some(rest) = line.strip_prefix("connected ") {
            let (peer, _) = rest.split_once(':').unwrap();
            *self.open.entry(peer.into()).or_default() += 1;
            *self.connected.entry(peer.into()).or_default() += 1;
        } else if let Some(peer) = line.strip_prefix("disconnected ") {
            *self.open.get_mut(peer).unwrap() -= 1;
        }
    }
}

/// `node` on the files `id`, `key` and `rules` in `folder`, and on `bans` if that is there.
pub fn command_in(folder: &Path) -> Command {
    let mut command = Command::new(&PROGRAMS["node"]);
    command.current_dir(folder);
    if folder.join("bans").exists() {
        command.args(["--known-peers", "bans"]);
    }
    command.args(["--identity", "id", "--key", "key", "--known-peers", "rules"]);
    command
}

pub struct Node {
    pub folder: PathBuf,
    pub process: Child,
    printed: Arc<Mutex<Printed>>,
}

impl Node {
    /// Its log goes to the file `log` in `folder`. Returns once each of `others` has taken a new
    /// connection from it.
    pub async fn start(folder: &Path, enforcement: &str, others: &[Node]) -> Self {
        let mut command = command_in(folder);
        command
            .args(["--enforcement", enforcement])
            .args(["--listen", "/ip4/127.0.0.1/udp/0/quic-v1"])
            .args(["--listen", &with_free_port(LOOPBACK)]);
        let mut connected_before = Vec::new();
        for other in others {
            for address in other.look(|printed| printed.addresses.clone()) {
                command.args(["--peer", &address]);
            }
            connected_before.push(other.look(|printed| printed.connected.clone()));
        }
        let mut process = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.join("log")).unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let node = Self {
            folder: folder.into(),
            process,
            printed: Arc::default(),
        };
        let printed = node.printed.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                printed.lock().unwrap().add(&line);
            }
        });

        until(|| node.look(|printed| printed.addresses.len() == 2)).await;
        let id = node.id();
        for (other, before) in others.iter().zip(connected_before) {
            until(|| other.look(|printed| printed.connected.get(&id) > before.get(&id))).await;
        }
        node
    }

    fn look<R>(&self, look: impl FnOnce(&Printed) -> R) -> R {
        look(&self.printed.lock().unwrap())
    }

    pub fn id(&self) -> String {
        self.look(|printed| printed.id.clone())
    }

    pub fn is_connected_to(&self, other: &Node) -> bool {
        let id = other.id();
        self.look(|printed| printed.open.get(&id).is_some_and(|&count| count > 0))
    }

    /// How many connections the node has ever had with `other`.
    pub fn connections_made_with(&self, other: &Node) -> usize {
        let id = other.id();
        self.look(|printed| printed.connected.get(&id).copied().unwrap_or(0))
    }

    /// The value of a metric, if the node has that series.
    pub async fn metric(&self, series: &str) -> Option<u64> {
        let endpoint = self.look(|printed| printed.endpoint.clone());
        let prefix = format!("libp2p_noise_hfs_{series} ");
        let metrics = scrape(&endpoint).await;
        let value = metrics
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))?;
        Some(value.parse().unwrap())
    }

    /// Waits until a metric has the right value.
    pub async fn shows(&self, series: &str, is_right: impl Fn(u64) -> bool) {
        bounded(async {
            while !self.metric(series).await.is_some_and(&is_right) {
                sleep(Duration::from_millis(50)).await;
            }
        })
        .await;
    }

    pub async fn shows_digest(&self, digest: impl Display) {
        let series = format!("rules_info{{digest=\"{digest}\"}}");
        self.shows(&series, |value| value == 1).await;
    }
}

pub async fn until(is_done: impl Fn() -> bool) {
    bounded(async {
        while !is_done() {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub async fn every_pair_is_connected(nodes: &[Node]) {
    let is_connected_to_all = |node: &Node| {
        let mut others = nodes.iter().filter(|other| other.id() != node.id());
        others.all(|other| node.is_connected_to(other))
    };
    until(|| nodes.iter().all(is_connected_to_all)).await;
}
