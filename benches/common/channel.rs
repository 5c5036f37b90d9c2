//! Any secure channel, behind one interface.

use std::{
    cell::OnceCell,
    fmt::Debug,
    task::Poll,
    time::{Duration, Instant},
};

use futures::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, FutureExt, future::LocalBoxFuture,
};
use libp2p::{
    PeerId,
    core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
};

use super::pipe::{Socket, poll_once};

pub trait Channel: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Channel for T {}

pub type End = Box<dyn Channel>;

/// Starts a handshake: the dialer's half, then the listener's.
type Start = Box<dyn FnOnce([Socket; 2]) -> [LocalBoxFuture<'static, End>; 2]>;

pub struct Arm {
    prepare: Box<dyn Fn(Configs) -> Start>,
}

enum Configs {
    /// Whatever the arm makes for each handshake.
    OfTheArm,
    /// Clones of one pair, as all connections between two nodes have.
    Shared,
}

/// A handshake whose set-up, which is not measured, is done.
pub struct Prepared(Start);

impl Arm {
    /// `configs` makes the upgrades of a dialer and a listener.
    pub fn of<U, Out, In, E>(configs: impl Fn() -> [U; 2] + 'static) -> Self
    where
        U: OutboundConnectionUpgrade<Socket, Output = (PeerId, Out), Error = E>,
        U: InboundConnectionUpgrade<Socket, Output = (PeerId, In), Error = E> + Clone + 'static,
        Out: Channel + 'static,
        In: Channel + 'static,
        E: Debug + 'static,
    {
        fn boxed<C: Channel + 'static, E: Debug>(result: Result<(PeerId, C), E>) -> End {
            Box::new(result.unwrap().1)
        }
        let shared = OnceCell::new();
        let prepare = move |choice| -> Start {
            let [dialer, listener] = match choice {
                Configs::OfTheArm => configs(),
                Configs::Shared => shared.get_or_init(&configs).clone(),
            };
            let id = dialer.protocol_info().into_iter().next().unwrap();
            Box::new(move |[a, b]| {
                [
                    dialer
                        .upgrade_outbound(a, id.clone())
                        .map(boxed)
                        .boxed_local(),
                    listener.upgrade_inbound(b, id).map(boxed).boxed_local(),
                ]
            })
        };
        Self {
            prepare: Box::new(prepare),
        }
    }

    pub fn prepare(&self) -> Prepared {
        Prepared((self.prepare)(Configs::OfTheArm))
    }

    pub fn connect(&self, sockets: [Socket; 2]) -> [End; 2] {
        self.prepare().connect(sockets).0
    }

    /// For counting memory. A connection keeps part of its config alive, which a node has once.
    pub fn connect_with_shared_configs(&self, sockets: [Socket; 2]) -> [End; 2] {
        Prepared((self.prepare)(Configs::Shared)).connect(sockets).0
    }
}

impl Prepared {
    /// The two ends, and the time spent polling each.
    pub fn connect(self, sockets: [Socket; 2]) -> ([End; 2], [Duration; 2]) {
        let mut halves = self.0(sockets);
        let mut ends = [None, None];
        let mut busy = [Duration::ZERO; 2];
        for role in [0, 1].into_iter().cycle().take(16) {
            if ends[role].is_none() {
                let started = Instant::now();
                if let Poll::Ready(end) = poll_once(&mut halves[role]) {
                    ends[role] = Some(end);
                }
                busy[role] += started.elapsed();
            }
        }
        (ends.map(|end| end.expect("the handshake stalled")), busy)
    }
}

/// Writes and flushes `message`, then reads until `Pending`, as a muxer does. `buffer` must be
/// longer than `message`.
pub fn transfer(from: &mut End, to: &mut End, message: &[u8], buffer: &mut [u8]) {
    assert!(matches!(
        poll_once(&mut from.write_all(message)),
        Poll::Ready(Ok(()))
    ));
    assert!(matches!(poll_once(&mut from.flush()), Poll::Ready(Ok(()))));
    let mut received = 0;
    while let Poll::Ready(count) = poll_once(&mut to.read(&mut buffer[received..])) {
        let count = count.unwrap();
        assert!(count > 0);
        received += count;
    }
    assert_eq!(received, message.len());
}
