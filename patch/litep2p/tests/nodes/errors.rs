//! Checks that a failed dial gives the same error with and without the patch.

use litep2p::PeerId;

use crate::{
    mocks::{Fault, faulty_listener},
    process::{
        Node,
        Program::{Patched, Stock},
        TRANSPORTS,
    },
};

#[test]
fn a_wrong_peer_is_a_peer_id_mismatch() {
    for transport in TRANSPORTS {
        for program in [Stock, Patched] {
            let mut listener = Node::start(program, "");
            let reached = listener.peer_id();
            let dialed = PeerId::random().to_string();
            let address = listener.address(transport).replace(&reached, &dialed);
            let mut dialer = Node::start(program, &format!("dial={address}"));
            dialer.wait_for(&format!(
                r#"PeerIdMismatch(PeerId("{dialed}"), PeerId("{reached}"))"#
            ));
        }
    }
}

#[track_caller]
fn assert_both_builds_report(fault: Fault, arguments: &str, error: &str) {
    for program in [Stock, Patched] {
        let address = faulty_listener(fault);
        let mut dialer = Node::start(program, &format!("dial={address} {arguments}"));
        let expected = format!("dial failed: NegotiationError({error})");
        assert_eq!(dialer.wait_for("dial failed"), expected, "{program:?}");
    }
}

#[test]
fn a_silent_peer_is_a_timeout() {
    assert_both_builds_report(Fault::SaysNothing, "step-timeout=2", "Timeout");
}

#[test]
fn a_wrong_signature_is_a_bad_signature() {
    assert_both_builds_report(Fault::SignsWrongly, "", "BadSignature");
}

#[test]
fn a_hang_up_is_an_unexpected_end() {
    assert_both_builds_report(Fault::HangsUp, "", "IoError(UnexpectedEof)");
}

#[test]
fn a_bad_message_is_an_error_of_snow() {
    assert_both_builds_report(Fault::SendsTooLittle, "", "SnowError(Input)");
    assert_both_builds_report(Fault::SendsWrongTag, "", "SnowError(Decrypt)");
}
