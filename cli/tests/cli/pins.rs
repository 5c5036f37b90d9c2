//! Fingerprints, `--pin` and `--known-peers`.

use std::{fs, sync::mpsc};

use futures::StreamExt;
use libp2p::{Multiaddr, identity::Keypair, swarm::SwarmEvent};
use libp2p_noise_hfs::{KnownPeers, MlDsaKey, Policy};

use crate::support::{
    assert_has, bounded,
    scripted::{self, answer, config, listen},
    swarms::{LOOPBACK, Node, key, plain},
    tool::{Scratch, each, probe, run},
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
async fn pin_prints_the_strictest_rule_that_each_node_meets() {
    let served = [
        (
            Node::keyed(1).serve().await,
            key(1).fingerprint().to_string(),
        ),
        (Node::hybrid().serve().await, "hybrid".into()),
        (Node::stock().serve().await, "any".into()),
    ];
    let (_bound, closed) = scripted::closed();
    let config = config();
    let fails_hybrid = listen(move |number, stream| {
        let prologue = vec![0; usize::from(number == 0)];
        answer(config.clone().with_prologue(prologue), stream)
    });
    let fails_hybrid = fails_hybrid.await;
    let mut args = vec!["probe", "--pin", &closed, &fails_hybrid];
    args.extend(served.iter().map(|(node, _)| node.address.as_str()));

    let ended = run(&args).await.expect(1);
    let mut lines = Vec::from_iter(ended.stdout.lines());
    let mut expected = served
        .each_ref()
        .map(|(node, rule)| format!("{} {rule}  # {}", node.id, node.address));
    lines.sort();
    expected.sort();
    assert_eq!(lines, expected);
    assert_has(&ended.stderr, &format!("{closed}: not pinned: cannot"));
    assert_has(&ended.stderr, &format!("{fails_hybrid}: not pinned"));
}

#[tokio::test]
async fn pin_gives_a_valid_file_for_a_peer_whose_addresses_differ() {
    let me = Keypair::generate_ed25519();
    let serve = async |policy| {
        let node = Node::over(plain(), &me, |config| config.with_policy(policy));
        node.serve().await.address
    };
    let classical = serve(Policy::ClassicalOnly).await;
    let first = serve(Policy::PreferHybrid).await;
    let second = serve(Policy::RequireHybrid).await;
    let ended = run(&["probe", "--pin", &classical, &first, &second]).await;
    assert_eq!(ended.stdout.lines().count(), 1, "{ended:?}");
    assert_has(&ended.stdout, " hybrid  #");
    assert_has(&ended.stderr, "hybrid at another address");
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
async fn a_new_user_gets_from_keygen_to_two_nodes_that_authenticate_each_other() {
    let key_files = [Scratch::new(), Scratch::new()];
    let identities = [Keypair::generate_ed25519(), Keypair::generate_ed25519()];
    let ids = identities.each_ref().map(|me| me.public().to_peer_id());
    let (seen, pinned) = mpsc::channel();
    let start_node = |index: usize, key_file: &Scratch, known_peers: KnownPeers| {
        let pem = fs::read_to_string(key_file.path()).unwrap();
        let seen = seen.clone();
        Node::over(plain(), &identities[index], |config| {
            config
                .with_ml_dsa_key(MlDsaKey::from_pkcs8_pem(&pem).unwrap())
                .with_known_peers(known_peers)
                .with_observer(move |event| {
                    if let Some(security) = event.security().filter(|s| s.is_pinned()) {
                        let key = format!("{}\n", security.fingerprint().unwrap());
                        seen.send((event.peer().unwrap(), key)).unwrap();
                    }
                })
        })
    };

    let (mut expected, mut fleet) = (Vec::new(), Vec::new());
    for (index, file) in key_files.iter().enumerate() {
        let fingerprint = run(&["keygen", file.path()]).await.expect(0).stdout;
        expected.push((ids[index], fingerprint));
        let node = start_node(index, file, KnownPeers::new());
        fleet.push(node.serve().await.address);
    }
    let pins = run(&["probe", "--pin", &fleet[0], &fleet[1]]).await;
    let file = Scratch::with(pins.expect(0).stdout);
    let checked = run(&["check", file.path()]).await.expect(0);
    assert_has(&checked.stdout, "2 rules");
    let dry_run = probe(&["--known-peers", file.path(), &fleet[0], &fleet[1]]).await;
    assert_has(&dry_run.expect(0).stderr, "2 accepted");

    let rules = || KnownPeers::load(file.path()).unwrap();
    let mut dialer = start_node(0, &key_files[0], rules());
    assert!(connects(&mut dialer, start_node(1, &key_files[1], rules())).await);
    let mut authenticated = Vec::from_iter(pinned.try_iter());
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
