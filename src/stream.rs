//! The encrypted stream that follows a handshake.

use std::{
    fmt,
    io::{self, IoSlice},
    ops::Range,
    pin::Pin,
    task::{Context, Poll, Waker, ready},
};

use futures::{AsyncRead, AsyncWrite};

use crate::{
    config::{ConnectionHandle, Task},
    crypto::{self, SelectedBackend, TAG_LEN},
    error::Error,
    frame::{COPY_LEN, Framed, MAX_BODY_LEN},
    layers::Handle,
    noise::{Protocol, Session},
    payload::VerifiedPeer,
    security::Security,
};

const MAX_PLAINTEXT_LEN: usize = MAX_BODY_LEN - TAG_LEN;

/// After this many frames without plaintext a read yields, so that a peer cannot hold the executor.
const MAX_EMPTY_FRAMES_PER_POLL: usize = 32;

/// An authenticated, encrypted connection over the socket `T`.
///
/// - Writes are gathered into frames of up to 65,519 bytes. **Flush or close** to send the last
///   one. At most one frame waits for the socket; after that, writes are `Pending`.
/// - A socket error permanently ends that direction. A frame that fails authentication ends both
///   directions, with [`io::ErrorKind::InvalidData`].
/// - With the feature `rules`, a connection can be revoked. Both directions then fail with
///   [`io::ErrorKind::PermissionDenied`], which wraps an [`Error::Refused`].
/// - A socket that ends inside a frame gives [`io::ErrorKind::UnexpectedEof`]. Noise has no
///   closing message, so an end *between* frames reads as the end of the stream, whoever caused it.
///
/// A swarm hands the `Output` to its muxer. Without a swarm, run the upgrade on any socket:
///
/// ```
/// use futures::{AsyncReadExt, AsyncWriteExt, future::try_join};
/// use libp2p::core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade};
/// use libp2p::identity::Keypair;
/// use libp2p_noise_hfs::{Config, Protocol};
/// # use tokio_util::compat::TokioAsyncReadCompatExt;
///
/// # futures::executor::block_on(async {
/// # let (a, b) = tokio::io::duplex(4096);
/// # let (dialer_socket, listener_socket) = (a.compat(), b.compat());
/// let id = "/noise-mlkem768-hfs/0.2.0";
/// let alice = Keypair::generate_ed25519();
/// let bob = Keypair::generate_ed25519();
/// let ((peer, mut to_bob), (_, mut to_alice)) = try_join(
///     Config::new(&alice)?.upgrade_outbound(dialer_socket, id),
///     Config::new(&bob)?.upgrade_inbound(listener_socket, id),
/// )
/// .await?;
///
/// // The handshake proves who the peer is. Whether that is the right peer is yours to check.
/// assert_eq!(peer, bob.public().to_peer_id());
/// assert_eq!(to_bob.protocol(), Protocol::Hybrid);
/// assert_eq!(to_bob.handshake_hash(), to_alice.handshake_hash());
///
/// to_bob.write_all(b"hello").await?;
/// to_bob.close().await?;
/// let mut greeting = String::new();
/// to_alice.read_to_string(&mut greeting).await?;
/// assert_eq!(greeting, "hello");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// # }).unwrap();
/// ```
pub struct Output<T> {
    framed: Framed<T>,
    session: Session<SelectedBackend>,
    security: Security,
    pub(crate) handle: Handle,
    /// The part of the current frame's body that is decrypted and not yet read.
    plaintext: Range<usize>,
    read_failure: Option<io::ErrorKind>,
    write_failure: Option<io::ErrorKind>,
    /// The task that last waited to write, which must learn of a bad frame too.
    waiting_writer: Option<Waker>,
    close: Close,
}

#[derive(Clone, Copy, PartialEq)]
enum Close {
    NotAsked,
    Flushing,
    ClosingSocket,
    Done,
}

impl<T> Output<T> {
    /// Takes a `VerifiedPeer`, so that no stream can be made without one.
    pub(crate) fn new(
        mut framed: Framed<T>,
        session: Session<SelectedBackend>,
        security: Security,
        _verified: &VerifiedPeer,
        handle: Handle,
    ) -> Self {
        framed.park();
        Self {
            framed,
            session,
            security,
            handle,
            plaintext: 0..0,
            read_failure: None,
            write_failure: None,
            waiting_writer: None,
            close: Close::NotAsked,
        }
    }

    /// The handshake that made this connection.
    pub fn protocol(&self) -> Protocol {
        self.security.protocol()
    }

    /// How this connection is secured.
    pub fn security(&self) -> Security {
        self.security
    }

    /// The Noise handshake hash: the same at both ends, and unique to this connection. Sign it to
    /// bind something to the channel. It is not a secret, so never use it as a key.
    pub fn handshake_hash(&self) -> [u8; 32] {
        self.session.hash
    }
}

impl<T> fmt::Debug for Output<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output")
            .field("protocol", &self.protocol())
            .field("peer", &self.handle.hang_up_watch().peer)
            .finish_non_exhaustive()
    }
}

impl<T: AsyncRead + Unpin> Output<T> {
    /// Decrypts frames until one has plaintext. Leaves none at the end of the stream.
    fn poll_plaintext(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        for _ in 0..MAX_EMPTY_FRAMES_PER_POLL {
            let received = ready!(self.framed.poll_receive(cx));
            if !matches!(received, Ok(true)) {
                self.handle.hang_up_watch().note_hang_up();
                return Poll::Ready(received.map(drop));
            }
            self.handle.hang_up_watch().expect_no_answer();
            let cipher = &mut self.session.receive;
            match cipher.decrypt(&[], self.framed.received(), || crypto::Error::BadFrameTag) {
                Ok([]) => {}
                Ok(plaintext) => {
                    self.plaintext = 0..plaintext.len();
                    return Poll::Ready(Ok(()));
                }
                Err(error) => {
                    // Someone is tampering with this connection, so stop writing to it too.
                    self.write_failure = Some(io::ErrorKind::InvalidData);
                    if let Some(writer) = self.waiting_writer.take() {
                        writer.wake();
                    }
                    let error = io::Error::new(io::ErrorKind::InvalidData, Error::from(error));
                    return Poll::Ready(Err(error));
                }
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Output<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        this.handle.check()?;
        repeat_failure(this.read_failure)?;
        if buf.is_empty() {
            return Poll::Ready(Ok(0));
        }
        if this.plaintext.is_empty() {
            let Poll::Ready(result) = this.poll_plaintext(cx) else {
                return this.handle.wait(Task::Reader, cx);
            };
            result.inspect_err(|error| this.read_failure = Some(error.kind()))?;
        }
        let plaintext = &this.framed.received()[this.plaintext.clone()];
        let count = plaintext.len().min(buf.len());
        for (to, from) in buf
            .chunks_mut(COPY_LEN)
            .zip(plaintext[..count].chunks(COPY_LEN))
        {
            to[..from.len()].copy_from_slice(from);
        }
        this.plaintext.start += count;
        if this.plaintext.is_empty() {
            this.plaintext = 0..0;
            this.framed.release_received();
        }
        Poll::Ready(Ok(count))
    }
}

impl<T: AsyncWrite + Unpin> Output<T> {
    fn check_writable(&self) -> io::Result<()> {
        self.handle.check()?;
        repeat_failure(self.write_failure)
    }

    /// Runs one step of the write direction, and remembers if it fails.
    fn poll_write_step(
        &mut self,
        cx: &mut Context<'_>,
        step: impl FnOnce(&mut Self, &mut Context<'_>) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<()>> {
        let Poll::Ready(result) = step(self, cx) else {
            self.waiting_writer = Some(cx.waker().clone());
            return self.handle.wait(Task::Writer, cx);
        };
        Poll::Ready(result.inspect_err(|error| {
            self.write_failure = Some(error.kind());
            self.handle.hang_up_watch().note_hang_up();
        }))
    }

    /// Seals the gathered plaintext if it has `minimum` bytes, and sends what is sealed.
    fn poll_send(&mut self, cx: &mut Context<'_>, minimum: usize) -> Poll<io::Result<()>> {
        let writer = self.framed.outgoing();
        if writer.unfinished_len() >= minimum {
            writer
                .finish(|buffer, start| self.session.send.encrypt(&[], buffer, start))
                .map_err(io::Error::other)?;
        }
        self.framed.poll_send(cx)
    }

    fn poll_send_all(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // At least one byte: other implementations take an empty frame for the end of the stream.
        ready!(self.poll_send(cx, 1))?;
        self.framed.poll_flush(cx)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Output<T> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        this.check_writable()?;
        if this.close != Close::NotAsked {
            let error = io::Error::new(io::ErrorKind::BrokenPipe, "write after close");
            return Poll::Ready(Err(error));
        }
        if bufs.iter().all(|buf| buf.is_empty()) {
            return Poll::Ready(Ok(0));
        }
        ready!(this.poll_write_step(cx, |this, cx| this.poll_send(cx, MAX_PLAINTEXT_LEN)))?;

        let writer = this.framed.outgoing();
        let before = writer.unfinished_len();
        for buf in bufs {
            let room = MAX_PLAINTEXT_LEN - writer.unfinished_len();
            writer.append(&buf[..buf.len().min(room)], TAG_LEN);
        }
        Poll::Ready(Ok(writer.unfinished_len() - before))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.check_writable()?;
        self.get_mut()
            .poll_write_step(cx, |this, cx| match this.close {
                Close::NotAsked | Close::Flushing => this.poll_send_all(cx),
                // All was flushed, and some sockets fail a flush once they have begun to close.
                Close::ClosingSocket | Close::Done => Poll::Ready(Ok(())),
            })
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.check_writable()?;
        self.handle.hang_up_watch().expect_no_answer();
        self.get_mut().poll_write_step(cx, |this, cx| {
            loop {
                this.close = match this.close {
                    Close::NotAsked => Close::Flushing,
                    Close::Flushing => {
                        ready!(this.poll_send_all(cx))?;
                        Close::ClosingSocket
                    }
                    Close::ClosingSocket => {
                        ready!(this.framed.poll_close(cx))?;
                        Close::Done
                    }
                    Close::Done => return Poll::Ready(Ok(())),
                };
            }
        })
    }
}

/// A direction that has failed keeps failing, and its socket is not polled again.
#[inline]
fn repeat_failure(failure: Option<io::ErrorKind>) -> io::Result<()> {
    let kind = match failure {
        None => return Ok(()),
        // These two invite the caller to try again, which would never end.
        Some(io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => io::ErrorKind::Other,
        Some(kind) => kind,
    };
    Err(io::Error::new(kind, "the connection failed earlier"))
}
