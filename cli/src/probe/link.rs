//! A connection to a node, with the layers that come before multistream-select.

use std::{io, net::SocketAddr, path::Path};

use futures::{AsyncRead, AsyncWrite};
use libp2p::{
    Multiaddr,
    pnet::{PnetConfig, PreSharedKey},
};
use tokio::{io::AsyncWriteExt, net::TcpStream};
use tokio_util::compat::TokioAsyncReadCompatExt;

use super::{
    swarm_key::{self, SwarmKey},
    websocket::WebSocket,
};
use crate::exit::Fatal;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Stream = Box<dyn Duplex>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub socket: SocketAddr,
    pub websocket: Option<Multiaddr>,
}

/// A second handle on a connection, which outlives the layers that take the first.
pub struct Line(std::net::TcpStream);

impl Line {
    pub async fn connect(socket: SocketAddr) -> io::Result<(Self, Stream)> {
        let stream = TcpStream::connect(socket).await?.into_std()?;
        stream.set_nodelay(true)?;
        let line = Self(stream.try_clone()?);
        Ok((line, Box::new(TcpStream::from_std(stream)?.compat())))
    }

    /// Ends when the node has closed its side too, and so no longer counts this connection.
    pub async fn hang_up(self) -> io::Result<u64> {
        let mut stream = TcpStream::from_std(self.0)?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    }
}

pub struct Layers {
    websocket: WebSocket,
    swarm_key: Option<SwarmKey>,
}

impl Layers {
    pub fn new(authorities: Option<&Path>, swarm_key: Option<&Path>) -> Result<Self, Fatal> {
        Ok(Self {
            websocket: WebSocket::new(authorities)?,
            swarm_key: swarm_key.map(swarm_key::load).transpose()?,
        })
    }

    pub async fn add_websocket(&self, stream: Stream, to: &Endpoint) -> Result<Stream, String> {
        match &to.websocket {
            Some(address) => self.websocket.open(stream, address).await,
            None => Ok(stream),
        }
    }

    pub async fn add_pnet(&self, stream: Stream) -> Result<Stream, String> {
        let Some(key) = &self.swarm_key else {
            return Ok(stream);
        };
        let pnet = PnetConfig::new(PreSharedKey::new(**key));
        match pnet.handshake(stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(_) => Err("the node closed the connection without sending a pnet nonce".into()),
        }
    }

    pub fn has_pnet(&self) -> bool {
        self.swarm_key.is_some()
    }
}
