//! Builds the transports of a whole node in the right order, with its guards and limits.

mod pending_limit;

use std::{fmt, io, time::Duration};

use hickory_resolver::{
    config::{ResolverConfig, ResolverOpts},
    system_conf::read_system_conf,
};
use libp2p_core::{
    Transport,
    muxing::StreamMuxerBox,
    transport::{Boxed, timeout::TransportTimeout},
};
use libp2p_identity::PeerId;

use self::pending_limit::PendingLimit;
use crate::{admission::Enforcement, config::Config, stack::Behaviour};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Sixteen full Noise frames. libp2p's own limit lets a stranger make a node allocate 256 MiB.
const MAX_WEBSOCKET_MESSAGE_LEN: usize = 1 << 20;

type BoxedTransport = Boxed<(PeerId, StreamMuxerBox)>;

/// Chooses the transports of a node. [`Config::stack`] makes it.
#[must_use]
pub struct StackBuilder {
    config: Config,
    has_quic: bool,
    websocket_tls: Option<libp2p_websocket::tls::Config>,
    circuits: Option<libp2p_relay::client::Transport>,
    timeout: Duration,
}

impl Config {
    /// Starts to build the transport and the [`Behaviour`] of a whole node, for libp2p 0.57 on
    /// tokio. Needs the feature `stack`. Not on wasm32.
    ///
    /// TCP, DNS and yamux are always in. The rules hold on every transport, with
    /// [`Enforcement::Always`] unless this `Config` says [`Enforcement::Report`]. They hold even if
    /// the behaviour is dropped, which only reports.
    ///
    /// At most 256 inbound TCP and WebSocket connections are in their handshake at a time. A
    /// further one ends the oldest of those from the IP address that has the most.
    ///
    /// ```
    /// use libp2p::{SwarmBuilder, identity::Keypair};
    /// use libp2p_noise_hfs::Config;
    ///
    /// let identity = Keypair::generate_ed25519();
    /// let (transport, behaviour) = Config::new(&identity)?.stack().with_quic().build()?;
    /// let swarm = SwarmBuilder::with_existing_identity(identity)
    ///     .with_tokio()
    ///     .with_other_transport(|_| transport)?
    ///     .with_behaviour(|_| behaviour)?
    ///     .build();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stack(self) -> StackBuilder {
        let config = match self.settings().enforcement {
            Enforcement::Report | Enforcement::Always => self,
            Enforcement::OnConnect => self.with_enforcement(Enforcement::Always),
        };
        StackBuilder {
            config,
            has_quic: false,
            websocket_tls: None,
            circuits: None,
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

impl StackBuilder {
    /// Adds QUIC, for the peers whose rule is `any`.
    pub fn with_quic(mut self) -> Self {
        self.has_quic = true;
        self
    }

    /// Adds WebSocket, with messages of up to 1 MiB. `tls` has the certificates for `/wss`:
    /// `libp2p::websocket::tls::Config::client()` trusts the public authorities.
    pub fn with_websocket(mut self, tls: libp2p_websocket::tls::Config) -> Self {
        self.websocket_tls = Some(tls);
        self
    }

    /// Adds connections through relays. `libp2p::relay::client::new` returns `circuits` together
    /// with a behaviour, which the swarm needs too.
    pub fn with_relay_client(mut self, circuits: libp2p_relay::client::Transport) -> Self {
        self.circuits = Some(circuits);
        self
    }

    /// Sets how long a connection may take to be made. The default is 10 seconds. `SwarmBuilder`
    /// adds a timeout of its own, so for a longer one call its `with_connection_timeout` too.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Returns the node's only transport, and its behaviour. If the system has no name server,
    /// this logs a warning, and only dials by name fail.
    ///
    /// # Errors
    ///
    /// If QUIC is asked for, and the `Config` was made for libp2p 0.56.
    pub fn build(self) -> io::Result<(BoxedTransport, Behaviour)> {
        let config = &self.config;
        let resolver = Resolver::of_system();
        let yamux = libp2p_yamux::Config::default;

        // An address goes to the first transport that takes it, and a resolver takes them all. So
        // this starts with the transports behind the resolver, and puts the others in front.
        let mut direct = config.transport(new_tcp(), yamux());
        if self.has_quic {
            // The resolver stops at the first record of a `/dnsaddr` that connects. With a guard
            // here, it goes on to a TCP record for a peer that may not use QUIC.
            direct = either(config.guard(self.new_quic()?), direct);
        }
        let mut transport = resolver.wrap(direct).boxed();

        if let Some(tls) = self.websocket_tls {
            // Its resolver is inside, since a certificate is checked against the name.
            let mut websocket = libp2p_websocket::Config::new(resolver.wrap(new_tcp()));
            websocket.set_tls_config(tls);
            websocket.set_max_data_size(MAX_WEBSOCKET_MESSAGE_LEN);
            transport = either(config.transport(websocket, yamux()), transport);
        }
        if let Some(circuits) = self.circuits {
            // First, since a relayed address begins with the relay's own.
            transport = either(config.transport(circuits, yamux()), transport);
        }

        let transport = TransportTimeout::new(PendingLimit::new(transport), self.timeout);
        Ok((config.guard(transport), config.behaviour()))
    }

    fn new_quic(&self) -> io::Result<libp2p_quic::tokio::Transport> {
        let Some(identity) = &self.config.settings().keypair else {
            return Err(io::Error::other(
                "the stack is for libp2p 0.57, and this Config was made for 0.56",
            ));
        };
        let mut config = libp2p_quic::Config::new(identity);
        config.handshake_timeout = self.timeout;
        Ok(libp2p_quic::tokio::Transport::new(config))
    }
}

impl fmt::Debug for StackBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StackBuilder")
            .field("config", &self.config)
            .field("quic", &self.has_quic)
            .field("websocket", &self.websocket_tls.is_some())
            .field("relay_client", &self.circuits.is_some())
            .field("timeout", &self.timeout)
            .finish()
    }
}

struct Resolver {
    config: ResolverConfig,
    options: ResolverOpts,
}

impl Resolver {
    fn of_system() -> Self {
        let (config, options) = read_system_conf().unwrap_or_else(|error| {
            tracing::warn!(%error, "the system has no usable name server, so dials by name fail");
            let no_servers = ResolverConfig::from_parts(None, Vec::new(), Vec::new());
            (no_servers, ResolverOpts::default())
        });
        Self { config, options }
    }

    fn wrap<T>(&self, inner: T) -> libp2p_dns::tokio::Transport<T> {
        libp2p_dns::tokio::Transport::custom(inner, self.config.clone(), self.options.clone())
    }
}

fn new_tcp() -> libp2p_tcp::tokio::Transport {
    libp2p_tcp::tokio::Transport::new(libp2p_tcp::Config::default().nodelay(true))
}

fn either(first: BoxedTransport, second: BoxedTransport) -> BoxedTransport {
    let both = first.or_transport(second);
    both.map(|either, _| either.into_inner()).boxed()
}
