//! Checks which handshake runs with each kind of peer.

use std::process::Command;

use crate::{
    CLASSICAL, HYBRID, REFUSED, assert_ran, assert_talk,
    mocks::downgrading_proxy,
    process::{
        Node,
        Program::{Configured, Example, Patched, Stock},
        TRANSPORTS, Transport, built,
    },
};

#[test]
fn two_patched_nodes_talk_hybrid() {
    for transport in TRANSPORTS {
        let mut listener = Node::start(Patched, "");
        let mut dialer = Node::start(Patched, &format!("dial={}", listener.address(transport)));
        assert_talk(&mut dialer, &mut listener);
        assert_ran(&mut dialer, "Dialer", HYBRID);
        assert_ran(&mut listener, "Listener", HYBRID);
    }
}

#[test]
fn a_patched_node_talks_noise_with_stock_litep2p() {
    for transport in TRANSPORTS {
        let mut stock = Node::start(Stock, "");
        let mut patched = Node::start(Patched, &format!("dial={}", stock.address(transport)));
        assert_talk(&mut patched, &mut stock);
        assert_ran(&mut patched, "Dialer", CLASSICAL);

        let mut stock = Node::start(Stock, &format!("dial={}", patched.address(transport)));
        assert_talk(&mut patched, &mut stock);
        assert_ran(&mut patched, "Listener", CLASSICAL);
    }
}

/// The example has no ping, but it asks each peer to identify itself.
#[track_caller]
fn assert_talk_hybrid(patched: &mut Node, role: &str, example: &mut Node) {
    assert_ran(patched, role, HYBRID);
    patched.wait_for(&format!("identified {}", example.peer_id()));
    example.wait_for(&format!("connected {}: hybrid", patched.peer_id()));
}

#[test]
fn a_patched_node_talks_hybrid_with_rust_libp2p() {
    for transport in TRANSPORTS {
        let mut example = Node::start(Example, "");
        let mut patched = Node::start(Patched, &format!("dial={}", example.address(transport)));
        assert_talk_hybrid(&mut patched, "Dialer", &mut example);

        let mut example = Node::start(Example, &format!("--peer {}", patched.address(transport)));
        assert_talk_hybrid(&mut patched, "Listener", &mut example);
    }
}

#[test]
fn the_probe_completes_hybrid_with_the_patch_and_not_without() {
    for transport in TRANSPORTS {
        for (program, hybrid_nodes) in [(Patched, 1), (Stock, 0)] {
            let mut node = Node::start(program, "");
            let probe = Command::new(built("NOISE_HFS"))
                .args(["probe", "--timeout", "60", &node.address(transport)])
                .output()
                .unwrap();
            let report = String::from_utf8(probe.stdout).unwrap();
            let has_completed = |id| {
                let mut lines = report.lines();
                lines.any(|line| line.split_whitespace().take(2).eq([id, "completed"]))
            };
            let verdict = format!("{hybrid_nodes} of 1 nodes speak hybrid");
            assert!(report.contains(&verdict), "{report}");
            assert_eq!(has_completed(HYBRID), hybrid_nodes == 1, "{report}");
            assert!(has_completed(CLASSICAL), "{report}");
        }
    }
}

#[test]
fn a_dialer_refuses_a_forced_downgrade() {
    for transport in TRANSPORTS {
        let mut listener = Node::start(Patched, "");
        let proxy = downgrading_proxy(&listener.address(transport));
        let mut dialer = Node::start(Patched, &format!("dial={proxy}"));
        dialer.wait_for("downgrade refused role=Dialer");
        dialer.wait_for(REFUSED);
        listener.wait_for("handshake failed");
        assert_eq!(listener.count("connected "), 0);
    }
}

#[test]
fn a_listener_refuses_a_forced_downgrade() {
    for transport in TRANSPORTS {
        let mut listener = Node::start(Patched, "");
        let proxy = downgrading_proxy(&listener.address(transport));
        let mut dialer = Node::start(Configured, &format!("downgrade=warn dial={proxy}"));
        listener.wait_for("downgrade refused role=Listener");
        dialer.wait_for("dial failed");
        assert_eq!(listener.count("connected "), 0);
    }
}

#[test]
fn require_hybrid_refuses_stock_litep2p() {
    for transport in TRANSPORTS {
        let mut stock = Node::start(Stock, "");
        let arguments = format!("policy=require-hybrid dial={}", stock.address(transport));
        let mut strict = Node::start(Configured, &arguments);
        strict.wait_for("dial failed: NegotiationError(MultistreamSelectError(Failed))");

        let mut stock = Node::start(Stock, &format!("dial={}", strict.address(transport)));
        stock.wait_for("dial failed: NegotiationError(MultistreamSelectError(Failed))");
    }
}

#[test]
fn one_config_serves_every_connection_and_the_metrics_count_them() {
    let mut listener = Node::start(Configured, "");
    for transport in [Transport::Tcp, Transport::WebSocket, Transport::Tcp] {
        let mut dialer = Node::start(Patched, &format!("dial={}", listener.address(transport)));
        assert_talk(&mut dialer, &mut listener);
    }
    // `configure` creates the first `Config`, to check the settings.
    assert_eq!(listener.count("made a Config"), 2);

    listener.ask_for_metrics();
    listener.wait_for_line("count of three handshakes", |line| {
        line.starts_with("libp2p_noise_hfs_handshakes_total{")
            && line.contains(r#"protocol="hybrid""#)
            && line.ends_with(r#"outcome="established"} 3"#)
    });
}
