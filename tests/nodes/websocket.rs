//! The stack's WebSocket dialer, as a proxy or a server sees it.

use std::sync::Arc;

use futures::{AsyncReadExt as _, AsyncWriteExt as _};
use futures_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs, version::TLS12},
};
use libp2p::{Multiaddr, multiaddr::Protocol, swarm::dial_opts::DialOpts};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::{
    stack::{own_certificate, port, start},
    support::*,
};

/// Terminates TLS 1.2 for one connection to `target`. Returns its `/wss` address, its certificate,
/// and a task that ends with all that the dialer has sent. That task fails unless TLS was closed.
async fn tls_1_2_proxy(target: &Multiaddr) -> (Multiaddr, Vec<u8>, JoinHandle<Vec<u8>>) {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = issued.key_pair.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_protocol_versions(&[&TLS12])
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let front_port = front.local_addr().unwrap().port();
    let target_port = port(target);

    let sent = tokio::spawn(async move {
        let socket = front.accept().await.unwrap().0.compat();
        let (mut from_dialer, mut to_dialer) = acceptor.accept(socket).await.unwrap().split();
        let target = TcpStream::connect(("127.0.0.1", target_port)).await;
        let (from_target, mut to_target) = target.unwrap().compat().split();
        tokio::spawn(async move { futures::io::copy(from_target, &mut to_dialer).await });
        let mut sent = Vec::new();
        let mut buffer = [0; 4096];
        while let length @ 1.. = from_dialer.read(&mut buffer).await.unwrap() {
            sent.extend_from_slice(&buffer[..length]);
            to_target.write_all(&buffer[..length]).await.ok();
        }
        sent
    });
    let address = format!("/dns4/localhost/tcp/{front_port}/wss");
    (address.parse().unwrap(), issued.cert.der().to_vec(), sent)
}

#[tokio::test]
async fn a_proxy_with_only_tls_1_2_is_reached_and_sees_an_orderly_close() {
    let (_peer, target) = Who::new().serve(Secure::Stock, WEBSOCKET).await;
    let (address, root, sent) = tls_1_2_proxy(&target).await;
    let node = start(&Who::new(), (root, own_certificate().1));
    let id = node.dial(&[&address]);
    node.identified(id).await;
    assert!(node.with(|swarm, _| swarm.close_connection(id)));

    let sent = tokio::time::timeout(PATIENCE, sent).await.unwrap().unwrap();
    // A final Close frame with two masked bytes, which are the status.
    let &[opcode, length, mask_0, mask_1, _, _, high, low] = sent.last_chunk().unwrap();
    assert_eq!([opcode, length], [0x88, 0x82]);
    assert_eq!(u16::from_be_bytes([high ^ mask_0, low ^ mask_1]), 1000);
}

#[tokio::test]
async fn a_dial_comes_from_the_port_that_the_node_listens_on() {
    let node = start(&Who::new(), own_certificate());
    let own_port = port(&node.listen(WEBSOCKET).await);
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server_port = Protocol::Tcp(server.local_addr().unwrap().port());
    let address: Multiaddr = WEBSOCKET.parse().unwrap();
    let address = address.replace(1, |_| Some(server_port)).unwrap();

    node.dial_with(DialOpts::from(address));
    let (_socket, source) = server.accept().await.unwrap();
    assert_eq!(source.port(), own_port);
}
