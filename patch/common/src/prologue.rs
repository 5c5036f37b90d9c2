//! A `Config` does not show its prologue, so half a handshake in memory finds out if it has one.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
    mem,
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite, FutureExt};
use libp2p_core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo};
use libp2p_identity::Keypair;
use libp2p_noise_hfs::{Config, DowngradeCheck, Error};

pub(crate) fn is_set_by(change: impl Fn(Config) -> Config) -> Result<bool, Error> {
    // No secret: this identity never leaves the function.
    let plain = Config::new(&Keypair::ed25519_from_bytes([1; 32])?)?;
    let changed = change(plain.clone());
    let id = changed.protocol_info().next().unwrap_or("/noise");

    let (there, back) = (Queue::default(), Queue::default());
    let end = |incoming: &Queue, outgoing: &Queue| Pipe {
        incoming: incoming.clone(),
        outgoing: outgoing.clone(),
    };
    let mut dialer = plain
        .with_downgrade_check(DowngradeCheck::Off)
        .upgrade_outbound(end(&back, &there), id);
    let mut listener = changed.upgrade_inbound(end(&there, &back), id);

    // The dialer writes message A, and the listener answers with B.
    (&mut dialer).now_or_never().transpose()?;
    (&mut listener).now_or_never().transpose()?;
    // Were it dropped, the user's observers and metrics would hear of an abandoned handshake.
    mem::forget(listener);

    match dialer.now_or_never() {
        Some(Ok(_)) => Ok(false),
        Some(Err(Error::BadHandshakeTag)) => Ok(true),
        Some(Err(error)) => Err(error),
        None => Err(io::Error::from(io::ErrorKind::WouldBlock).into()),
    }
}

type Queue = Arc<Mutex<VecDeque<u8>>>;

/// Wakes nobody, since its futures are polled by hand.
struct Pipe {
    incoming: Queue,
    outgoing: Queue,
}

impl AsyncRead for Pipe {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut queue = self.incoming.lock().unwrap_or_else(PoisonError::into_inner);
        match queue.is_empty() {
            true => Poll::Pending,
            false => Poll::Ready(queue.read(buffer)),
        }
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut queue = self.outgoing.lock().unwrap_or_else(PoisonError::into_inner);
        Poll::Ready(queue.write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
