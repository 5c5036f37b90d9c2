//! Two peers whose every key is fixed, and a socket that plays back bytes.

use std::{
    io::{self, Read},
    pin::{Pin, pin},
    sync::LazyLock,
    task::{Context, Poll, Waker},
};

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::Endpoint;
use libp2p_identity::Keypair;

use crate::{Config, Error, Output, Policy, Protocol, crypto::FixedEntropy, upgrade::upgrade};

pub(super) static DIALER: LazyLock<Config> = LazyLock::new(|| fixed_config(1));
static LISTENER: LazyLock<Config> = LazyLock::new(|| fixed_config(2));

fn fixed_config(seed: u8) -> Config {
    let identity = Keypair::ed25519_from_bytes([seed; 32]).unwrap();
    let config = Config::from_entropy(&identity, &mut FixedEntropy(&[seed; 32])).unwrap();
    config.with_policy(Policy::AcceptHybrid)
}

/// The protocol that the first byte of an input picks.
pub(super) fn protocol_of(mode: u8) -> Protocol {
    match mode % 2 {
        0 => Protocol::Hybrid,
        _ => Protocol::Classical,
    }
}

/// The messages of a handshake between the two fixed peers, each with its length prefix.
pub(super) struct Transcript {
    pub(super) a: Vec<u8>,
    pub(super) b: Vec<u8>,
    pub(super) c: Vec<u8>,
}

impl Transcript {
    pub(super) fn of(protocol: Protocol) -> &'static Self {
        static HYBRID: LazyLock<Transcript> =
            LazyLock::new(|| Transcript::record(Protocol::Hybrid));
        static CLASSICAL: LazyLock<Transcript> =
            LazyLock::new(|| Transcript::record(Protocol::Classical));
        match protocol {
            Protocol::Hybrid => &HYBRID,
            Protocol::Classical => &CLASSICAL,
        }
    }

    /// Runs each side until its input ends, and feeds what it sent to the other.
    fn record(protocol: Protocol) -> Self {
        let sent_by = |role, input: &[u8]| {
            let mut socket = Playback::new(input, usize::MAX);
            drop(handshake(protocol, role, &mut socket));
            socket.sent
        };
        let a = sent_by(Endpoint::Dialer, &[]);
        let b = sent_by(Endpoint::Listener, &a);
        let c = sent_by(Endpoint::Dialer, &b).split_off(a.len());
        Self { a, b, c }
    }
}

/// Runs one of the two fixed peers. Its ephemeral keys are fixed too.
pub(super) fn handshake<T: AsyncRead + AsyncWrite + Unpin>(
    protocol: Protocol,
    role: Endpoint,
    socket: T,
) -> Result<Output<T>, Error> {
    let (config, entropy) = match role {
        Endpoint::Dialer => (DIALER.clone(), FixedEntropy(&[0x30; 96])),
        Endpoint::Listener => (LISTENER.clone(), FixedEntropy(&[0x40; 96])),
    };
    let (_peer, output) = spin(upgrade(config, socket, role, protocol.id(), entropy))?;
    Ok(output)
}

/// Polls `future` until it is ready. `Playback` is never pending twice in a row, so this ends.
pub(super) fn spin<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    let mut cx = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut cx) {
            return output;
        }
    }
}

/// A socket that reads from `input` and keeps what is written. Every second read or write is
/// pending, and the others move up to `step` bytes.
pub(super) struct Playback<'a> {
    input: &'a [u8],
    step: usize,
    is_ready: bool,
    pub(super) sent: Vec<u8>,
}

impl<'a> Playback<'a> {
    pub(super) fn new(input: &'a [u8], step: usize) -> Self {
        Self {
            input,
            step,
            is_ready: false,
            sent: Vec::new(),
        }
    }

    fn poll_step(&mut self, wanted: usize) -> Poll<usize> {
        self.is_ready = !self.is_ready;
        if self.is_ready {
            Poll::Ready(wanted.min(self.step))
        } else {
            Poll::Pending
        }
    }
}

impl AsyncRead for Playback<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_step(buf.len())
            .map(|count| self.input.read(&mut buf[..count]))
    }
}

impl AsyncWrite for Playback<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_step(buf.len())
            .map(|count| io::Write::write(&mut self.sent, &buf[..count]))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
