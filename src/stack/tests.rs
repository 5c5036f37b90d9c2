//! Which entry of a ledger counts for a connection. `tests/nodes` has real swarms.

use std::{
    sync::Arc,
    task::{Context, Poll, Waker},
};

use libp2p_core::{
    ConnectedPoint, Endpoint, Multiaddr,
    transport::{ListenerId, PortUse},
};
use libp2p_identity::{Keypair, PeerId};
use libp2p_swarm::{ConnectionId, NetworkBehaviour, ToSwarm};

use self::Rival::{Before, During, Pending};
use super::{
    address::peer_in,
    ledger::{Attempt, Ledger, Ledgers},
    unguarded::PendingDials,
};
use crate::{
    Config, Protocol, Security,
    admission::{Issuer, Ticket},
    security::SecuredBy,
};

const P: &str = "12D3KooWDpJ7As7BWAwRMfu1VU2WCqNjvq387JEYKDBj4kx6nXTN";
const Q: &str = "12D3KooWRs1jKGYoTMLAHF9vRWebvwBSpnwXTrci6hjY71wkBQDx";

const HOST: &str = "/dns4/a/tcp/1/P";
const LIST: &str = "/dnsaddr/a/P";
const OPEN_LIST: &str = "/dnsaddr/a";
const IP: &str = "/ip4/192.0.2.1/tcp/1/P";
const BARE_IP: &str = "/ip4/192.0.2.1/tcp/1";

/// Another dial of the same swarm, with its addresses.
#[derive(Clone, Copy, Debug)]
enum Rival {
    /// It ended before the dial began.
    Before(&'static [&'static str]),
    /// It began and ended while the dial was pending.
    During(&'static [&'static str]),
    Pending(&'static [&'static str]),
}

fn address(text: &str) -> Multiaddr {
    let text = text.replace("/P", &format!("/p2p/{P}"));
    text.replace("/Q", &format!("/p2p/{Q}")).parse().unwrap()
}

fn point(text: &str, role_override: Endpoint) -> ConnectedPoint {
    ConnectedPoint::Dialer {
        address: address(text),
        role_override,
        port_use: PortUse::Reuse,
    }
}

fn seen(text: &str) -> Attempt {
    Attempt::new(point(text, Endpoint::Dialer))
}

/// Whether a dial of `name` that reaches P is labelled by the one attempt that a guard has seen.
fn is_labelled(name: &str, rivals: &[Rival], attempt: impl FnOnce() -> Attempt) -> bool {
    let mut dials = PendingDials::default();
    let peer: PeerId = P.parse().unwrap();
    let mut ids = (0..).map(ConnectionId::new_unchecked);
    let mut begin = |dials: &mut PendingDials, texts: &[&str]| {
        let addresses = texts.iter().copied().map(address).collect::<Vec<_>>();
        let id = ids.next().unwrap();
        dials.begin(
            id,
            addresses.first().map_or(Some(peer), peer_in),
            &addresses,
        );
        id
    };

    for rival in rivals {
        if let Before(texts) = rival {
            let id = begin(&mut dials, texts);
            dials.end(id);
        }
    }
    let own = begin(&mut dials, &[name]);
    for rival in rivals {
        if let During(texts) | Pending(texts) = rival {
            let id = begin(&mut dials, texts);
            if matches!(rival, During(_)) {
                dials.end(id);
            }
        }
    }
    dials.surely_made(own, &point(name, Endpoint::Dialer), &attempt())
}

/// A ticket for P, from a guard that has no rules.
fn ticket(security: Option<Security>) -> Arc<Ticket> {
    let config = Config::new(&Keypair::generate_ed25519()).unwrap();
    let secured_by = security.map_or(SecuredBy::OtherProtocol, SecuredBy::Handshake);
    let admission = config.settings().admission();
    admission.issue(P.parse().unwrap(), secured_by, Issuer::Transport, None)
}

#[test]
fn a_name_is_labelled_only_by_an_address_that_it_can_resolve_to() {
    for (name, resolved, expected) in [
        ("/dns4/a/tcp/1", BARE_IP, true),
        ("/dns/a/tcp/1", BARE_IP, true),
        ("/dns6/a/tcp/1", BARE_IP, false),
        ("/dns4/a/tcp/1", "/ip6/::1/tcp/1", false),
        ("/dns/a/tcp/1", "/ip6/::1/tcp/1", true),
        ("/dns6/a/tcp/1", "/ip6/::1/tcp/1", true),
        ("/dns4/a/tcp/2", BARE_IP, false),
        ("/dns4/a/tcp/1/ws", BARE_IP, false),
        (OPEN_LIST, BARE_IP, true),
        (OPEN_LIST, IP, true),
        (LIST, IP, true),
        (LIST, BARE_IP, false),
    ] {
        let is_labelled = is_labelled(name, &[], || seen(resolved));
        assert_eq!(is_labelled, expected, "{name} by {resolved}");
    }
}

#[test]
fn an_attempt_in_the_other_role_or_from_before_the_dial_lends_nothing() {
    for name in [HOST, LIST] {
        let overridden = || Attempt::new(point(IP, Endpoint::Listener));
        assert!(!is_labelled(name, &[], overridden), "{name}");
        let earlier = seen(IP);
        assert!(!is_labelled(name, &[], || earlier), "{name}");
    }
}

#[test]
fn a_dial_that_may_have_made_the_attempt_takes_the_label_away() {
    let cases: &[(_, &[Rival], _, _)] = &[
        (LIST, &[Pending(&[LIST])], IP, false),
        (LIST, &[During(&[LIST])], IP, false),
        (LIST, &[Before(&[LIST])], IP, true),
        (LIST, &[Pending(&[OPEN_LIST])], IP, false),
        (LIST, &[During(&[OPEN_LIST])], IP, false),
        (LIST, &[Before(&[OPEN_LIST])], IP, true),
        (LIST, &[Pending(&[BARE_IP])], IP, true),
        (LIST, &[Pending(&["/dnsaddr/b/Q"])], IP, true),
        (OPEN_LIST, &[Pending(&[BARE_IP])], BARE_IP, false),
        (OPEN_LIST, &[Pending(&[IP])], IP, false),
        (OPEN_LIST, &[Pending(&[IP])], BARE_IP, true),
        (OPEN_LIST, &[Before(&[IP])], IP, true),
        (HOST, &[Pending(&[HOST]), During(&[LIST])], IP, false),
        (HOST, &[Pending(&[HOST, IP])], IP, false),
        (HOST, &[During(&[IP]), Pending(&[HOST])], IP, false),
        (HOST, &[Pending(&[])], IP, false),
    ];
    for &(name, rivals, resolved, expected) in cases {
        let is_labelled = is_labelled(name, rivals, || seen(resolved));
        assert_eq!(is_labelled, expected, "{name} by {resolved}, {rivals:?}");
    }
}

#[test]
fn a_ledger_answers_only_its_discovery_and_keeps_an_entry_only_while_its_handle_lives() {
    let ledgers = Ledgers::default();
    let ledger = Arc::<Ledger>::default();
    let token = ledgers.start_discovery();
    assert!(!ledger.answer_discovery(ListenerId::next()));
    assert!(ledger.answer_discovery(token));

    let peer = P.parse().unwrap();
    let find = || {
        ledgers
            .find(peer, &point(IP, Endpoint::Dialer), |_| true)
            .len()
    };
    let [first, second] = [(); 2].map(|()| ledger.clone().insert(peer, seen(IP), ticket(None)));
    drop(first);
    assert_eq!(find(), 1);
    drop(second);
    assert_eq!(find(), 0);
}

#[test]
fn connections_that_end_together_at_one_address_get_a_label_only_if_they_agree() {
    let [hybrid, classical] = [Protocol::Hybrid, Protocol::Classical].map(Security::new);
    for (rule, other, expected) in [
        ("any", Some(hybrid), Ok(Some(hybrid))),
        ("any", Some(classical), Ok(None)),
        ("any", None, Ok(None)),
        ("hybrid", Some(classical), Err(())),
    ] {
        let config = Config::new(&Keypair::generate_ed25519()).unwrap();
        let config = config.with_known_peers(format!("* {rule}").parse().unwrap());
        let mut behaviour = config.behaviour();
        let ledger = Arc::<Ledger>::default();
        let first = behaviour.poll(&mut Context::from_waker(Waker::noop()));
        assert!(
            matches!(first, Poll::Ready(ToSwarm::RemoveListener { id }) if ledger.answer_discovery(id))
        );

        let id = ConnectionId::new_unchecked(0);
        let peer = P.parse().unwrap();
        let _entries =
            [Some(hybrid), other].map(|it| ledger.clone().insert(peer, seen(IP), ticket(it)));
        let role = Endpoint::Dialer;
        let port = PortUse::Reuse;
        let verdict =
            behaviour.handle_established_outbound_connection(id, peer, &address(IP), role, port);
        let label = verdict.map(|_| behaviour.security(id)).map_err(drop);
        assert_eq!(label, expected, "{rule} {other:?}");
        let open = usize::from(label.is_ok());
        assert_eq!(
            format!("{behaviour:?}"),
            format!("Behaviour {{ connections: {open}, .. }}")
        );
    }
}
