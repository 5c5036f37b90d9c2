//! Pins, revocation, and the transports on which rules would not hold.

use std::{fs, io::Write};

use libp2p_noise_hfs::MlDsaKey;
use litep2p::{
    PeerId,
    crypto::ed25519::{Keypair, SecretKey},
};
use tempfile::NamedTempFile;

use crate::{
    HYBRID, REFUSED, assert_ran, assert_talk,
    process::{
        Node,
        Program::{Configured, Patched, Stock},
        TRANSPORTS, built,
    },
};

/// Gives a node the identity of `known_peer`.
const KNOWN_IDENTITY: &str = "seed=1";

fn known_peer() -> PeerId {
    let keypair = Keypair::from(SecretKey::try_from_bytes([1; 32]).unwrap());
    keypair.public().to_peer_id()
}

struct RulesFile(NamedTempFile);

impl RulesFile {
    fn new(text: &str) -> Self {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Self(file)
    }

    fn pinning_known_peer() -> Self {
        let key = MlDsaKey::load(built("ML_DSA_KEY")).unwrap();
        Self::new(&format!("{} {}\n* any\n", known_peer(), key.fingerprint()))
    }

    fn append(&self, line: &str) {
        let mut file = fs::File::options().append(true).open(&self.0).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn argument(&self) -> String {
        format!("rules={}", self.0.path().display())
    }
}

fn pinned_peer_arguments() -> String {
    format!("{KNOWN_IDENTITY} key={}", built("ML_DSA_KEY"))
}

#[test]
fn a_dialer_holds_a_listener_to_its_pin() {
    let file = RulesFile::pinning_known_peer();
    let rules = file.argument();
    for transport in TRANSPORTS {
        let mut pinned = Node::start(Configured, &pinned_peer_arguments());
        let address = pinned.address(transport);
        let mut dialer = Node::start(Configured, &format!("{rules} dial={address}"));
        assert_talk(&mut dialer, &mut pinned);
        assert_ran(&mut dialer, "Dialer", HYBRID);

        for (program, reason) in [(Patched, "no ML-DSA key"), (Stock, "is classical")] {
            let mut impostor = Node::start(program, KNOWN_IDENTITY);
            let address = impostor.address(transport);
            let mut dialer = Node::start(Configured, &format!("{rules} dial={address}"));
            dialer.wait_for(reason);
            dialer.wait_for(REFUSED);
        }
    }
}

#[test]
fn a_listener_holds_a_dialer_to_its_pin() {
    let file = RulesFile::pinning_known_peer();
    for transport in TRANSPORTS {
        let mut listener = Node::start(Configured, &file.argument());
        let dial = format!("dial={}", listener.address(transport));
        for (program, reason) in [(Patched, "no ML-DSA key"), (Stock, "is classical")] {
            let mut impostor = Node::start(program, &format!("{KNOWN_IDENTITY} {dial}"));
            listener.wait_for(reason);
            impostor.wait_for("dial failed");
        }
        assert_eq!(listener.count("connected "), 0);

        let mut pinned = Node::start(Configured, &format!("{} {dial}", pinned_peer_arguments()));
        assert_talk(&mut listener, &mut pinned);
        assert_ran(&mut listener, "Listener", HYBRID);
    }
}

/// Revokes `thief`, which has stopped reading, and sees that a second peer stays.
#[track_caller]
fn assert_revocation_closes(file: &RulesFile, node: &mut Node, thief: &mut Node) {
    assert_talk(node, thief);
    let address = node.address(TRANSPORTS[0]);
    let mut bystander = Node::start(Patched, &format!("dial={address}"));
    assert_talk(node, &mut bystander);

    thief.freeze();
    file.append(&format!("{} deny", known_peer()));
    node.wait_for(&format!("closed {}", known_peer()));

    node.forget_output();
    node.wait_for(&format!("pong from {}", bystander.peer_id()));
    assert_eq!(bystander.count("closed "), 0);
}

#[test]
fn a_revoked_dialer_is_closed() {
    for transport in TRANSPORTS {
        let file = RulesFile::pinning_known_peer();
        let mut node = Node::start(Configured, &file.argument());
        let dial = format!("dial={}", node.address(transport));
        let mut thief = Node::start(Configured, &format!("{} {dial}", pinned_peer_arguments()));
        assert_revocation_closes(&file, &mut node, &mut thief);
    }
}

#[test]
fn a_revoked_listener_is_closed() {
    for transport in TRANSPORTS {
        let file = RulesFile::pinning_known_peer();
        let mut thief = Node::start(Configured, &pinned_peer_arguments());
        let dial = format!("dial={}", thief.address(transport));
        let mut node = Node::start(Configured, &format!("{} {dial}", file.argument()));
        assert_revocation_closes(&file, &mut node, &mut thief);
    }
}

#[test]
fn a_wrong_peer_that_is_denied_is_still_a_peer_id_mismatch() {
    let file = RulesFile::new(&format!("{} deny\n* any\n", known_peer()));
    let mut listener = Node::start(Patched, KNOWN_IDENTITY);
    let address = listener
        .address(TRANSPORTS[0])
        .replace(&known_peer().to_string(), &PeerId::random().to_string());
    let mut dialer = Node::start(Configured, &format!("{} dial={address}", file.argument()));
    dialer.wait_for("dial failed: NegotiationError(PeerIdMismatch(");
}

const UNGUARDED: [(&str, &str); 2] = [("also=quic", "QUIC"), ("also=webrtc", "WebRTC")];

#[test]
fn a_node_with_rules_does_not_start_with_quic_or_webrtc() {
    // A watched file that lets everyone in may get stricter at any time.
    for file in [RulesFile::pinning_known_peer(), RulesFile::new("* any\n")] {
        for (argument, name) in UNGUARDED {
            let mut node = Node::start(Configured, &format!("{} {argument}", file.argument()));
            let error = node.wait_for("cannot start");
            assert!(error.contains(&format!("switch {name} off")), "{error}");
            assert!(error.contains("`--listen-addr`"), "{error}");
            assert_eq!(node.count("listening on"), 0);
        }
    }
}

#[test]
fn without_rules_quic_and_webrtc_start_and_only_require_hybrid_warns() {
    for (argument, name) in UNGUARDED {
        let warning = format!("litep2p's {name} stays classical");
        for (policy, warnings) in [("prefer-hybrid", 0), ("require-hybrid", 1)] {
            let mut node = Node::start(Configured, &format!("policy={policy} {argument}"));
            node.wait_for("listening on /ip4/127.0.0.1/udp/");
            assert_eq!(node.count(&warning), warnings);
        }
    }
}
