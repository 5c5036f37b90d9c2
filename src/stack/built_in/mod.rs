//! TCP, QUIC, WebSocket, DNS and relays, on tokio.

mod dns;
mod websocket;
mod websocket_tcp;

use std::{io, time::Duration};

use self::{dns::Dns, websocket::WebSocket};
use super::{
    Config, StackBuilder,
    swarm::{
        self,
        builder::{AddTransports, boxed},
        guard::{Guard, Resolver},
    },
    version::{
        self, Keypair,
        dns::{ResolverConfig, ResolverOpts},
        quic, relay, tcp,
        websocket::tls,
        yamux,
    },
};

type ChangeQuic = Box<dyn FnOnce(quic::Config) -> quic::Config + Send>;

#[derive(Default)]
pub(crate) struct BuiltIn {
    tcp: Option<tcp::Config>,
    quic: Option<ChangeQuic>,
    websocket: Option<tls::Config>,
    websocket_roots: Vec<Vec<u8>>,
    circuits: Option<relay::client::Transport>,
    yamux: Option<yamux::Config>,
    dns: Option<DnsSource>,
}

enum DnsSource {
    System,
    Custom(Box<Dns>),
}

impl<S> Config<S> {
    /// Returns a builder for a node's transports that starts with TCP, yamux and the system's
    /// resolver, on tokio. See [`bare_stack`](Self::bare_stack) for an example. Needs the feature
    /// `stack`, or on libp2p 0.56 `stack-0_56`. Not available on wasm32.
    pub fn stack(self) -> StackBuilder {
        self.bare_stack().with_tcp_config(tcp::Config::default())
    }
}

/// The built-in transports. These methods need the feature `stack`, or on libp2p 0.56 `stack-0_56`.
/// Adding TCP, QUIC or WebSocket also adds the system's resolver.
impl StackBuilder {
    /// Adds TCP with these settings, which WebSocket uses too.
    pub fn with_tcp_config(mut self, config: tcp::Config) -> Self {
        self.built_in.tcp = Some(config);
        self
    }

    /// Adds QUIC, for the peers whose rule is `any`.
    pub fn with_quic(mut self) -> Self {
        self.built_in.quic.get_or_insert(Box::new(|config| config));
        self
    }

    /// Adds QUIC, and changes its settings. `change` gets libp2p's defaults, in which
    /// `handshake_timeout` is half of [the stack's timeout](Self::with_timeout).
    pub fn with_quic_config(
        mut self,
        change: impl FnOnce(quic::Config) -> quic::Config + Send + 'static,
    ) -> Self {
        self.built_in.quic = Some(Box::new(change));
        self
    }

    /// Adds WebSocket, with messages of up to 1 MiB. `tls` supplies the certificate for listening
    /// on `/wss`. If you need none, pass `libp2p::websocket::tls::Config::client()`.
    ///
    /// Dials trust Mozilla's root certificates and [those that you add](Self::with_websocket_root).
    /// They ignore the roots in `tls`.
    pub fn with_websocket(mut self, tls: tls::Config) -> Self {
        self.built_in.websocket = Some(tls);
        self
    }

    /// Trusts an additional certificate authority when dialing `/wss`. `build` fails unless `der`
    /// is a DER-encoded certificate.
    pub fn with_websocket_root(mut self, der: impl Into<Vec<u8>>) -> Self {
        self.built_in.websocket_roots.push(der.into());
        self
    }

    /// Adds connections through relays. `libp2p::relay::client::new` returns `circuits` together
    /// with a behaviour, which the swarm needs too.
    pub fn with_relay_client(mut self, circuits: relay::client::Transport) -> Self {
        self.built_in.circuits = Some(circuits);
        self
    }

    /// Sets the muxer of the stack's TCP, WebSocket and relayed connections.
    pub fn with_yamux_config(mut self, config: yamux::Config) -> Self {
        self.built_in.yamux = Some(config);
        self
    }

    /// Resolves names with the system's settings, for every transport. Only a stack without the
    /// built-in TCP, QUIC and WebSocket needs this call.
    ///
    /// If the system has no name server yet, `build` logs a warning, and dials by name fail until
    /// it has one.
    pub fn with_system_dns(mut self) -> Self {
        self.built_in.dns = Some(DnsSource::System);
        self
    }

    /// Resolves names with these settings, for every transport. The system's are then not read.
    pub fn with_dns_config(mut self, config: ResolverConfig, options: ResolverOpts) -> Self {
        self.built_in.dns = Some(DnsSource::Custom(Box::new(Dns::new(config, options))));
        self
    }
}

impl AddTransports for BuiltIn {
    fn add_to(
        self,
        guard: &Guard,
        config: &Config,
        timeout: Duration,
    ) -> io::Result<Option<Resolver>> {
        let has_tcp = self.tcp.is_some() || self.websocket.is_some();
        if self.yamux.is_some() && !has_tcp && self.circuits.is_none() {
            return Err(io::Error::other(
                "with_yamux_config is for the stack's TCP, WebSocket and relay client, and it has \
                 none: a transport of your own brings its own muxer",
            ));
        }
        let yamux = self.yamux.unwrap_or_default();
        let new_tcp = || tcp::tokio::Transport::new(self.tcp.clone().unwrap_or_default());
        let dns = match self.dns {
            Some(DnsSource::Custom(dns)) => Some(*dns),
            None if !has_tcp && self.quic.is_none() => None,
            Some(DnsSource::System) | None => Some(Dns::of_system()),
        };

        let mut transports = guard.transports();
        if let Some(circuits) = self.circuits {
            // First, since a relayed address begins with the relay's own.
            transports.insert(0, config.transport(circuits, yamux.clone()));
        }
        if let (Some(tls), Some(dns)) = (self.websocket, &dns) {
            let websocket = WebSocket::new(new_tcp(), dns, tls, self.websocket_roots)?;
            transports.push(config.transport(websocket, yamux.clone()));
        }
        if let Some(change) = self.quic {
            let quic = change(quic_defaults(config, timeout)?);
            transports.push(boxed(quic::tokio::Transport::new(quic)));
        }
        if self.tcp.is_some() {
            transports.push(config.transport(new_tcp(), yamux));
        }
        Ok(dns.map(|dns| dns.resolver(guard)))
    }
}

fn quic_defaults(config: &Config, timeout: Duration) -> io::Result<quic::Config> {
    let Some(identity) = config.settings().identity.keypair.downcast_ref::<Keypair>() else {
        return Err(io::Error::other(
            "QUIC needs a Config that was made for the stack's own version of libp2p",
        ));
    };
    let mut quic = quic::Config::new(identity);
    // With the default timeout, this is libp2p's own 5 seconds.
    quic.handshake_timeout = timeout / 2;
    Ok(quic)
}
