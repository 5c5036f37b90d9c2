//! Nodes that are built as real programs build theirs. Each revokes a peer in a transfer.

use std::time::Duration;

use libp2p::{
    Multiaddr, Transport,
    core::{muxing::StreamMuxerBox, transport::MemoryTransport},
    metrics::{BandwidthTransport, Registry},
    tcp, yamux,
};

use crate::support::{transfer::revoke_in_a_transfer, *};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn with_its_own_settings_and_resolver_and_a_bandwidth_counter() {
    let build = |who: &Who, registry: &mut Registry| {
        let (transport, behaviour) = who
            .config_with_rules()
            .stack()
            .with_tcp_config(tcp::Config::default().ttl(32).listen_backlog(16))
            .with_yamux_config(yamux::Config::default())
            .with_quic_config(|mut quic| {
                quic.keep_alive_interval = Duration::from_secs(2);
                quic.max_stream_data = 1 << 20;
                quic.disable_path_mtu_discovery()
            })
            .with_dns_config(test_zone(), Default::default())
            .build()
            .unwrap();
        let counted = BandwidthTransport::new(transport, registry)
            .map(|(peer, muxer), _| (peer, StreamMuxerBox::new(muxer)));
        (counted.boxed(), behaviour)
    };
    for route in [TCP, QUIC] {
        let (member, pin) = Who::pinned();
        // A pin keeps its peer off QUIC.
        let node = match route {
            TCP => Who::new().ruling(&member, &pin),
            _ => Who::new(),
        };
        let mut registry = Registry::default();
        let ours = (&node, build(&node, &mut registry));
        let theirs = (&member, build(&member, &mut Registry::default()));
        let security =
            revoke_in_a_transfer(ours, theirs, route, |address| dnsaddr(&[address])).await;
        assert_eq!(
            security.map(|it| it.is_pinned()),
            (route == TCP).then_some(true)
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn with_only_the_memory_transport() {
    let build = |who: &Who| {
        let stack = who
            .config_with_rules()
            .bare_stack()
            .with_other_transport(|config| {
                Ok(config.transport(MemoryTransport::default(), yamux::Config::default()))
            });
        stack.build().unwrap()
    };
    let (member, pin) = Who::pinned();
    let node = Who::new().ruling(&member, &pin);
    let ours = (&node, build(&node));
    let theirs = (&member, build(&member));
    let security = revoke_in_a_transfer(ours, theirs, "/memory/0", Multiaddr::clone).await;
    assert!(security.unwrap().is_pinned());
}
