//! A stack's transport and behaviour with no swarm, so that a test decides each step.

use std::io;

use futures::{
    AsyncReadExt, AsyncWriteExt, StreamExt,
    future::{join, poll_fn},
};
use libp2p::{
    Multiaddr, Transport,
    core::{
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{ListenerId, TransportError},
    },
    swarm::{
        ConnectionDenied, ConnectionId, FromSwarm, ListenError, ListenFailure, NetworkBehaviour,
    },
};
use libp2p_noise_hfs::Metrics;
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::time::timeout;

use crate::{Behaviour, support::*};

fn on_quic(who: &Who) -> (Stack, Behaviour) {
    let stack = who.config.clone().bare_stack().with_timeout(PATIENCE);
    let stack = stack.with_other_transport(|_| Ok(quic(&who.identity)));
    stack.build().unwrap()
}

/// Returns the dialer's end, and then the listener's.
async fn connect(dialer: &mut Stack, listener: &mut Stack) -> (StreamMuxerBox, StreamMuxerBox) {
    let any_port = QUIC.parse().unwrap();
    listener.listen_on(ListenerId::next(), any_port).unwrap();
    let address = listener.next().await.unwrap().into_new_address().unwrap();
    let accept = async {
        let (connecting, _) = listener.next().await.unwrap().into_incoming().unwrap();
        connecting.await
    };
    let both = join(dialer.dial(address, DIAL).unwrap(), accept);
    let (dialed, accepted) = timeout(PATIENCE, both).await.unwrap();
    (dialed.unwrap().1, accepted.unwrap().1)
}

async fn end_of(muxer: &mut StreamMuxerBox) -> io::Error {
    let next_stream = poll_fn(|cx| muxer.poll_inbound_unpin(cx));
    timeout(PATIENCE, next_stream).await.unwrap().unwrap_err()
}

#[tokio::test]
async fn closing_a_stream_or_a_connection_reaches_the_peer_before_it_is_dropped() {
    let [(mut dialer, _), (mut listener, _)] = [on_quic(&Who::new()), on_quic(&Who::new())];
    let (mut ours, mut theirs) = connect(&mut dialer, &mut listener).await;
    let mut sending = poll_fn(|cx| ours.poll_outbound_unpin(cx)).await.unwrap();
    sending.write_all(b"all of it").await.unwrap();
    sending.close().await.unwrap();

    let mut receiving = poll_fn(|cx| theirs.poll_inbound_unpin(cx)).await.unwrap();
    let mut received = Vec::new();
    let to_the_end = timeout(PATIENCE, receiving.read_to_end(&mut received));
    to_the_end.await.unwrap().unwrap();
    assert_eq!(received, b"all of it");

    poll_fn(|cx| ours.poll_close_unpin(cx)).await.unwrap();
    let cause = causes(&end_of(&mut theirs).await);
    assert!(cause.contains("closed by peer"), "{cause}");
}

#[tokio::test]
async fn a_visitor_that_leaves_without_a_word_has_not_refused_this_node() {
    let mut registry = Registry::default();
    let who = Who::new().with(|config| config.with_metrics(Metrics::new(&mut registry)));
    let [(mut visitor, _), (mut node, _)] = [on_quic(&Who::new()), on_quic(&who)];
    let (theirs, mut ours) = connect(&mut visitor, &mut node).await;
    theirs.close().await.unwrap();
    end_of(&mut ours).await;
    let mut page = String::new();
    encode(&mut page, &registry).unwrap();
    assert!(page.contains("early_hang_ups_total 0\n"), "{page}");
}

#[tokio::test]
async fn a_connection_that_is_gone_vouches_for_no_other_at_its_address() {
    let peer = Who::new();
    let (_peer, address) = peer.serve(Secure::Transport, TCP).await;
    let stack = Who::new().bare_stack().with_tcp_config(Default::default());
    let (mut transport, mut behaviour) = stack.build().unwrap();
    let mut is_admitted = |number| {
        let id = ConnectionId::new_unchecked(number);
        let (role, port_use) = (DIAL.role, DIAL.port_use);
        behaviour
            .handle_established_outbound_connection(id, peer.id(), &address, role, port_use)
            .is_ok()
    };
    let dial = transport.dial(address.clone(), DIAL).unwrap();
    let connection = dial.await.unwrap();
    assert!(is_admitted(1));
    drop(connection);
    assert!(!is_admitted(2));
}

#[tokio::test]
async fn a_connection_that_another_behaviour_denies_is_forgotten() {
    let (_transport, mut behaviour) = on_quic(&Who::new());
    let (id, peer) = (ConnectionId::new_unchecked(1), Who::new().id());
    let address: Multiaddr = QUIC.parse().unwrap();
    behaviour
        .handle_established_inbound_connection(id, peer, &address, &address)
        .unwrap();
    assert_eq!(format!("{behaviour:?}"), "Behaviour { connections: 1, .. }");

    let cause = ConnectionDenied::new("too many connections");
    behaviour.on_swarm_event(FromSwarm::ListenFailure(ListenFailure {
        local_addr: &address,
        send_back_addr: &address,
        error: &ListenError::Denied { cause },
        connection_id: id,
        peer_id: Some(peer),
    }));
    assert_eq!(behaviour.connections().count(), 0);
}

#[tokio::test]
async fn an_address_without_a_name_that_no_transport_takes_is_not_supported() {
    let stack = Who::new().bare_stack().with_tcp_config(Default::default());
    let stack = stack.with_dns_config(test_zone(), Default::default());
    let (mut transport, _) = stack.build().unwrap();
    assert!(matches!(
        transport.dial("/memory/1".parse().unwrap(), DIAL),
        Err(TransportError::MultiaddrNotSupported(_))
    ));
}
