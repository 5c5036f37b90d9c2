//! Fingerprints, the dry run of `probe`, and the manual's way to a pinned fleet.

use std::sync::mpsc;

use futures::StreamExt;
use libp2p::{Multiaddr, identity::Keypair, swarm::SwarmEvent};
use libp2p_noise_hfs::{Config, KnownPeers, MlDsaKey};

use crate::support::{
    ALIAS, assert_has, bounded,
    scripted::{self, answer, config, listen},
    swarms::{LOOPBACK, Node, key, plain},
    tool::{Scratch, TOOL, each, pin, probe, run, start},
};

#[tokio::test]
async fn a_row_shows_the_fingerprint_of_a_node_that_has_a_key() {
    let [keyed, bare] = [Node::keyed(1).serve().await, Node::hybrid().serve().await];
    let fingerprint = key(1).fingerprint().to_string();
    let nodes = probe(&[&keyed.address, &bare.address]).await.nodes(0);
    assert_eq!(each(&nodes, "fingerprint"), [&fingerprint, ""]);
    let table = run(&["probe", &keyed.address]).await.stdout;
    assert_has(&table, &format!("  {}  {fingerprint}\n", keyed.id));
}

#[tokio::test]
async fn a_node_whose_hybrid_handshake_fails_is_not_pinned() {
    let config = config();
    let fails_hybrid = listen(move |number, stream| {
        let prologue = vec![0; usize::from(number == 0)];
        answer(config.clone().with_prologue(prologue), stream)
    });
    let (file, address) = (Scratch::new(), fails_hybrid.await);
    let ended = pin(&file, &[&address]).await.expect(1);
    assert_has(&ended.stderr, &format!("{address}: not pinned"));
    assert!(!file.exists());
}

#[tokio::test]
async fn a_peer_id_that_answers_with_two_keys_gets_no_line() {
    let identity = Keypair::generate_ed25519();
    let keyed = |seed| {
        let config = Config::new(&identity).unwrap().with_hybrid_alias(ALIAS);
        config.with_ml_dsa_key(key(seed))
    };
    let serve = async |seeds: [u8; 2]| {
        let configs = seeds.map(keyed);
        listen(move |number, stream| answer(configs[number % 2].clone(), stream)).await
    };
    let first = serve([1, 1]).await;
    for second in [serve([2, 2]).await, serve([1, 2]).await] {
        let file = Scratch::new();
        let ended = pin(&file, &[&first, &second]).await.expect(1);
        assert_has(&ended.stderr, "has two keys");
        assert!(!file.exists());
    }

    let keyless = Node::over(plain(), &identity, |config| config)
        .serve()
        .await;
    let file = Scratch::new();
    pin(&file, &[&keyless.address, &first]).await.expect(1);
    let line = format!("{} {}  # {first}\n", keyless.id, key(1).fingerprint());
    assert_eq!(file.text(), line);
}

#[tokio::test]
async fn a_node_with_only_the_older_hybrid_id_is_not_pinned() {
    for ids in [&[ALIAS][..], &[ALIAS, "/noise"]] {
        let config = config().with_hybrid_alias(ALIAS);
        let address = listen(move |_, stream| scripted::answer_only(ids, config.clone(), stream));
        let address = address.await;
        probe(&[&address]).await.expect(0);

        let file = Scratch::new();
        let ended = pin(&file, &[&address]).await.expect(1);
        assert_has(&ended.stderr, &format!("only under the id {ALIAS}"));
        assert!(!file.exists());
        let hybrid = Scratch::with("* hybrid\n");
        probe(&["--known-peers", hybrid.path(), &address])
            .await
            .expect(1);

        pin(&file, &["--protocol", ALIAS, &address]).await.expect(0);
        assert_has(&file.text(), " hybrid  # ");
    }
}

#[tokio::test]
async fn require_fails_a_dry_run_whose_rules_demand_too_little() {
    let node = Node::keyed(1).serve().await;
    let fingerprint = key(1).fingerprint();
    let mistyped = libp2p::PeerId::random();
    // The file, and the exit status under `hybrid` and under `pinned`.
    let cases = [
        (String::new(), [1, 1]),
        (format!("{mistyped} {fingerprint}\n"), [1, 1]),
        (format!("{} any\n* hybrid\n", node.id), [1, 1]),
        (format!("{mistyped} {fingerprint}\n* hybrid\n"), [0, 1]),
        (format!("{} hybrid\n", node.id), [0, 1]),
        (format!("{} {fingerprint}\n", node.id), [0, 0]),
    ];
    for (text, statuses) in cases {
        let file = Scratch::with(text);
        let args = ["--known-peers", file.path(), &node.address];
        assert!(probe(&args).await.nodes(0)[0]["meets_requirement"].is_null());
        for (required, status) in ["--require=hybrid", "--require=pinned"]
            .into_iter()
            .zip(statuses)
        {
            let nodes = probe(&[&args[..], &[required]].concat())
                .await
                .nodes(status);
            assert_eq!(nodes[0]["meets_requirement"], status == 0);
            let table = run(&[&["probe", required], &args[..]].concat()).await;
            assert_eq!(table.stdout.contains("weaker than --require"), status == 1);
        }
    }
}

#[tokio::test]
async fn known_peers_tells_who_would_be_refused() {
    let keyed = Node::keyed(1).serve().await;
    let bare = Node::hybrid().serve().await;
    let stock = Node::stock().serve().await;
    let [right, wrong] = [1, 2].map(|seed| key(seed).fingerprint().to_string());
    let cases = [
        (&keyed, &right[..], None),
        (&keyed, &wrong, Some("another key")),
        (&bare, &right, Some("no ML-DSA key")),
        (&bare, "hybrid", None),
        (&stock, "hybrid", Some("rule `hybrid`")),
        (&stock, "any", None),
        (&keyed, "deny", Some("rule `deny`")),
    ];
    for (node, rule, refusal) in cases {
        let file = Scratch::with(format!("{} {rule}\n* hybrid\n", node.id));
        let args = ["--known-peers", file.path(), &node.address];
        let status = i32::from(refusal.is_some());

        let nodes = probe(&args).await.nodes(status);
        assert_eq!(nodes[0]["rule"], rule);
        assert_eq!(nodes[0]["refused"].is_string(), refusal.is_some());

        let table = run(&[&["probe"], &args[..]].concat()).await.expect(status);
        assert_has(&table.stdout, refusal.unwrap_or("accepted by its rule"));
        assert_has(&table.stdout, &format!("{status} refused"));
    }

    let ((_bound, closed), file) = (scripted::closed(), Scratch::with("* any"));
    let ended = probe(&["--known-peers", file.path(), &closed]).await;
    assert_has(&ended.expect(1).stderr, "1 not checked");
}

#[tokio::test]
async fn a_peer_whose_only_address_is_skipped_fails_a_dry_run_and_a_run_for_pins() {
    let [direct, hidden] = [Node::keyed(1).serve().await, Node::keyed(2).serve().await];
    let file = Scratch::with(format!("{} {}\n", hidden.id, key(3).fingerprint()));
    for (skipped, status) in [(hidden.relayed(), 1), (direct.relayed(), 0)] {
        let ended = probe(&["--known-peers", file.path(), &skipped, &direct.address]).await;
        let summary = format!("1 accepted, 0 refused, {status} not checked");
        assert_has(&ended.expect(status).stderr, &summary);

        let ended = pin(&Scratch::new(), &[&skipped, &direct.address]).await;
        assert_has(&ended.expect(status).stdout, "1 added");
        probe(&[&skipped, &direct.address]).await.expect(0);
    }
}

#[tokio::test]
async fn the_dry_run_tells_who_has_no_rule() {
    let [a, b] = [Node::hybrid().serve().await, Node::hybrid().serve().await];
    let joined = format!("{} hybrid  # note{} hybrid\n", a.id, b.id);
    let args = ["probe", "--known-peers", "-", &a.address, &b.address];
    let ended = start(TOOL, &args).feed(&joined).await.end().await.expect(0);
    assert_has(&ended.stdout, "  accepted by its rule `hybrid`\n");
    assert_has(&ended.stdout, "  accepted: it has no rule\n");
    assert_has(&ended.stdout, "\n1 with no rule of their own\n");
    assert_has(&ended.stderr, "warning: standard input: line 1: ");

    let file = Scratch::with(joined + "* deny\n");
    let args = ["--known-peers", file.path(), &a.address, &b.address];
    let nodes = probe(&args).await.nodes(1);
    assert_eq!(
        [0, 1].map(|at| nodes[at]["has_own_rule"].as_bool()),
        [Some(true), Some(false)]
    );
    let table = run(&[&["probe"], &args[..]].concat()).await.stdout;
    assert_has(&table, "(from `*`: it has no rule of its own)");
}

#[tokio::test]
async fn a_closed_fleet_answers_a_probe_that_is_a_member() {
    for me in [Keypair::generate_ed25519(), Keypair::generate_secp256k1()] {
        let id = me.public().to_peer_id();
        let identity = Scratch::with(me.to_protobuf_encoding().unwrap());
        let key_file = Scratch::with(key(9).to_pkcs8_pem());
        let rules = format!("{id} {}\n* deny", key(9).fingerprint())
            .parse()
            .unwrap();
        let node = Node::new(|config| config.with_known_peers(rules).assume_noise_only())
            .serve()
            .await;
        let args = [
            &node.address,
            "--identity",
            identity.path(),
            "--key",
            key_file.path(),
        ];

        for stranger in [&args[..1], &args[..3]] {
            assert_has(
                &probe(stranger).await.expect(1).stdout,
                "--identity and --key",
            );
        }
        assert_has(
            &probe(&args).await.expect(0).stderr,
            &format!("probing as {id}\n"),
        );
        let file = Scratch::new();
        pin(&file, &args).await.expect(0);
        assert_has(&file.text(), &format!("{} hybrid", node.id));
    }
}

#[tokio::test]
async fn a_new_user_gets_from_keygen_to_two_nodes_that_authenticate_each_other() {
    let key_files = [Scratch::new(), Scratch::new()];
    let identities = [Keypair::generate_ed25519(), Keypair::generate_ed25519()];
    let ids = identities.each_ref().map(|me| me.public().to_peer_id());
    let (seen, pinned) = mpsc::channel();
    let start_node = |index: usize, key_file: &Scratch, known_peers: KnownPeers| {
        let seen = seen.clone();
        Node::over(plain(), &identities[index], |config| {
            config
                .with_ml_dsa_key(MlDsaKey::load(key_file.path()).unwrap())
                .with_known_peers(known_peers)
                .assume_noise_only()
                .with_observer(move |event| {
                    if let Some(security) = event.security().filter(|s| s.is_pinned()) {
                        let key = format!("{}\n", security.fingerprint().unwrap());
                        seen.send((event.peer().unwrap(), key)).unwrap();
                    }
                })
        })
    };

    let mut expected = Vec::new();
    let mut fleet = Vec::new();
    for (index, file) in key_files.iter().enumerate() {
        let fingerprint = run(&["keygen", file.path()]).await.expect(0).stdout;
        expected.push((ids[index], fingerprint));
        let node = start_node(index, file, KnownPeers::new());
        fleet.push(node.serve().await.address);
    }
    let list = Scratch::with(fleet.join("\n"));
    let file = Scratch::new();
    pin(&file, &["--file", list.path()]).await.expect(0);
    run(&["add-default", file.path(), "any"]).await.expect(0);
    let checked = run(&["check", file.path()]).await.expect(0);
    assert_has(&checked.stdout, "3 rules");
    let dry_run = probe(&["--known-peers", file.path(), &fleet[0], &fleet[1]]).await;
    assert_has(&dry_run.expect(0).stderr, "2 accepted");

    let rules = || KnownPeers::load(file.path()).unwrap();
    let mut dialer = start_node(0, &key_files[0], rules());
    assert!(connects(&mut dialer, start_node(1, &key_files[1], rules())).await);
    let mut authenticated: Vec<_> = pinned.try_iter().collect();
    authenticated.sort();
    expected.sort();
    assert_eq!(authenticated, expected);

    let with_the_wrong_key = start_node(1, &key_files[0], rules());
    assert!(!connects(&mut dialer, with_the_wrong_key).await);
}

async fn connects(dialer: &mut Node, mut listener: Node) -> bool {
    let address: Multiaddr = listener.listen(LOOPBACK).await.parse().unwrap();
    tokio::spawn(listener.swarm.for_each(|_| async {}));
    dialer.swarm.dial(address).unwrap();
    loop {
        match bounded(dialer.swarm.select_next_some()).await {
            SwarmEvent::ConnectionEstablished { .. } => return true,
            SwarmEvent::OutgoingConnectionError { .. } => return false,
            _ => {}
        }
    }
}
