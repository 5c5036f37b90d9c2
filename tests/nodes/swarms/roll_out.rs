//! Five `node` processes go from no rules to enforced pins one at a time, and then revoke one.

use std::{
    fs::{self, File},
    io::Write,
};

use libp2p_noise_hfs::{KnownPeers, MlDsaKey};

use crate::support::{
    fleet::{Node, every_pair_is_connected, until},
    process::signal,
};

fn append_rules(node: &Node, text: &str) {
    let path = node.folder.join("rules");
    let mut file = File::options().append(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

#[tokio::test]
async fn five_nodes_take_up_pins_one_at_a_time_and_revoke_one_that_reads_nothing() {
    let root = tempfile::tempdir().unwrap();
    let mut nodes = Vec::new();
    let mut pins = String::new();
    for index in 0..5 {
        let folder = root.path().join(index.to_string());
        let key = MlDsaKey::generate().unwrap();
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("key"), key.to_pkcs8_pem()).unwrap();
        fs::write(folder.join("rules"), "* any\n").unwrap();
        let node = Node::start(&folder, "report", &nodes).await;
        pins += &format!("{} {}\n", node.id(), key.fingerprint());
        nodes.push(node);
    }
    every_pair_is_connected(&nodes).await;

    let digest = format!("* any\n{pins}")
        .parse::<KnownPeers>()
        .unwrap()
        .digest();
    for node in &nodes {
        append_rules(node, &pins);
        node.shows_digest(digest).await;
        every_pair_is_connected(&nodes).await;
    }

    for _ in 0..5 {
        let mut old = nodes.remove(0);
        old.process.kill().await.unwrap();
        nodes.push(Node::start(&old.folder, "always", &nodes).await);
        every_pair_is_connected(&nodes).await;
    }
    for node in &nodes {
        let pinned = r#"connections{protocol="hybrid",pinned="true"}"#;
        node.shows(pinned, |count| count >= 4).await;
    }

    let thief = nodes.pop().unwrap();
    signal(&thief.process, "STOP").await;
    let revoked_at = std::time::Instant::now();
    for node in &nodes {
        append_rules(node, &format!("{} deny\n", thief.id()));
    }
    until(|| !nodes.iter().any(|node| node.is_connected_to(&thief))).await;
    println!("gone after {:?}", revoked_at.elapsed());
    every_pair_is_connected(&nodes).await;
}
