//! What the transport sends first, and how many round trips that takes.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures::{StreamExt, future::ready};
use libp2p::{PeerId, Transport, core::transport::MemoryTransport, identity::Keypair, yamux};
use libp2p_noise_hfs::{Config, DowngradeCheck, MlDsaKey, Policy};

use crate::support::{
    CLASSICAL, HYBRID,
    memory::{
        Dialed, Dialer, Stack, dial, new_config, one_line, serve, stock, stripped, transport,
    },
    proxy::{MULTISTREAM, message},
};

const HYBRID_A: usize = 2 + 1216;
const CLASSICAL_A: usize = 2 + 32;

struct Peer(Keypair);

impl Peer {
    fn new() -> Self {
        Self(Keypair::generate_ed25519())
    }

    fn id(&self) -> Option<PeerId> {
        Some(self.0.public().to_peer_id())
    }

    fn hybrid(&self) -> Stack {
        one_line(Config::new(&self.0).unwrap())
    }

    fn classical(&self) -> Stack {
        stock(&self.0)
    }
}

#[track_caller]
fn assert_dialed(dialed: &Dialed, first: (&[&str], usize), round_trips: usize, id: &str) {
    let proposals: Vec<_> = [MULTISTREAM]
        .iter()
        .chain(first.0)
        .flat_map(|id| message(id))
        .collect();
    let message_a = dialed.connections[0][0]
        .strip_prefix(&proposals[..])
        .expect("other proposals");
    assert_eq!(
        (
            message_a.len(),
            dialed.round_trips(),
            dialed.result.as_deref()
        ),
        (first.1, round_trips, Ok(id))
    );
}

const ASKS: (&[&str], usize) = (&[HYBRID], 0);
const PREDICTS_HYBRID: (&[&str], usize) = (&[HYBRID], HYBRID_A);
const PREDICTS_CLASSICAL: (&[&str], usize) = (&[HYBRID, CLASSICAL], CLASSICAL_A);

#[tokio::test]
async fn a_peer_that_was_met_takes_one_round_trip_and_a_change_is_found_at_once() {
    let mut dialer = Dialer::new(new_config());
    let peer = Peer::new();
    let steps = [
        (peer.hybrid(), ASKS, 2, HYBRID),
        (peer.hybrid(), PREDICTS_HYBRID, 1, HYBRID),
        (peer.classical(), PREDICTS_HYBRID, 3, CLASSICAL),
        (peer.classical(), PREDICTS_CLASSICAL, 1, CLASSICAL),
        (peer.hybrid(), PREDICTS_CLASSICAL, 3, HYBRID),
        (peer.hybrid(), PREDICTS_HYBRID, 1, HYBRID),
    ];
    for (listener, first, round_trips, id) in steps {
        let dialed = dialer.dial(listener, peer.id()).await;
        assert_dialed(&dialed, first, round_trips, id);
        if let [wasted, second] = &dialed.connections[..] {
            let e = &wasted[0][wasted[0].len() - first.1 + 2..][..32];
            assert!(
                !second.concat().windows(32).any(|bytes| bytes == e),
                "the keys are fresh"
            );
        }
    }
}

#[tokio::test]
async fn a_peer_that_has_dialed_in_was_met_too() {
    let config = new_config();
    let peer = Peer::new();
    let (address, mut ends) = serve(transport(&config)).await;
    dial(&mut peer.hybrid(), address).await.unwrap();
    ends.next().await.unwrap().unwrap();
    assert_dialed(
        &Dialer::new(config).dial(peer.hybrid(), peer.id()).await,
        PREDICTS_HYBRID,
        1,
        HYBRID,
    );
}

#[tokio::test]
async fn a_peer_with_a_rule_takes_one_round_trip_and_is_never_offered_noise() {
    for policy in [Policy::PreferHybrid, Policy::AcceptHybrid] {
        let config = new_config()
            .with_policy(policy)
            .with_known_peers("* hybrid".parse().unwrap())
            .assume_noise_only();
        let mut dialer = Dialer::new(config);
        let peer = Peer::new();
        assert_dialed(
            &dialer.dial(peer.hybrid(), peer.id()).await,
            PREDICTS_HYBRID,
            1,
            HYBRID,
        );

        let dialed = dialer.dial(peer.classical(), peer.id()).await;
        let cause = format!(
            "{} is refused by its rule `hybrid`: the peer does not speak",
            peer.id().unwrap()
        );
        assert!(dialed.result.unwrap_err().contains(&cause));
        assert_eq!(dialed.connections.concat().len(), 1);
    }
}

#[tokio::test]
async fn co_signatures_take_no_round_trip_of_their_own() {
    let peer = Peer::new();
    let key = MlDsaKey::generate().unwrap();
    let rules = format!("{} {}", peer.id().unwrap(), key.fingerprint());
    let config = new_config()
        .with_known_peers(rules.parse().unwrap())
        .assume_noise_only();
    let mut dialer = Dialer::new(config.with_ml_dsa_key(MlDsaKey::generate().unwrap()));
    let listener = transport(&Config::new(&peer.0).unwrap().with_ml_dsa_key(key));
    assert_dialed(
        &dialer.dial(listener, peer.id()).await,
        PREDICTS_HYBRID,
        1,
        HYBRID,
    );
}

#[tokio::test]
async fn a_new_peer_is_predicted_hybrid_under_require_hybrid_and_among_hybrid_peers() {
    for (policy, asked) in [(Policy::PreferHybrid, 4), (Policy::RequireHybrid, 0)] {
        let mut dialer = Dialer::new(new_config().with_policy(policy));
        for (index, peer) in [(); 8].map(|()| Peer::new()).iter().enumerate() {
            let dialed = dialer.dial(peer.hybrid(), peer.id()).await;
            match index < asked {
                true => assert_dialed(&dialed, ASKS, 2, HYBRID),
                false => assert_dialed(&dialed, PREDICTS_HYBRID, 1, HYBRID),
            }
        }
    }
}

#[tokio::test]
async fn nodes_with_opposite_orders_take_one_round_trip_once_each_has_dialed() {
    let node = |policy| {
        let peer = Peer::new();
        (Config::new(&peer.0).unwrap().with_policy(policy), peer.id())
    };
    let prefers = node(Policy::PreferHybrid);
    let accepts = node(Policy::AcceptHybrid);
    for round in 0..4 {
        for (from, to, id) in [
            (&prefers, &accepts, HYBRID),
            (&accepts, &prefers, CLASSICAL),
        ] {
            let (address, mut ends) = serve(transport(&to.0)).await;
            let address = address.with_p2p(to.1.unwrap()).unwrap();
            let dialed = Dialer::new(from.0.clone()).dial_at(address).await;
            while ends.next().await.unwrap().is_err() {}
            assert_eq!(dialed.result, Ok(id));
            assert!(round == 0 || dialed.round_trips() == 1, "{dialed:?}");
        }
    }
}

/// It takes as many connections as `allowance` says, and hangs up on the rest.
fn limited(config: &Config, allowance: &Arc<AtomicUsize>) -> Stack {
    let allowance = allowance.clone();
    let inner = MemoryTransport::default().and_then(move |socket, _| {
        let left = allowance.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1));
        ready(
            left.map(|_| socket)
                .map_err(|_| std::io::Error::other("too soon")),
        )
    });
    config.transport(inner, yamux::Config::default())
}

#[tokio::test]
async fn a_changed_peer_that_takes_no_second_connection_is_reached_by_the_next_dial() {
    let changes = [
        (
            Policy::PreferHybrid,
            HYBRID,
            Policy::ClassicalOnly,
            CLASSICAL,
        ),
        (
            Policy::ClassicalOnly,
            CLASSICAL,
            Policy::PreferHybrid,
            HYBRID,
        ),
    ];
    for (before, id_before, after, id_after) in changes {
        for is_named in [true, false] {
            let mut dialer = Dialer::new(new_config());
            let peer = Peer::new();
            let config = Config::new(&peer.0).unwrap();
            // The other peers would lead to the same wrong prediction.
            for _ in 0..12 {
                let stranger = transport(&new_config().with_policy(before));
                dialer.dial(stranger, None).await.result.unwrap();
            }
            let old = transport(&config.clone().with_policy(before));
            dialer.dial(old, peer.id()).await.result.unwrap();

            let allowance = Arc::new(AtomicUsize::new(1));
            let (mut address, _ends) = serve(limited(&config.with_policy(after), &allowance)).await;
            if is_named {
                address = address.with_p2p(peer.id().unwrap()).unwrap();
            }
            let error = dialer.dial_at(address.clone()).await.result.unwrap_err();
            let cause = format!("declined {id_before}, which this node had predicted");
            assert!(error.contains(&cause), "{error}");

            allowance.store(1, SeqCst);
            assert_dialed(&dialer.dial_at(address.clone()).await, ASKS, 2, id_after);
            allowance.store(1, SeqCst);
            assert_eq!(dialer.dial_at(address).await.round_trips(), 1);
        }
    }
}

#[tokio::test]
async fn the_transport_refuses_a_forced_noise_in_either_role() {
    let (address, _ends) = serve(stripped(new_config())).await;
    let error = dial(&mut transport(&new_config()), address)
        .await
        .unwrap_err();
    assert!(error.contains("protocol downgrade"), "{error}");

    let (address, mut ends) = serve(transport(&new_config())).await;
    let lenient = new_config().with_downgrade_check(DowngradeCheck::Warn);
    dial(&mut stripped(lenient), address).await.ok();
    let error = ends.next().await.unwrap().unwrap_err();
    assert!(error.contains("protocol downgrade"), "{error}");
}

#[tokio::test]
async fn first_contacts_follow_what_most_peers_speak() {
    let mut dialer = Dialer::new(new_config());
    let mut round_trips = 0;
    for index in 0..100 {
        let peer = Peer::new();
        let (listener, id) = match index % 20 {
            3 => (peer.hybrid(), HYBRID),
            _ => (peer.classical(), CLASSICAL),
        };
        let dialed = dialer.dial(listener, peer.id()).await;
        assert_eq!(dialed.result, Ok(id));
        round_trips += dialed.round_trips();
    }
    // Six are asked, until one in six is hybrid. Four later ones are wrong predictions.
    assert_eq!(round_trips, 6 * 2 + 4 * 3 + 90);

    for peer in [(); 5].map(|()| Peer::new()) {
        dialer.dial(peer.hybrid(), peer.id()).await;
    }
    let peer = Peer::new();
    assert_dialed(
        &dialer.dial(peer.classical(), peer.id()).await,
        ASKS,
        2,
        CLASSICAL,
    );
}

#[tokio::test]
async fn a_dial_that_reaches_another_peer_ends_before_message_c_and_teaches_nothing() {
    let mut dialer = Dialer::new(new_config());
    let peer = Peer::new();
    let meant = Peer::new();
    for listener in [peer.hybrid(), peer.classical()] {
        let dialed = dialer.dial(listener, meant.id()).await;
        let cause = format!(
            "reached {} instead of {}",
            peer.id().unwrap(),
            meant.id().unwrap()
        );
        assert!(dialed.result.unwrap_err().contains(&cause));
        assert_eq!(
            dialed.connections.concat().len(),
            2,
            "a proposal and message A"
        );
    }
    assert_dialed(
        &dialer.dial(meant.hybrid(), meant.id()).await,
        ASKS,
        2,
        HYBRID,
    );
}
