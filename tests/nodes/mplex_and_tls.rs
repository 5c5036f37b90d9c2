//! A node with a secp256k1 identity, yamux and mplex, and TLS beside Noise.

use libp2p::{
    Multiaddr, Transport,
    core::upgrade::{SelectUpgrade, Version},
    identity::Keypair,
    tls, yamux,
};
use libp2p_noise_hfs::Behaviour;

use crate::support::{transfer::revoke_in_a_transfer, *};

fn build(who: &Who) -> (Stack, Behaviour) {
    let stack = who
        .config_with_rules()
        .bare_stack()
        .with_other_transport(|config| {
            let tls = tls::Config::new(&who.identity).map_err(std::io::Error::other)?;
            let muxers =
                SelectUpgrade::new(yamux::Config::default(), libp2p_mplex::Config::default());
            let tcp = slow_tcp(LAG).upgrade(Version::V1Lazy);
            Ok(tcp.authenticate(config.beside(tls)).multiplex(muxers))
        });
    stack.build().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn it_ends_the_streams_of_a_revoked_peer_on_each_muxer_and_each_protocol() {
    macro_rules! peer_with {
        ($who:expr, $security:expr, $muxer:expr) => {{
            let stack = $who.bare_stack().with_other_transport(|config| {
                let tcp = slow_tcp(LAG).upgrade(Version::V1Lazy);
                Ok(tcp.authenticate($security(config)).multiplex($muxer))
            });
            stack.build().unwrap()
        }};
    }
    let (member, pin) = Who::pinned();
    let tls = |_| tls::Config::new(&member.identity).unwrap();
    for (theirs, is_pinned) in [
        (
            peer_with!(member, |config| config, yamux::Config::default()),
            true,
        ),
        (
            peer_with!(member, |config| config, libp2p_mplex::Config::default()),
            true,
        ),
        (peer_with!(member, tls, yamux::Config::default()), false),
        (
            peer_with!(member, tls, libp2p_mplex::Config::default()),
            false,
        ),
    ] {
        let mut node = Who::with_identity(Keypair::generate_secp256k1());
        if is_pinned {
            node = node.ruling(&member, &pin);
        }
        let ours = (&node, build(&node));
        let security = revoke_in_a_transfer(ours, (&member, theirs), TCP, Multiaddr::clone).await;
        assert_eq!(security.map(|it| it.is_pinned()), is_pinned.then_some(true));
    }
}
