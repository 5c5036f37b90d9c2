//! The work that `index.html` times: both ends of a connection, over a pipe in memory.
#![cfg_attr(not(all(feature = "ml-dsa", feature = "stock")), allow(unused))]

#[allow(dead_code, reason = "the native benches use the rest")]
#[path = "../../../../benches/common/pipe.rs"]
mod pipe;

use std::{fmt::Debug, task::Poll};

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, future::try_join};
use libp2p_core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade};
use libp2p_identity::{Keypair, PeerId};
use wasm_bindgen::prelude::wasm_bindgen;

use self::pipe::{Socket, pipe, poll_once};

trait Channel: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Channel for T {}

type Ends = [Box<dyn Channel>; 2];

/// Pairs of new peers that are ready for their first handshake. Making them is not timed.
#[wasm_bindgen]
pub struct Pairs(Vec<Box<dyn FnOnce() -> Ends>>);

#[wasm_bindgen]
pub struct Connection(Ends);

#[wasm_bindgen]
impl Pairs {
    #[wasm_bindgen(constructor)]
    pub fn new(arm: &str, count: usize) -> Self {
        Self((0..count).map(|_| prepare(arm)).collect())
    }

    /// Runs the next handshake.
    pub fn connect(&mut self) -> Connection {
        Connection(self.0.pop().unwrap()())
    }
}

#[wasm_bindgen]
impl Connection {
    /// Writes and flushes each message, and reads it at the other end.
    pub fn transfer(&mut self, size: usize, count: usize) {
        let [from, to] = &mut self.0;
        let message = vec![1; size];
        let mut buffer = vec![0; size];
        for _ in 0..count {
            finish(from.write_all(&message)).unwrap();
            finish(from.flush()).unwrap();
            finish(to.read_exact(&mut buffer)).unwrap();
        }
        assert_eq!(buffer, message);
    }
}

fn prepare(arm: &str) -> Box<dyn FnOnce() -> Ends> {
    let identities = [(); 2].map(|()| Keypair::generate_ed25519());
    match arm {
        #[cfg(feature = "stock")]
        "libp2p-noise" => {
            handshake_between(identities.map(|id| libp2p_noise::Config::new(&id).unwrap()))
        }
        #[cfg(feature = "hybrid")]
        "hybrid" => {
            handshake_between(identities.map(|id| libp2p_noise_hfs::Config::new(&id).unwrap()))
        }
        #[cfg(feature = "ml-dsa")]
        "co-signed" => {
            use libp2p_noise_hfs::{Config, KnownPeers, MlDsaKey, Rule};

            let peers = KnownPeers::new();
            handshake_between(identities.map(|id| {
                let key = MlDsaKey::generate().unwrap();
                peers.insert(
                    id.public().to_peer_id(),
                    Rule::MlDsa(vec![key.fingerprint()]),
                );
                let config = Config::new(&id)
                    .unwrap()
                    .with_known_peers(peers.clone())
                    .assume_noise_only();
                config.with_ml_dsa_key(key)
            }))
        }
        // The baseline for the sizes. It signs and verifies with an identity, as every node does,
        // so that this code does not count as added.
        _ => {
            let [id, _] = identities;
            assert!(
                id.public()
                    .verify(arm.as_bytes(), &id.sign(arm.as_bytes()).unwrap())
            );
            Box::new(|| pipe().map(|socket| Box::new(socket) as _))
        }
    }
}

fn handshake_between<U, C, E>([dialer, listener]: [U; 2]) -> Box<dyn FnOnce() -> Ends>
where
    U: OutboundConnectionUpgrade<Socket, Output = (PeerId, C), Error = E>,
    U: InboundConnectionUpgrade<Socket, Output = (PeerId, C), Error = E> + 'static,
    C: Channel + 'static,
    E: Debug,
{
    Box::new(move || {
        let [a, b] = pipe();
        let id = dialer.protocol_info().into_iter().next().unwrap();
        let both = try_join(
            dialer.upgrade_outbound(a, id.clone()),
            listener.upgrade_inbound(b, id),
        );
        let ((_, a), (_, b)) = finish(both).unwrap();
        [Box::new(a), Box::new(b)]
    })
}

/// Polls `future` until it is ready. The pipe calls no waker, and a few polls are always enough.
fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    for _ in 0..16 {
        if let Poll::Ready(output) = poll_once(&mut future) {
            return output;
        }
    }
    panic!("the pipe stalled");
}
