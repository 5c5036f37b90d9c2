//! Three governors look after a fleet of `node` processes through one signed list.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use tempfile::TempDir;
use tokio::{process::Command, time::sleep};

use crate::support::{
    fleet::{Node, command_in, every_pair_is_connected, until},
    process::{Ended, PROGRAMS, spawn},
};

const REFUSED: &str = r#"refusals_total{action="refused"}"#;
const CLOSED: &str = r#"refusals_total{action="closed"}"#;

/// One folder has the governors' keys, their `list`, its `published` copy, and a folder for each
/// member.
struct Consortium {
    root: TempDir,
    governors: Vec<String>,
    members: Vec<PathBuf>,
}

impl Consortium {
    async fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut governors = Vec::new();
        for key in ["g1", "g2", "g3"] {
            governors.push(output_of(root.path(), &format!("keygen {key}")).await);
        }
        fs::write(root.path().join("list"), "* deny\n").unwrap();
        Self {
            root,
            governors,
            members: Vec::new(),
        }
    }

    fn edit_list(&self, edit: impl FnOnce(String) -> String) {
        let list = self.root.path().join("list");
        fs::write(&list, edit(fs::read_to_string(&list).unwrap())).unwrap();
    }

    /// Makes a member's identity and key, and adds its rule to the list. Returns its folder.
    async fn add_member(&mut self) -> PathBuf {
        let folder = self.root.path().join(self.members.len().to_string());
        fs::create_dir(&folder).unwrap();
        let id = output_of(&folder, "identity new id").await;
        let key = output_of(&folder, "keygen key").await;
        self.edit_list(|list| format!("{list}{id} {key}\n"));
        self.members.push(folder.clone());
        folder
    }

    /// Signs and publishes the list, and waits until it is in force on `nodes`. Returns its digest.
    async fn publish(&self, governors: [&str; 2], nodes: &[Node]) -> String {
        let digest = self.sign(governors).await;
        for fetched in self.run_the_timers().await {
            assert_eq!(fetched.status, 0, "{fetched:?}");
        }
        for node in nodes {
            node.shows_digest(&digest).await;
        }
        digest
    }

    /// Signs the list, and copies it to `published`. Returns its digest.
    async fn sign(&self, governors: [&str; 2]) -> String {
        let root = self.root.path();
        let mut command = "sign list --network test".to_owned();
        if root.join("published").exists() {
            command += " --previous published";
        }
        let mut shown = String::new();
        for key in governors {
            shown = output_of(root, &format!("{command} --key {key}")).await;
        }
        fs::copy(root.join("list"), root.join("published")).unwrap();
        let digest = shown.lines().find_map(|line| line.strip_prefix("digest: "));
        digest.unwrap().into()
    }

    async fn run_the_timers(&self) -> Vec<Ended> {
        let mut results = Vec::new();
        for folder in &self.members {
            results.push(self.run_the_timer(folder).await);
        }
        results
    }

    /// What a member's timer does.
    async fn run_the_timer(&self, folder: &Path) -> Ended {
        let signers = self.governors.join(" ");
        let accept =
            format!("accept rules ../published --network test --threshold 2 --signer {signers}");
        run_tool(folder, &accept).await
    }
}

async fn run_tool(folder: &Path, arguments: &str) -> Ended {
    let mut tool = Command::new(&PROGRAMS["noise-hfs"]);
    spawn(tool.current_dir(folder).args(arguments.split(' ')))
        .end()
        .await
}

async fn output_of(folder: &Path, arguments: &str) -> String {
    let ended = run_tool(folder, arguments).await;
    assert_eq!(ended.status, 0, "{ended:?}");
    ended.stdout.trim_end().into()
}

async fn assert_nothing_was_refused_or_closed(nodes: &[Node]) {
    for node in nodes {
        assert_eq!(node.metric(REFUSED).await, Some(0));
        assert_eq!(node.metric(CLOSED).await, Some(0));
    }
}

fn connections_made_among(nodes: &[Node]) -> usize {
    let pairs = nodes.iter().flat_map(|a| nodes.iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| a.connections_made_with(b)).sum()
}

#[tokio::test]
async fn two_of_three_governors_admit_rotate_and_revoke_and_a_replay_changes_nothing() {
    let mut consortium = Consortium::new().await;
    let root = consortium.root.path().to_owned();
    for _ in 0..5 {
        consortium.add_member().await;
    }
    let mut nodes = Vec::new();
    consortium.publish(["g1", "g2"], &nodes).await;
    for folder in &consortium.members {
        nodes.push(Node::start(folder, "always", &nodes).await);
    }
    every_pair_is_connected(&nodes).await;

    // Admit a sixth.
    let folder = consortium.add_member().await;
    consortium.publish(["g2", "g3"], &nodes).await;
    nodes.push(Node::start(&folder, "always", &nodes).await);
    every_pair_is_connected(&nodes).await;

    // Rotate the first member's key. Only that member restarts, to take its new key up.
    let folder = nodes[0].folder.clone();
    let old_key = output_of(&folder, "fingerprint key").await;
    let new_key = output_of(&folder, "keygen new_key").await;
    consortium.edit_list(|list| format!("{list}{} {new_key}\n", nodes[0].id()));
    consortium.publish(["g1", "g3"], &nodes).await;
    assert_nothing_was_refused_or_closed(&nodes).await;
    nodes.remove(0).process.kill().await.unwrap();
    fs::rename(folder.join("new_key"), folder.join("key")).unwrap();
    nodes.push(Node::start(&folder, "always", &nodes).await);
    consortium.edit_list(|list| {
        let kept = list
            .split_inclusive('\n')
            .filter(|line| !line.contains(&old_key));
        kept.collect()
    });
    consortium.publish(["g1", "g3"], &nodes).await;
    every_pair_is_connected(&nodes).await;
    assert_nothing_was_refused_or_closed(&nodes).await;

    // Revoke a member, which keeps running.
    let before_revocation = fs::read(root.join("published")).unwrap();
    let revoked = nodes.remove(0);
    let connections_made = connections_made_among(&nodes);
    output_of(&root, &format!("revoke list {}", revoked.id())).await;
    let digest = consortium.publish(["g1", "g2"], &nodes).await;
    until(|| !nodes.iter().any(|node| node.is_connected_to(&revoked))).await;

    // Replay the list that still had it.
    fs::write(root.join("published"), before_revocation).unwrap();
    for fetched in consortium.run_the_timers().await {
        assert_eq!(fetched.status, 1);
        assert!(fetched.stderr.contains("older than the one in force"));
    }
    for node in &nodes {
        let checked = output_of(&node.folder, "check rules").await;
        assert!(checked.contains(&digest));
        node.shows_digest(&digest).await;
        assert!(!node.is_connected_to(&revoked));
    }
    every_pair_is_connected(&nodes).await;
    assert_eq!(connections_made_among(&nodes), connections_made);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
async fn a_revocation_lands_past_a_typo_a_full_disk_and_a_busy_job_and_an_empty_list_stops_a_start()
{
    let mut consortium = Consortium::new().await;
    for _ in 0..6 {
        let folder = consortium.add_member().await;
        fs::write(folder.join("bans"), "* any\n").unwrap();
    }
    consortium.publish(["g1", "g2"], &[]).await;
    std::os::unix::fs::symlink("/dev/full", consortium.members[1].join("log")).unwrap();
    let mut nodes = Vec::new();
    for folder in &consortium.members {
        nodes.push(Node::start(folder, "always", &nodes).await);
    }
    every_pair_is_connected(&nodes).await;
    let revoked = nodes.pop().unwrap();

    let typo = format!("{} dney\n* any\n", nodes[1].id());
    fs::write(nodes[0].folder.join("bans"), typo).unwrap();
    nodes[0].shows("stale_files", |count| count == 1).await;
    let busy = nodes[2].folder.clone();
    let job = async {
        loop {
            sleep(Duration::from_secs(1)).await;
            // The tool's own lock, so that the job cannot put the old list back.
            let lock = fs::File::open(&busy).unwrap();
            lock.lock().unwrap();
            fs::copy(busy.join("rules"), busy.join("copy")).unwrap();
            fs::rename(busy.join("copy"), busy.join("rules")).unwrap();
        }
    };

    let root = consortium.root.path();
    output_of(root, &format!("revoke list {}", revoked.id())).await;
    let revocation = async {
        // The operator with the typo does not wait for the governors.
        output_of(&nodes[0].folder, &format!("revoke bans {}", revoked.id())).await;
        until_gone(&nodes[0], &revoked).await;
        consortium.sign(["g1", "g2"]).await;
        for node in &nodes[1..] {
            assert!(node.is_connected_to(&revoked));
            assert_eq!(consortium.run_the_timer(&node.folder).await.status, 0);
            until_gone(node, &revoked).await;
        }
    };
    tokio::select! {
        () = revocation => {}
        () = job => {}
    }
    every_pair_is_connected(&nodes).await;
    let log = || fs::read_to_string(nodes[3].folder.join("log")).unwrap();
    let named = format!("peer denied peer={} former_rule=ml-dsa-65:", revoked.id());
    until(|| log().contains(&named)).await;
    assert!(!log().contains("closed=0"));

    let mut emptied = nodes.pop().unwrap();
    fs::write(emptied.folder.join("rules"), "").unwrap();
    emptied.process.kill().await.unwrap();
    let ended = spawn(&mut command_in(&emptied.folder)).end().await;
    let says_why = ended
        .stderr
        .contains("rules: it has 0 rules and no `*` line");
    assert!(ended.status == 1 && says_why, "{ended:?}");
}

async fn until_gone(node: &Node, revoked: &Node) {
    let written = Instant::now();
    until(|| !node.is_connected_to(revoked)).await;
    println!("gone after {:?}", written.elapsed());
}
