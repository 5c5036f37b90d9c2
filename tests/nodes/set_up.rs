//! A wrong set-up that the compiler cannot see fails in `build`, or at the program's start.
//! `doc_tests.rs` has those that it can see.

use std::io;

use futures::{FutureExt, StreamExt};
use libp2p::{SwarmBuilder, noise, tls, yamux};
use libp2p_noise_hfs::{KnownPeers, Policy};

use crate::{Config, StackBuilder, edit, support::*};

fn error_of(stack: StackBuilder) -> String {
    stack.build().unwrap_err().to_string()
}

#[test]
fn build_names_what_is_missing_or_has_no_effect() {
    let who = Who::new();
    assert!(error_of(who.bare_stack()).contains("no transport: give it one with `with_other"));

    let stack = who
        .bare_stack()
        .with_quic()
        .with_yamux_config(yamux::Config::default());
    assert!(error_of(stack).contains("brings its own muxer"));

    let failing = |_| Err::<Stack, _>(io::Error::other("no certificate"));
    let stack = who
        .config_with_rules()
        .stack()
        .with_other_transport(failing);
    assert_eq!(error_of(stack), "no certificate");
}

fn vouched_for(who: &Who) -> Config {
    edit(who.config_with_rules(), |config| config.assume_noise_only())
}

#[test]
#[should_panic(expected = "has rules already")]
fn a_second_set_of_rules_panics() {
    drop(edit(vouched_for(&Who::new()), |config| {
        config.with_known_peers(KnownPeers::new())
    }));
}

#[test]
#[should_panic(expected = "call beside inside")]
fn tls_beside_an_upgrade_that_was_said_to_be_alone_panics() {
    let who = Who::new();
    drop(vouched_for(&who).beside(tls::Config::new(&who.identity).unwrap()));
}

/// Polls a swarm that has the stack's transport and another, but not the stack's behaviour.
async fn poll_without_the_behaviour(who: &Who, stack: StackBuilder) {
    let (transport, _) = stack.build().unwrap();
    let mut swarm = SwarmBuilder::with_existing_identity(who.identity.clone())
        .with_tokio()
        .with_other_transport(|_| transport)
        .unwrap()
        .with_relay_client(noise::Config::new, yamux::Config::default)
        .unwrap()
        .with_behaviour(|_, relay| relay)
        .unwrap()
        .build();
    swarm.listen_on(TCP.parse().unwrap()).unwrap();
    assert!(swarm.next().now_or_never().is_some());
}

#[tokio::test]
#[should_panic(expected = "the swarm lacks the Behaviour")]
async fn with_rules_a_swarm_without_the_behaviour_panics_at_its_first_poll() {
    let who = Who::new();
    poll_without_the_behaviour(&who, who.config_with_rules().stack()).await;
}

#[tokio::test]
#[should_panic(expected = "the swarm lacks the Behaviour")]
async fn so_does_one_that_requires_hybrid() {
    let who = Who::new().with(|config| config.with_policy(Policy::RequireHybrid));
    poll_without_the_behaviour(&who, who.config.clone().stack()).await;
}

#[tokio::test]
async fn with_neither_the_behaviour_may_be_dropped() {
    let who = Who::new();
    poll_without_the_behaviour(&who, who.config.clone().stack()).await;
}

#[tokio::test]
async fn a_transport_outside_the_stack_is_refused_unless_the_stack_demands_nothing() {
    let who = Who::new();
    let strict = who
        .clone()
        .with(|config| config.with_policy(Policy::RequireHybrid));
    for (stack, gets_in) in [
        (who.config_with_rules().stack(), false),
        (vouched_for(&who).stack(), false),
        (strict.config.stack(), false),
        (who.config.clone().stack(), true),
    ] {
        let node = who.start_on(|circuits| {
            let (transport, behaviour) = stack.with_relay_client(circuits).build().unwrap();
            (either(quic(&who.identity), transport), behaviour)
        });
        let own = node.listen(QUIC).await;
        let (peer, address) = Who::new().serve(Secure::Stock, QUIC).await;
        for ended in [
            node.connect(&[&address]).await,
            node.visited_by(&peer, &own).await,
        ] {
            match ended {
                Ok(connection) => assert!(gets_in && connection.security.is_none()),
                Err(error) => assert!(!gets_in && error.contains("`with_other_transport`")),
            }
        }
    }
}

#[tokio::test]
async fn a_setting_that_an_own_transport_changes_keeps_the_rules_and_the_labels() {
    let (member, pin) = Who::pinned();
    let with_prologue = |config: libp2p_noise_hfs::Config| config.with_prologue(vec![1]);
    let who = Who::new().ruling(&member, &pin);
    let node = who.start_with(|config| {
        Secure::Transport.on(slow_tcp(LAG), &who.identity, &edit(config, with_prologue))
    });
    let (_twin, address) = member
        .twin()
        .with(with_prologue)
        .serve(Secure::Upgrade, TCP)
        .await;
    assert_refused(node.connect(&[&address]).await, "no ML-DSA key");
    let (_peer, address) = member.with(with_prologue).serve(Secure::Upgrade, TCP).await;
    assert!(node.connect(&[&address]).await.unwrap().is_pinned());
}
