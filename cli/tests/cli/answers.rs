//! What each kind of node is reported as.

use std::{
    sync::{Mutex, mpsc},
    time::{Duration, Instant},
};

use futures::AsyncWriteExt as _;
use libp2p::{PeerId, connection_limits::ConnectionLimits, core::UpgradeInfo};
use libp2p_noise_hfs::{Outcome, Policy};
use multistream_select::listener_select_proto;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::support::{
    ALIAS, FAILED, NO, YES, assert_has,
    scripted::{self, answer, config, handshake, listen, until_closed},
    swarms::{Node, key},
    tool::{Scratch, column, pin, probe, run},
};

const HEADER: &[u8] = b"\x13/multistream/1.0.0\n";

#[tokio::test]
async fn tells_what_each_node_completes() {
    let strict = Node::new(|c| {
        c.with_policy(Policy::RequireHybrid)
            .with_hybrid_alias(ALIAS)
    });
    let served = [
        Node::hybrid().serve().await,
        strict.serve().await,
        Node::stock().serve().await,
    ];
    let expected = [[YES, NO, YES], [YES, YES, NO], [NO, NO, YES]];
    let addresses = served.each_ref().map(|node| node.address.as_str());

    let nodes = probe(&addresses).await.nodes(1);
    assert_eq!(nodes.len(), 3);
    for ((node, served), statuses) in nodes.iter().zip(&served).zip(expected) {
        assert_eq!(node["address"], served.address);
        assert_eq!(node["peer_id"], served.id.to_string());
        assert_eq!(node["hybrid"], statuses[0] == YES);
        assert_eq!(column(node, "status"), statuses);
        let ids = ["/noise-mlkem768-hfs/0.2.0", ALIAS, "/noise"];
        assert_eq!(column(node, "protocol"), ids);
        assert!(node["attempts"][0]["milliseconds"].as_f64().unwrap() > 0.0);
    }

    let table = run(&["probe", addresses[0], addresses[1]]).await.expect(0);
    let head = format!("{}  {}\n", addresses[0], served[0].id);
    let row = "  /noise-mlkem768-hfs/0.2.0  completed  ";
    assert_has(&table.stdout, &format!("{head}{row}"));
    assert!(table.stdout.ends_with("ms\n2 of 2 nodes speak hybrid\n"));
    assert_eq!(table.stderr, "", "a pipe gets no progress bar");
}

#[tokio::test]
async fn checks_the_peer_id_of_an_address() {
    let node = Node::hybrid().serve().await;
    let wrong = format!("{}/p2p/{}", node.address, PeerId::random());
    let right = format!("{}/p2p/{}", node.address, node.id);
    let nodes = probe(&[&wrong, &right]).await.nodes(1);
    assert_eq!(nodes[0]["peer_id"], node.id.to_string());
    assert_eq!(column(&nodes[0], "status"), [FAILED, NO, FAILED]);
    assert_has(column(&nodes[0], "error")[0], "wrong peer id");
    assert_eq!(column(&nodes[1], "status"), [YES, NO, YES]);
}

#[tokio::test]
async fn reports_a_silent_node_and_a_closed_port() {
    let silent = scripted::silent().await;
    let nodes = probe(&["--timeout", "0.5", &silent]).await.nodes(1);
    assert_eq!(column(&nodes[0], "error"), ["no answer within 500ms"; 3]);

    let (_bound, closed) = scripted::closed();
    let nodes = probe(&[&closed]).await.nodes(1);
    assert!(column(&nodes[0], "error")[0].starts_with("cannot connect"));
}

#[tokio::test]
async fn a_hang_up_on_the_proposal_is_no_decline() {
    for sent in [&[], &HEADER[..7], HEADER] {
        let address = listen(move |_, mut stream| async move {
            let _ = stream.read(&mut [0; 100]).await;
            let _ = stream.write_all(sent).await;
        });
        let nodes = probe(&[&address.await]).await.nodes(1);
        assert_eq!(column(&nodes[0], "status"), [FAILED; 3]);
        assert_eq!(
            column(&nodes[0], "error")[0].contains("--psk"),
            sent != HEADER
        );
        let cause = "closed the connection without answering the proposal";
        assert_has(column(&nodes[0], "error")[0], cause);
    }
}

#[tokio::test]
async fn only_an_encrypted_reply_completes_an_attempt() {
    let config = config();
    let hangs_up = listen(move |_, stream| handshake_then_close(config.clone(), stream)).await;
    let nodes = probe(&[&hangs_up]).await.nodes(1);
    assert_eq!(column(&nodes[0], "status"), [FAILED, NO, FAILED]);
    assert_has(column(&nodes[0], "error")[0], "after the last handshake");
    assert_eq!(nodes[0]["hybrid"], false);

    let config = scripted::config();
    let forges = listen(move |_, stream| {
        let config = config.clone();
        async move {
            let stream = stream.into_std().unwrap();
            let mut raw = stream.try_clone().unwrap();
            handshake(config, stream.try_into().unwrap()).await;
            std::io::Write::write_all(&mut raw, b"\x00\x14twenty bytes of junk").ok();
            until_closed(raw.try_into().unwrap()).await;
        }
    });
    let nodes = probe(&[&forges.await]).await.nodes(1);
    assert_eq!(column(&nodes[0], "status"), [FAILED, NO, FAILED]);
    assert_has(column(&nodes[0], "error")[0], "no valid reply");
}

async fn handshake_then_close(config: libp2p_noise_hfs::Config, stream: tokio::net::TcpStream) {
    if let Some(mut secured) = handshake(config, stream).await {
        let _ = secured.close().await;
    }
}

#[tokio::test]
async fn a_stalled_hybrid_handshake_leaves_time_for_classical() {
    let config = config();
    let address = listen(move |number, mut stream| {
        let config = config.clone();
        async move {
            if number > 0 {
                answer(config, stream).await;
                return;
            }
            let _ = listener_select_proto((&mut stream).compat(), config.protocol_info()).await;
            until_closed(stream).await;
        }
    });
    let nodes = probe(&["--timeout", "6", &address.await]).await.nodes(1);
    assert_eq!(column(&nodes[0], "status"), [FAILED, NO, YES]);
    assert_has(column(&nodes[0], "error")[0], "stalled");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_of_one_pending_connection_changes_nothing() {
    let mut node = Node::new(|config| config.with_hybrid_alias(ALIAS));
    let limits = ConnectionLimits::default().with_max_pending_incoming(Some(1));
    *node.swarm.behaviour_mut().limits_mut() = limits;
    let address = node.serve().await.address;
    for _ in 0..10 {
        let nodes = probe(&["--tls", &address]).await.nodes(0);
        assert_eq!(column(&nodes[0], "status"), [YES, YES, YES, NO]);
    }
}

#[tokio::test]
async fn a_connection_that_is_turned_away_is_tried_again() {
    let config = config();
    let address = listen(move |number, stream| {
        let answering = (number % 2 == 1).then(|| answer(config.clone(), stream));
        futures::future::OptionFuture::from(answering)
    });
    let nodes = probe(&[&address.await]).await.nodes(0);
    assert_eq!(column(&nodes[0], "status"), [YES, NO, YES]);
}

#[tokio::test]
async fn a_node_that_takes_five_connections_a_second_is_waited_for() {
    let identity = libp2p::identity::Keypair::generate_ed25519();
    let config = libp2p_noise_hfs::Config::new(&identity).unwrap();
    let window = std::sync::Arc::new(Mutex::new((Instant::now(), 0)));
    let mut addresses = Vec::new();
    for _ in 0..4 {
        let config = config.clone();
        let window = window.clone();
        let address = listen(move |_, stream| {
            let (start, count) = &mut *window.lock().unwrap();
            if start.elapsed() > Duration::from_secs(1) {
                (*start, *count) = (Instant::now(), 0);
            }
            *count += 1;
            futures::future::OptionFuture::from(
                (*count <= 5).then(|| answer(config.clone(), stream)),
            )
        });
        addresses.push(format!(
            "{}/p2p/{}",
            address.await,
            identity.public().to_peer_id()
        ));
    }
    for node in probe(&["--timeout=60", &addresses.join(",")])
        .await
        .nodes(0)
    {
        assert_eq!(column(&node, "status"), [YES, NO, YES]);
    }
}

#[tokio::test]
async fn a_node_that_has_answered_gets_every_retry_and_no_hint_at_a_private_network() {
    let taking = async |is_taken: fn(usize) -> bool, timeout| {
        let config = config();
        let address = listen(move |number, stream| {
            futures::future::OptionFuture::from(
                is_taken(number).then(|| answer(config.clone(), stream)),
            )
        });
        probe(&["--timeout", timeout, &address.await])
            .await
            .nodes(0)
            .remove(0)
    };
    let (late, never_again) = tokio::join!(
        taking(|n| !(1..=7).contains(&n), "60"),
        taking(|n| n == 0, "8")
    );
    assert_eq!(column(&late, "status"), [YES, NO, YES]);
    assert_eq!(column(&never_again, "status"), [YES, FAILED, FAILED]);
    assert_eq!(
        column(&never_again, "error")[1],
        "the node closed the connection without answering the proposal"
    );
}

#[tokio::test]
async fn a_healthy_node_sees_only_handshakes_that_are_established() {
    let cases = [
        (Policy::PreferHybrid, [YES, NO, YES, NO], 0),
        (Policy::RequireHybrid, [YES, NO, NO, NO], 0),
        (Policy::ClassicalOnly, [NO, NO, YES, NO], 1),
    ];
    for (policy, statuses, status) in cases {
        let (seen, outcomes) = mpsc::channel();
        let node = Node::on_transport(|config| {
            config.with_policy(policy).with_observer(move |event| {
                seen.send(matches!(event.outcome(), Outcome::Established))
                    .unwrap()
            })
        });
        let nodes = probe(&["--tls", &node.serve().await.address])
            .await
            .nodes(status);
        assert_eq!(column(&nodes[0], "status"), statuses);
        assert_eq!(outcomes.try_iter().collect::<Vec<_>>(), [true; 4]);
    }
}

#[tokio::test]
async fn two_nodes_behind_one_address_fail_the_run() {
    let one_identity = config().with_hybrid_alias(ALIAS);
    let keyed = |seed| one_identity.clone().with_ml_dsa_key(key(seed));
    let cases = [
        ([config(), config()], "2 peer ids behind one address"),
        ([keyed(1), keyed(2)], "2 ML-DSA keys behind one address"),
    ];
    for (configs, conflict) in cases {
        // Of each run's three connections, the first reaches one node and the rest the other.
        let pick = move |number: usize| configs[(number % 3).min(1)].clone();
        let balancer = move |number, stream| answer(pick(number), stream);
        let address = listen(balancer).await;
        let nodes = probe(&[&address]).await.nodes(1);
        assert_has(nodes[0]["conflict"].as_str().unwrap(), conflict);
        assert_has(&run(&["probe", &address]).await.expect(1).stdout, conflict);
        let file = Scratch::new();
        pin(&file, &[&address]).await.expect(1);
        assert!(!file.exists());
    }
}

#[tokio::test]
async fn protocol_limits_the_attempts() {
    let address = Node::stock().serve().await.address;
    let cases = [
        ("hybrid", &["/noise-mlkem768-hfs/0.2.0", ALIAS][..], 1),
        ("/noise", &["/noise"], 0),
        ("tls,Classical", &["/noise", "/tls/1.0.0"], 0),
        ("tls", &["/tls/1.0.0"], 1),
    ];
    for (names, ids, status) in cases {
        let ended = probe(&["--protocol", names, &address]).await;
        assert_eq!(ended.stderr.contains("speak hybrid"), names == "hybrid");
        assert_eq!(column(&ended.nodes(status)[0], "protocol"), ids);
    }
}
