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

use crate::{
    Config, Error, Output, Policy,
    crypto::FixedEntropy,
    protocol::{CLASSICAL_ID, HYBRID_ID},
    upgrade::upgrade,
};

pub(super) const ROLES: [Endpoint; 2] = [Endpoint::Dialer, Endpoint::Listener];

pub(super) static CONFIGS: LazyLock<[Config; 2]> = LazyLock::new(|| {
    [1, 2].map(|seed| {
        let identity = Keypair::ed25519_from_bytes([seed; 32]).unwrap();
        let config = Config::from_entropy(&identity, &mut FixedEntropy(&[seed; 32])).unwrap();
        config.with_policy(Policy::AcceptHybrid)
    })
});

/// Messages A, B and C with their lengths: hybrid, then classical.
static HONEST: LazyLock<[[Vec<u8>; 3]; 2]> = LazyLock::new(|| {
    [0, 1].map(|mode| {
        let sent_by = |role, input: &[u8]| {
            let mut socket = Playback::new(input, usize::MAX);
            drop(handshake(mode, role, &mut socket));
            socket.sent
        };
        let a = sent_by(0, &[]);
        let b = sent_by(1, &a);
        let c = sent_by(0, &b).split_off(a.len());
        [a, b, c]
    })
});

pub(super) fn honest_messages(mode: u8) -> &'static [Vec<u8>; 3] {
    &HONEST[usize::from(mode % 2)]
}

pub(super) fn handshake<T: AsyncRead + AsyncWrite + Unpin>(
    mode: u8,
    role: usize,
    socket: T,
) -> Result<Output<T>, Error> {
    let id = [HYBRID_ID, CLASSICAL_ID][usize::from(mode % 2)];
    let entropy = FixedEntropy(&[[0x30; 96], [0x40; 96]][role]);
    let upgrade = upgrade(CONFIGS[role].clone(), socket, ROLES[role], id, entropy);
    spin(upgrade).map(|(_, output)| output)
}

/// `Playback` is never pending twice in a row, so this ends.
pub(super) fn spin<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
    }
}

/// Every other call is pending, and the others move up to `step` bytes.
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
