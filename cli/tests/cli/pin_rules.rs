//! Which rules `pin` writes, and which it keeps.

use libp2p::{PeerId, identity::Keypair};
use libp2p_noise_hfs::{KnownPeers, Policy};

use crate::support::{
    assert_has, scripted,
    swarms::{Node, key, plain},
    tool::{Scratch, TOOL, pin, run, start},
};

#[tokio::test]
async fn creates_the_file_and_a_second_run_changes_nothing() {
    let nodes = [Node::keyed(1).serve().await, Node::hybrid().serve().await];
    let rules = [&key(1).fingerprint().to_string(), "hybrid"];
    let lines =
        [0, 1].map(|at| format!("{} {}  # {}\n", nodes[at].id, rules[at], nodes[at].address));
    let file = Scratch::new();
    let addresses = nodes.each_ref().map(|node| &*node.address);

    let dry_run = pin(&file, &[&addresses[..], &["--dry-run"]].concat())
        .await
        .expect(0);
    assert!(
        dry_run
            .stdout
            .starts_with(&format!("would add {}", lines.join("would add ")))
    );
    assert!(!std::fs::exists(file.path()).unwrap());

    let first = pin(&file, &addresses).await.expect(0);
    let summary = format!(
        "{}: 2 added, 0 tightened, 0 unchanged, 0 not pinned\n",
        file.path()
    );
    assert_eq!(
        first.stdout,
        format!("added {}{summary}", lines.join("added "))
    );
    assert_eq!(file.text(), lines.concat());

    let second = pin(&file, &addresses).await.expect(0);
    assert!(
        second
            .stdout
            .ends_with(": 0 added, 0 tightened, 2 unchanged, 0 not pinned\n")
    );
    assert_eq!(file.text(), lines.concat());
}

#[tokio::test]
async fn a_node_that_declines_hybrid_gets_no_line_and_others_stand_above_the_star() {
    let [stock, hybrid] = [Node::stock().serve().await, Node::hybrid().serve().await];
    let file = Scratch::with("* any\n");
    let ended = pin(&file, &[&stock.address, &hybrid.address]).await;
    assert_has(&ended.expect(1).stderr, &format!("{} any", stock.id));
    let line = format!("{} hybrid  # {}", hybrid.id, hybrid.address);
    assert_eq!(file.text(), format!("{line}\n* any\n"));
}

#[tokio::test]
async fn whatever_the_file_and_the_node_a_rule_only_tightens() {
    let nodes = [
        Node::stock().serve().await,
        Node::hybrid().serve().await,
        Node::keyed(1).serve().await,
    ];
    let [own, other] = [1, 2].map(|seed| key(seed).fingerprint().to_string());
    let both = format!("{other} or {own}");
    let lines_for = |peer: PeerId, rule: &str| {
        let words = rule.split(" or ").filter(|word| !word.is_empty());
        String::from_iter(words.map(|word| format!("{peer} {word}\n")))
    };
    // Each node's rule and that of `*`, and then the rule that each has afterwards.
    let cases: [(&str, &str, [&str; 3], usize); 9] = [
        ("", "any", ["any", "hybrid", &own], 1),
        ("", "hybrid", ["hybrid", "hybrid", &own], 1),
        ("", "deny", ["deny"; 3], 3),
        ("any", "deny", ["any", "hybrid", &own], 0),
        ("hybrid", "any", ["hybrid", "hybrid", &own], 1),
        (&own, "any", [&own; 3], 2),
        (&other, "any", [&other; 3], 3),
        (&both, "any", [&both; 3], 2),
        ("deny", "any", ["deny"; 3], 3),
    ];
    for (rule, default, after, refused) in cases {
        let lines = String::from_iter(nodes.iter().map(|node| lines_for(node.id, rule)));
        let file = Scratch::with(format!("{lines}* {default}\n"));
        let ended = pin(&file, &nodes.each_ref().map(|node| &*node.address)).await;
        let ended = ended.expect(i32::from(refused > 0));
        assert_eq!(ended.stderr.matches(": not pinned: ").count(), refused);

        let peers = KnownPeers::load(file.path()).unwrap();
        assert_eq!(
            nodes
                .each_ref()
                .map(|node| peers.rule(&node.id).to_string()),
            after
        );
        assert_eq!(peers.rule(&PeerId::random()).to_string(), default);
    }
}

#[tokio::test]
async fn a_node_that_has_changed_or_is_gone_keeps_its_lines_and_is_named() {
    let [changed, rolled_back] = [Node::keyed(2).serve().await, Node::stock().serve().await];
    let [hidden, new] = [Node::keyed(1).serve().await, Node::hybrid().serve().await];
    let ((_bound, closed), gone) = (scripted::closed(), PeerId::random());
    let [old_key, new_key] = [1, 2].map(|seed| key(seed).fingerprint());
    let before = String::from_iter(
        [changed.id, rolled_back.id, hidden.id, gone].map(|id| format!("{id} {old_key}\n")),
    );
    let cases = [
        (
            changed.with_id(),
            format!("changed from {old_key} to {new_key}"),
        ),
        (
            changed.with_id(),
            format!("this line to the file: {} {new_key}\n", changed.id),
        ),
        (rolled_back.with_id(), "rolled back".into()),
        (format!("{closed}/p2p/{gone}"), "cannot connect".into()),
        (
            format!("{}/p2p/{gone}", hidden.address),
            "wrong peer id".into(),
        ),
        (hidden.relayed(), "behind a relay".into()),
    ];
    for (address, cause) in cases {
        let file = Scratch::with(&before);
        pin(&file, &[&address]).await.expect(1);
        assert_eq!(file.text(), before);

        let ended = pin(&file, &[&address, &new.relayed(), &new.address])
            .await
            .expect(1);
        assert!(
            ended
                .stderr
                .starts_with(&format!("{address}: not pinned: "))
        );
        assert_has(&ended.stderr, &cause);
        // The four peers have one key, which gets a warning.
        let notes = ended
            .stderr
            .lines()
            .filter(|line| !line.starts_with("warning: "));
        assert_eq!(notes.count(), 1);
        assert_eq!(
            file.text(),
            format!("{before}{} hybrid  # {}\n", new.id, new.address)
        );
    }

    let accepted = Scratch::with(format!("{before}{} {new_key}\n", changed.id));
    pin(&accepted, &[&changed.address]).await.expect(0);
}

#[tokio::test]
async fn a_peer_whose_addresses_differ_gets_the_strictest_rule_unless_it_has_two_keys() {
    let me = Keypair::generate_ed25519();
    let serve = async |policy, seed| {
        let node = Node::over(plain(), &me, |c| {
            c.with_policy(policy).with_ml_dsa_key(key(seed))
        });
        node.serve().await.address
    };
    let classical = serve(Policy::ClassicalOnly, 1).await;
    let [first, second] = [
        serve(Policy::PreferHybrid, 1).await,
        serve(Policy::PreferHybrid, 2).await,
    ];

    let file = Scratch::new();
    let ended = pin(&file, &[&first, &second]).await.expect(1);
    assert_has(&ended.stderr, "has two keys");
    assert!(!std::fs::exists(file.path()).unwrap());

    let ended = pin(&file, &[&classical, &first]).await.expect(1);
    assert_has(&ended.stderr, &format!("{classical}: not pinned"));
    let id = me.public().to_peer_id();
    let key = key(1).fingerprint();
    assert_eq!(file.text(), format!("{id} {key}  # {first}\n"));
}

#[tokio::test]
async fn bad_input_has_status_2() {
    let node = Node::hybrid().serve().await;
    let file = Scratch::new();
    let address = &*node.address;
    let nowhere = format!("{}/known_peers", file.path());
    let cases: [(&[&str], &str); 6] = [
        (&["-", address], "give a path instead of `-`"),
        (&[address, address], "must come first"),
        (&[&nowhere, address], "folder does not exist"),
        (&["src", address], "not a regular file"),
        (
            &[file.path(), "--protocol=classical", address],
            "needs a hybrid attempt",
        ),
        (
            &[file.path(), "/ip4/127.0.0.1/udp/1/quic-v1"],
            "nothing was probed",
        ),
    ];
    for (args, cause) in cases {
        assert_has(
            &run(&[&["pin"], args].concat()).await.expect(2).stderr,
            cause,
        );
    }

    pin(&file, &["junk", address]).await.expect(2);
    assert_has(&file.text(), &node.id.to_string());
}

#[tokio::test]
#[cfg_attr(not(unix), ignore = "needs kill")]
async fn ctrl_c_leaves_the_file_alone() {
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let silent = scripted::listen(move |_, stream| {
        arrived.send(()).unwrap();
        scripted::until_closed(stream)
    });
    let file = Scratch::with("# empty\n");
    let node = Node::hybrid().serve().await;
    let options = ["--timeout=999", "--concurrency=1"];
    let running = start(
        TOOL,
        &[
            "pin",
            file.path(),
            options[0],
            options[1],
            &node.address,
            &silent.await,
        ],
    );
    crate::support::bounded(arrivals.recv()).await;
    running.interrupt().await;
    assert_has(&running.end().await.expect(130).stderr, "not changed");
    assert_eq!(file.text(), "# empty\n");
}
