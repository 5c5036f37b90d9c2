//! `Config::beside`, with TLS.

use libp2p::{core::UpgradeInfo, noise, tls};
use libp2p_noise_hfs::{
    Policy::*,
    Protocol::{Classical, Hybrid},
};

use crate::support::*;

const BESIDE: Layout = Layout {
    secure: Secure::BesideTls,
    ..Layout::ALL
};

#[test]
fn the_other_protocol_stands_before_noise() {
    let h = Hybrid.id();
    let c = Classical.id();
    let t = "/tls/1.0.0";
    let orders = [
        (RequireHybrid, vec![h]),
        (PreferHybrid, vec![h, t, c]),
        (AcceptHybrid, vec![t, c, h]),
        (ClassicalOnly, vec![t, c]),
    ];
    for (policy, ids) in orders {
        let who = Who::new().with(|config| config.with_policy(policy));
        let beside = who.config.beside(tls::Config::new(&who.identity).unwrap());
        assert_eq!(beside.protocol_info().collect::<Vec<_>>(), ids);
    }
    let who = Who::new();
    let twice = who
        .config
        .beside(noise::Config::new(&who.identity).unwrap());
    assert_eq!(twice.protocol_info().collect::<Vec<_>>(), [h, c]);
}

#[tokio::test]
async fn each_peer_gets_the_best_that_it_has_in_both_roles() {
    let node = Who::new().start(BESIDE);
    let own = node.listen(TCP).await;
    let cases = [
        (Secure::BesideTls, Some(Hybrid)),
        (Secure::Transport, Some(Hybrid)),
        (Secure::Tls, None),
        (Secure::Stock, Some(Classical)),
    ];
    for (secure, expected) in cases {
        let (peer, address) = Who::new().serve(secure, TCP).await;
        for ended in [
            node.connect(&[&address]).await,
            node.visited_by(&peer, &own).await,
        ] {
            assert_eq!(ended.unwrap().security.map(|it| it.protocol()), expected);
        }
    }
}

#[tokio::test]
async fn a_forced_noise_is_refused_as_a_downgrade() {
    let (_peer, address) = Who::new().serve(Secure::Stripped, TCP).await;
    let error = Who::new()
        .start(BESIDE)
        .connect(&[&address])
        .await
        .unwrap_err();
    assert!(error.contains("protocol downgrade"), "{error}");
}

#[tokio::test]
async fn with_rules_it_refuses_tls_if_it_is_carried_out_of_its_stack() {
    let (peer, address) = Who::new().serve(Secure::Tls, TCP).await;
    let who = Who::new();
    let mut carried_out = None;
    drop(who.bare_stack().with_other_transport(|config| {
        carried_out = Some(Secure::BesideTls.on(slow_tcp(LAG), &who.identity, &config));
        Ok(quic(&who.identity))
    }));
    let node = who.start_on(|circuits| {
        let (_, behaviour) = who.twin().config.stack().build().unwrap();
        (
            either(keep_alive(circuits), carried_out.unwrap()),
            behaviour,
        )
    });
    let own = node.listen(TCP).await;
    for ended in [
        node.connect(&[&address]).await,
        node.visited_by(&peer, &own).await,
    ] {
        let error = ended.unwrap_err();
        assert!(error.contains("outside the stack"), "{error}");
    }
}
