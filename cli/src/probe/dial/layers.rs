//! What comes between TCP and multistream-select: WebSocket, then a private network's cipher.

use std::{
    error::Error,
    io, iter,
    path::Path,
    pin::Pin,
    task::{Context, Poll},
};

use futures::future::{self, Ready};
use libp2p::{
    Multiaddr, Transport, TransportError,
    core::{
        self,
        transport::{DialOpts, ListenerId, PortUse, TransportEvent},
    },
    multiaddr::Protocol,
    pnet::{PnetConfig, PreSharedKey},
    websocket::{self, tls},
};
use rustls_pki_types::{CertificateDer, pem::PemObject};

use super::link::{Endpoint, Stream, TurnedAway, is_hang_up};
use crate::{
    exit::Fatal,
    probe::input::secrets::{SwarmKey, load_swarm_key},
    text,
};

const MAX_AUTHORITIES_BYTES: usize = 4 << 20;

pub struct Layers {
    websocket: WebSocket,
    swarm_key: Option<SwarmKey>,
}

impl Layers {
    pub fn new(authorities: Option<&Path>, swarm_key: Option<&Path>) -> Result<Self, Fatal> {
        Ok(Self {
            websocket: WebSocket::new(authorities)?,
            swarm_key: swarm_key.map(load_swarm_key).transpose()?,
        })
    }

    pub async fn add_websocket(&self, stream: Stream, to: &Endpoint) -> Result<Stream, TurnedAway> {
        match &to.websocket {
            Some(address) => self.websocket.open(stream, address).await,
            None => Ok(stream),
        }
    }

    pub async fn add_pnet(&self, stream: Stream) -> Result<Stream, TurnedAway> {
        let Some(key) = &self.swarm_key else {
            return Ok(stream);
        };
        let pnet = PnetConfig::new(PreSharedKey::new(**key));
        match pnet.handshake(stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(_) => Err(TurnedAway {
                cause: "the node closed the connection without sending a pnet nonce".into(),
                is_hang_up: true,
            }),
        }
    }

    pub fn has_pnet(&self) -> bool {
        self.swarm_key.is_some()
    }
}

/// libp2p's WebSocket over a connection that is already open, so that the probe picks the IP
/// address while the certificate and the `Host` header still go by the name.
struct WebSocket(tls::Config);

impl WebSocket {
    fn new(authorities: Option<&Path>) -> Result<Self, Fatal> {
        let mut builder = tls::Config::builder();
        if let Some(path) = authorities {
            let pem = text::read(path, MAX_AUTHORITIES_BYTES)?;
            trust(&mut builder, &pem).map_err(|cause| Fatal::bad_file(path, cause))?;
        }
        Ok(Self(builder.finish()))
    }

    async fn open(&self, stream: Stream, address: &Multiaddr) -> Result<Stream, TurnedAway> {
        let mut transport = websocket::Config::new(Open(Some(stream)));
        transport.set_tls_config(self.0.clone());
        let options = DialOpts {
            role: core::Endpoint::Dialer,
            port_use: PortUse::New,
        };
        match transport.dial(addressed_by_name(address), options) {
            Ok(dial) => match dial.await {
                Ok(stream) => Ok(Box::new(stream)),
                Err(cause) => Err(explain(&cause)),
            },
            Err(TransportError::Other(cause)) => Err(explain(&cause)),
            Err(unsupported) => Err(explain(&unsupported)),
        }
    }
}

/// libp2p takes `Host` from the start of an address, and a proxy expects the name after `/sni`.
fn addressed_by_name(address: &Multiaddr) -> Multiaddr {
    let name = address.iter().find_map(|part| match part {
        Protocol::Sni(name) => Some(Protocol::Dns(name)),
        _ => None,
    });
    address
        .replace(0, |_| name)
        .unwrap_or_else(|| address.clone())
}

fn explain(error: &(dyn Error + 'static)) -> TurnedAway {
    let mut cause = error.to_string();
    if cause.contains("CaUsedAsEndEntity") {
        cause =
            "the node's certificate is an authority's, as `openssl req -x509` makes by default: \
                 make it again with `-addext basicConstraints=CA:FALSE`, and give that one to --ca"
                .into();
    }
    let sources = iter::successors(Some(error), |&error| error.source());
    TurnedAway {
        cause: format!("WebSocket failed: {cause:.200}"),
        is_hang_up: sources
            .filter_map(|error| error.downcast_ref())
            .any(is_hang_up),
    }
}

fn trust(builder: &mut tls::Builder, pem: &str) -> Result<(), String> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<_, _>>()
        .or(Err("it is not valid PEM"))?;
    if certificates.is_empty() {
        return Err("it has no PEM certificate".into());
    }
    for certificate in certificates {
        let added = builder.add_trust(&tls::Certificate::new(certificate.to_vec()));
        added.map_err(|cause| cause.to_string())?;
    }
    Ok(())
}

/// A transport whose one dial gives the stream.
struct Open(Option<Stream>);

type Refusal = TransportError<io::Error>;

impl Transport for Open {
    type Output = Stream;
    type Error = io::Error;
    type ListenerUpgrade = Ready<io::Result<Stream>>;
    type Dial = Ready<io::Result<Stream>>;

    fn dial(&mut self, address: Multiaddr, _: DialOpts) -> Result<Self::Dial, Refusal> {
        let stream = self.0.take().map(future::ok);
        stream.ok_or(Refusal::MultiaddrNotSupported(address))
    }

    fn listen_on(&mut self, _: ListenerId, address: Multiaddr) -> Result<(), Refusal> {
        Err(Refusal::MultiaddrNotSupported(address))
    }

    fn remove_listener(&mut self, _: ListenerId) -> bool {
        false
    }

    fn poll(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, io::Error>> {
        Poll::Pending
    }
}
