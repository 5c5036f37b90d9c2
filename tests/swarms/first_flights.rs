//! What the transport sends first, and how many round trips that takes.

use futures::StreamExt;
use libp2p::{PeerId, identity::Keypair};
use libp2p_noise_hfs::{Config, MlDsaKey, Policy};

use crate::support::{
    CLASSICAL, HYBRID,
    memory::{Dialed, Dialer, Stack, dial, new_config, one_line, serve, stock, transport},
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
    let proposals = Vec::from_iter(
        [MULTISTREAM]
            .iter()
            .chain(first.0)
            .flat_map(|id| message(id)),
    );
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
const GUESSES_HYBRID: (&[&str], usize) = (&[HYBRID], HYBRID_A);
const GUESSES_CLASSICAL: (&[&str], usize) = (&[HYBRID, CLASSICAL], CLASSICAL_A);

#[tokio::test]
async fn a_peer_that_was_met_takes_one_round_trip_and_a_change_is_found_at_once() {
    let (mut dialer, peer) = (Dialer::new(new_config()), Peer::new());
    let steps = [
        (peer.hybrid(), ASKS, 2, HYBRID),
        (peer.hybrid(), GUESSES_HYBRID, 1, HYBRID),
        (peer.classical(), GUESSES_HYBRID, 4, CLASSICAL),
        (peer.classical(), GUESSES_CLASSICAL, 1, CLASSICAL),
        (peer.hybrid(), GUESSES_CLASSICAL, 4, HYBRID),
        (peer.hybrid(), GUESSES_HYBRID, 1, HYBRID),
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
    let (config, peer) = (new_config(), Peer::new());
    let (address, mut ends) = serve(transport(&config)).await;
    dial(&mut peer.hybrid(), address).await.unwrap();
    ends.next().await.unwrap().unwrap();
    assert_dialed(
        &Dialer::new(config).dial(peer.hybrid(), peer.id()).await,
        GUESSES_HYBRID,
        1,
        HYBRID,
    );
}

#[tokio::test]
async fn a_peer_with_a_rule_takes_one_round_trip_and_is_never_offered_noise() {
    for policy in [Policy::PreferHybrid, Policy::AcceptHybrid] {
        let config = new_config()
            .with_policy(policy)
            .with_known_peers("* hybrid".parse().unwrap());
        let (mut dialer, peer) = (Dialer::new(config), Peer::new());
        assert_dialed(
            &dialer.dial(peer.hybrid(), peer.id()).await,
            GUESSES_HYBRID,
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
    let (peer, key) = (Peer::new(), MlDsaKey::generate().unwrap());
    let rules = format!("{} {}", peer.id().unwrap(), key.fingerprint());
    let config = new_config().with_known_peers(rules.parse().unwrap());
    let mut dialer = Dialer::new(config.with_ml_dsa_key(MlDsaKey::generate().unwrap()));
    let listener = transport(&Config::new(&peer.0).unwrap().with_ml_dsa_key(key));
    assert_dialed(
        &dialer.dial(listener, peer.id()).await,
        GUESSES_HYBRID,
        1,
        HYBRID,
    );
}

#[tokio::test]
async fn a_stranger_is_never_sent_a_hybrid_message_a_unasked() {
    for policy in [Policy::PreferHybrid, Policy::RequireHybrid] {
        let mut dialer = Dialer::new(new_config().with_policy(policy));
        for peer in [(); 12].map(|()| Peer::new()) {
            assert_dialed(
                &dialer.dial(peer.hybrid(), peer.id()).await,
                ASKS,
                2,
                HYBRID,
            );
        }
    }
}

#[tokio::test]
async fn first_contacts_follow_the_crowd() {
    let (mut dialer, mut round_trips) = (Dialer::new(new_config()), 0);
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
    // Eight are asked, and four later ones are wrong guesses.
    assert_eq!(round_trips, 8 * 2 + 4 * 4 + 88);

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
    let (mut dialer, peer, meant) = (Dialer::new(new_config()), Peer::new(), Peer::new());
    for listener in [peer.hybrid(), peer.classical()] {
        let dialed = dialer.dial(listener, meant.id()).await;
        let cause = format!(
            "reached {}, and not {}",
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
