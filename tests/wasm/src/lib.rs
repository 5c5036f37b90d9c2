//! The crate with its default features, in WebAssembly. `.ci/wasm` runs this under Node.
#![cfg(test)]

use std::sync::mpsc::channel;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, future::join};
use libp2p_core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade};
use libp2p_identity::{Keypair, PeerId};
use libp2p_noise_hfs::{Config, Output, Protocol};
use tokio::io::{DuplexStream, duplex};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};
use wasm_bindgen_test::wasm_bindgen_test;

const HYBRID: &str = "/noise-mlkem768-hfs/0.2.0";

fn identity(seed: u8) -> Keypair {
    Keypair::ed25519_from_bytes([seed; 32]).unwrap()
}

async fn connect(dialer: Config, listener: Config) -> [(PeerId, Output<Compat<DuplexStream>>); 2] {
    let (a, b) = duplex(4096);
    let dialing = dialer.upgrade_outbound(a.compat(), HYBRID);
    let (dialer, listener) = join(dialing, listener.upgrade_inbound(b.compat(), HYBRID)).await;
    [dialer.unwrap(), listener.unwrap()]
}

async fn trade(stream: impl AsyncRead + AsyncWrite, data: &[u8]) -> Vec<u8> {
    let ((mut reader, mut writer), mut received) = (stream.split(), Vec::new());
    let send = async { writer.write_all(data).await.and(writer.close().await) };
    let (sent, read) = join(send, reader.read_to_end(&mut received)).await;
    sent.and(read).unwrap();
    received
}

#[wasm_bindgen_test]
async fn a_hybrid_handshake_carries_data_both_ways() {
    let [dialer, listener] = [1, 2].map(|seed| Config::new(&identity(seed)).unwrap());
    let [(listener_id, dialer), (dialer_id, listener)] = connect(dialer, listener).await;
    assert_eq!(
        [dialer_id, listener_id],
        [1, 2].map(|seed| identity(seed).public().to_peer_id())
    );
    assert_eq!(
        [dialer.protocol(), listener.protocol()],
        [Protocol::Hybrid; 2]
    );

    let (up, down) = (vec![1; 200_000], vec![2; 100_000]);
    let (at_dialer, at_listener) = join(trade(dialer, &up), trade(listener, &down)).await;
    assert!(at_dialer == down && at_listener == up);
}

#[wasm_bindgen_test]
async fn randomness_and_the_clock_come_from_the_host() {
    let (sender, durations) = channel();
    let config = Config::new(&identity(1)).unwrap();
    let config = config.with_observer(move |event| sender.send(event.duration()).unwrap());

    let [(_, first), _] = connect(config.clone(), config.clone()).await;
    let [(_, second), _] = connect(config.clone(), config).await;
    assert_ne!(first.handshake_hash(), second.handshake_hash());
    assert_eq!(
        durations
            .try_iter()
            .filter(|duration| !duration.is_zero())
            .count(),
        4
    );
}
