//! WebSocket that listens as libp2p does, and dials with this crate's client, which has limits.

use std::{
    error::Error as StdError,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{
    FutureExt, TryFutureExt,
    future::{BoxFuture, Either},
};
use futures_rustls::{
    TlsConnector,
    rustls::{ClientConfig, RootCertStore, crypto::ring},
};

use super::{
    dns::{Dns, ResolvingDialer},
    version::{
        core::{
            Multiaddr, Transport,
            multiaddr::Protocol,
            transport::{DialOpts, ListenerId, TransportError, TransportEvent},
        },
        tcp, websocket,
    },
    websocket_tcp::SharedTcp,
};
use crate::stack::websocket::{Connection, MAX_MESSAGE_LEN, is_websocket, open};

type Listener = websocket::Config<SharedTcp>;

pub(super) struct WebSocket {
    listener: Listener,
    /// It resolves names itself, since a certificate is checked against the name.
    dialer: ResolvingDialer<SharedTcp>,
    tls: TlsConnector,
}

impl WebSocket {
    pub(super) fn new(
        tcp: tcp::tokio::Transport,
        dns: &Dns,
        listener_tls: websocket::tls::Config,
        own_roots: Vec<Vec<u8>>,
    ) -> io::Result<Self> {
        let tcp = SharedTcp::new(tcp);
        let mut listener = Listener::new(tcp.clone());
        listener.set_tls_config(listener_tls);
        listener.set_max_data_size(MAX_MESSAGE_LEN);

        let mut roots: RootCertStore = webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect();
        for root in own_roots {
            roots.add(root.into()).map_err(|cause| {
                io::Error::other(format!(
                    "with_websocket_root needs a certificate in DER: {cause}"
                ))
            })?;
        }
        #[allow(
            deprecated,
            reason = "libp2p's listener builds ring, and the Noise inside is hybrid"
        )]
        let tls = ClientConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self {
            listener,
            dialer: dns.wrap(tcp),
            tls: Arc::new(tls).into(),
        })
    }
}

impl Transport for WebSocket {
    type Output = Either<<Listener as Transport>::Output, Connection>;
    type Error = io::Error;
    type ListenerUpgrade = BoxFuture<'static, io::Result<Self::Output>>;
    type Dial = Self::ListenerUpgrade;

    fn listen_on(
        &mut self,
        id: ListenerId,
        on: Multiaddr,
    ) -> Result<(), TransportError<io::Error>> {
        let listening = self.listener.listen_on(id, on);
        listening.map_err(|error| error.map(io::Error::other))
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.listener.remove_listener(id)
    }

    fn dial(
        &mut self,
        to: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<io::Error>> {
        let Some(address) = as_websocket(&to) else {
            return Err(TransportError::MultiaddrNotSupported(to));
        };
        let connecting = self.dialer.dial(to.iter().take(2).collect(), options);
        let connecting = connecting.map_err(|error| error.map(io::Error::other))?;
        let tls = self.tls.clone();
        Ok(Box::pin(async move {
            let socket = connecting.await.map_err(io::Error::other)?;
            let opened = open(socket, &address, &tls).await.map_err(explain)?;
            Ok(Either::Right(opened))
        }))
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, io::Error>> {
        Pin::new(&mut self.listener).poll(cx).map(|event| {
            let event = event.map_err(io::Error::other);
            event.map_upgrade(|it| it.map_ok(Either::Left).map_err(io::Error::other).boxed())
        })
    }
}

/// If this is a WebSocket address, returns it in the version of libp2p that the client uses.
fn as_websocket(address: &Multiaddr) -> Option<libp2p_core::Multiaddr> {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6, Tcp};

    let is_direct = matches!(
        address.iter().collect::<Vec<_>>()[..],
        [Ip4(_) | Ip6(_) | Dns(_) | Dns4(_) | Dns6(_), Tcp(_), ..]
    );
    let address = libp2p_core::Multiaddr::try_from(address.to_vec()).ok()?;
    let mut layers: Vec<_> = address.iter().skip(2).collect();
    layers.pop_if(|last| last.tag() == "p2p");
    (is_direct && is_websocket(&layers)).then_some(address)
}

fn explain(error: Box<dyn StdError + Send + Sync>) -> io::Error {
    // The cause may quote the server.
    let cause = error.to_string().escape_debug().to_string();
    let remedy = match cause.contains("UnknownIssuer") {
        true => ". To trust its authority, call `with_websocket_root`",
        false => "",
    };
    io::Error::other(format!("WebSocket failed: {cause:.200}{remedy}"))
}
