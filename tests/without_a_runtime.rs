//! A node on the memory transport alone, with no runtime and no executor.
#![cfg(all(feature = "ml-dsa", feature = "swarm"))]

use std::{io, pin::pin};

use futures::{
    AsyncReadExt, AsyncWriteExt, StreamExt,
    executor::block_on,
    future::{Either, join, poll_immediate, select},
};
use libp2p::{
    StreamProtocol, Swarm,
    core::transport::MemoryTransport,
    identity::Keypair,
    swarm::{self, NetworkBehaviour, SwarmEvent},
    yamux,
};
use libp2p_noise_hfs::{Behaviour, Config, KnownPeers, MlDsaKey, Rule};

const PROTOCOL: StreamProtocol = StreamProtocol::new("/test");

#[derive(NetworkBehaviour)]
struct Node {
    security: Behaviour,
    streams: libp2p_stream::Behaviour,
}

/// A node that `rules` pin.
fn new_member(rules: &KnownPeers) -> Swarm<Node> {
    let identity = Keypair::generate_ed25519();
    let id = identity.public().to_peer_id();
    let key = MlDsaKey::generate().unwrap();
    rules.insert(id, Rule::MlDsa(vec![key.fingerprint()]));
    let (transport, security) = Config::new(&identity)
        .unwrap()
        .with_known_peers(rules.clone())
        .with_ml_dsa_key(key)
        .bare_stack()
        .with_other_transport(|config| {
            Ok(config.transport(MemoryTransport::default(), yamux::Config::default()))
        })
        .build()
        .unwrap();
    let streams = libp2p_stream::Behaviour::new();
    Swarm::new(
        transport,
        Node { security, streams },
        id,
        swarm::Config::without_executor(),
    )
}

#[test]
fn a_pinned_peer_is_revoked_in_the_middle_of_a_transfer() {
    let rules = KnownPeers::new();
    let [mut node, mut peer] = [(); 2].map(|()| new_member(&rules));
    let [node_id, peer_id] = [&node, &peer].map(|swarm| *swarm.local_peer_id());
    let mut incoming = node
        .behaviour()
        .streams
        .new_control()
        .accept(PROTOCOL)
        .unwrap();
    let mut control = peer.behaviour().streams.new_control();
    node.listen_on("/memory/0".parse().unwrap()).unwrap();
    let Some(SwarmEvent::NewListenAddr { address, .. }) = block_on(node.next()) else {
        panic!("cannot listen");
    };
    peer.dial(address.with_p2p(node_id).unwrap()).unwrap();

    let transfer = pin!(async {
        let mut sending = control.open_stream(node_id, PROTOCOL).await.unwrap();
        sending.write_all(b"the first half").await.unwrap();
        let (_, mut receiving) = incoming.next().await.unwrap();
        receiving.read_exact(&mut [0; 14]).await.unwrap();
        (sending, receiving)
    });
    let swarms = join(node.by_ref().count(), peer.by_ref().count());
    let Either::Left(((_sending, mut receiving), _)) = block_on(select(transfer, pin!(swarms)))
    else {
        panic!("a swarm ended");
    };

    // The swarms rest now, so only the change of the rules can end this read.
    let mut buffer = [0];
    let error = block_on(async {
        let mut read = receiving.read(&mut buffer);
        assert!(poll_immediate(&mut read).await.is_none());
        rules.insert(peer_id, Rule::Deny);
        read.await.unwrap_err()
    });
    assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
}
