//! The TCP transport below WebSocket.
//!
//! The listener and the dialer share it, so that a dial can come from the listener's port.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};

use futures::{AsyncRead, AsyncWrite};

use super::version::{
    core::{
        Multiaddr, Transport,
        transport::{Boxed, DialOpts, ListenerId, TransportError, TransportEvent},
    },
    tcp,
};
use crate::{lock::lock, stack::activity::note_received};

#[derive(Clone)]
pub(super) struct SharedTcp(Arc<Mutex<Boxed<Socket>>>);

impl SharedTcp {
    pub(super) fn new(tcp: tcp::tokio::Transport) -> Self {
        Self(Arc::new(Mutex::new(
            tcp.map(|stream, _| Socket(stream)).boxed(),
        )))
    }
}

impl Transport for SharedTcp {
    type Output = Socket;
    type Error = io::Error;
    type ListenerUpgrade = <Boxed<Socket> as Transport>::ListenerUpgrade;
    type Dial = <Boxed<Socket> as Transport>::Dial;

    fn listen_on(
        &mut self,
        id: ListenerId,
        address: Multiaddr,
    ) -> Result<(), TransportError<io::Error>> {
        lock(&self.0).listen_on(id, address)
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        lock(&self.0).remove_listener(id)
    }

    fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<io::Error>> {
        lock(&self.0).dial(address, options)
    }

    fn poll(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, io::Error>> {
        Pin::new(&mut *lock(&self.0)).poll(cx)
    }
}

/// Reports what it receives, so that a peer which has sent its HTTP request does not count as silent.
pub(super) struct Socket(tcp::tokio::TcpStream);

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = Pin::new(&mut self.0).poll_read(cx, buffer);
        if read.is_ready() {
            note_received();
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_close(cx)
    }
}
