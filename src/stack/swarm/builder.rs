//! Puts a stack together.

use std::{fmt, io, sync::Arc, time::Duration};

use super::{
    Behaviour, BoxedTransport, Config,
    guard::{Guard, Resolver},
    pending_connections::PendingConnections,
    stack_transport::StackTransport,
    version::{
        BuiltIn, PeerId,
        core::{StreamMuxer, Transport, muxing::StreamMuxerBox, transport::Boxed},
    },
};
use crate::{
    config::{Policy, Settings},
    error::Error,
    rules::admission::{InStack, Notices},
    stack::handshake_limit::HandshakeLimit,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A builder for a *stack*: all the transports of a node, combined into one that enforces the
/// rules. Get one from `Config::stack` or [`Config::bare_stack`].
///
/// - If a connection does not satisfy its peer's rule, that address fails with [`Error::Refused`]
///   among its sources, and the dial continues with the other addresses.
/// - QUIC, TLS, WebRTC and WebTransport satisfy only the rule `any`. If a peer has any other rule,
///   its QUIC, WebRTC and WebTransport addresses are not dialed. Under
///   [`Report`](crate::Enforcement::Report) they are dialed a second late.
/// - When a change to the rules forbids an open connection, that connection and all its streams
///   fail at once.
/// - [`Policy::RequireHybrid`] also applies to every transport.
#[must_use]
pub struct StackBuilder {
    /// Has the stack's own admission.
    config: Config,
    pub(crate) built_in: BuiltIn,
    own_transports: Vec<io::Result<BoxedTransport>>,
    timeout: Duration,
    max_pending_inbound: Option<usize>,
    notices: Arc<Notices>,
}

/// The built-in transports. Without their feature, the implementing type is `()`, which adds none.
pub(crate) trait AddTransports: Sized {
    /// Adds the built-in transports, and returns the stack's resolver, if it has one.
    fn add_to(
        self,
        _guard: &Guard,
        _config: &Config,
        _timeout: Duration,
    ) -> io::Result<Option<Resolver>> {
        Ok(None)
    }
}

impl AddTransports for () {}

impl<S> Config<S> {
    /// Returns a builder for a node's transports that starts with none. It needs no runtime, and
    /// also works on wasm32. Needs the feature `swarm`, or on libp2p 0.56 `swarm-0_56`.
    ///
    /// This example is for libp2p 0.57. On 0.56, import `v0_56::Config` instead, and write
    /// `.map(|config| config.with_known_peers(rules))`.
    ///
    /// ```
    /// use libp2p::{SwarmBuilder, identity::Keypair, tcp, yamux};
    /// use libp2p_noise_hfs::Config;
    ///
    /// let identity = Keypair::generate_ed25519();
    /// let (transport, behaviour) = Config::new(&identity)?
    ///     .with_known_peers("* hybrid".parse()?)
    ///     .bare_stack()
    ///     .with_other_transport(|config| {
    ///         Ok(config.transport(tcp::tokio::Transport::default(), yamux::Config::default()))
    ///     })
    ///     .build()?;
    /// let swarm = SwarmBuilder::with_existing_identity(identity)
    ///     .with_tokio()
    ///     .with_other_transport(|_| transport)?
    ///     .with_behaviour(|_| behaviour)?
    ///     .build();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn bare_stack(self) -> StackBuilder {
        let notices = Arc::<Notices>::default();
        let mut settings = Settings::clone(self.settings());
        let stack = InStack {
            requires_hybrid: settings.policy == Policy::RequireHybrid,
            notices: notices.clone(),
        };
        settings.access.admission = settings.new_admission(Some(stack)).into();
        // The guard sees every protocol, so `assume_noise_only` no longer matters.
        settings.access.is_noise_only = false;
        StackBuilder {
            config: Config::from_settings(Arc::new(settings)),
            built_in: BuiltIn::default(),
            timeout: DEFAULT_TIMEOUT,
            max_pending_inbound: None,
            own_transports: Vec::new(),
            notices,
        }
    }
}

impl StackBuilder {
    /// Adds a transport of your own, such as one with mplex, a private network, TLS or a browser's
    /// WebSocket. If `make` fails, `build` returns its error.
    ///
    /// `make` receives an upgrade that enforces the rules. Use it with
    /// [`transport`](Config::transport), [`beside`](Config::beside) or libp2p's `authenticate`. A
    /// connection that is secured by anything else satisfies only the rule `any`.
    ///
    /// Your transports are offered each address in the order of these calls, before the built-in
    /// TCP, QUIC and WebSocket. If the stack has a resolver, they are also offered the resolved
    /// addresses. In that case do not wrap them in a resolver of your own, because it would claim
    /// every address.
    pub fn with_other_transport<T, M>(mut self, make: impl FnOnce(Config) -> io::Result<T>) -> Self
    where
        T: Transport<Output = (PeerId, M), Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>,
        T: Send + Unpin + 'static,
        M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
    {
        self.own_transports
            .push(make(self.config.clone()).map(boxed));
        self
    }

    /// Sets how long it may take to establish a connection. The default is 10 seconds. A QUIC
    /// handshake gets half of this time, so that a dial can still try the next address.
    ///
    /// `SwarmBuilder` adds a timeout of its own, so for a longer one call its
    /// `with_connection_timeout` too.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets how many inbound TCP and WebSocket connections may be in their handshake at once. The
    /// default is half the process's open-file limit, and at most 2,048.
    ///
    /// WebSocket may use half of these slots, and at most 512. Relayed connections have 256 slots
    /// of their own, and QUIC has no limit.
    ///
    /// When the limit is reached, a new connection replaces a handshake from a much busier source,
    /// or one that is overdue. If there is none, the new connection is refused. Either outcome is
    /// counted in the metrics, and logged as a rate-limited warning.
    pub fn with_max_pending_inbound(mut self, limit: usize) -> Self {
        self.max_pending_inbound = Some(limit);
        self
    }

    /// Returns the node's transport and its behaviour. Give the swarm both, and no other transport.
    ///
    /// # Errors
    ///
    /// If there is no transport, or one could not be made.
    ///
    /// # Panics
    ///
    /// With rules or [`Policy::RequireHybrid`], a swarm that has the transport without the
    /// behaviour panics when it is first polled.
    pub fn build(self) -> io::Result<(Boxed<(PeerId, StreamMuxerBox)>, Behaviour)> {
        let settings = self.config.settings();
        let transports = self.own_transports.into_iter().collect::<io::Result<_>>()?;
        let guard = Guard::new(
            transports,
            settings.admission().clone(),
            settings.hints.clone(),
        );
        let resolver = self.built_in.add_to(&guard, &self.config, self.timeout)?;
        if guard.transports().is_empty() {
            return Err(io::Error::other(
                "the stack has no transport: give it one with `with_other_transport`",
            ));
        }
        let pending = PendingConnections::new(
            settings.access.has_rules || settings.policy == Policy::RequireHybrid,
        );
        let transport = StackTransport {
            resolver,
            guard,
            pending: pending.clone(),
            limit: HandshakeLimit::new(self.max_pending_inbound, settings.observers.clone()),
            timeout: self.timeout,
        };
        Ok((
            transport.boxed(),
            Behaviour::new(settings, pending, self.notices),
        ))
    }
}

pub(crate) fn boxed<T, M>(transport: T) -> BoxedTransport
where
    T: Transport<Output = (PeerId, M), Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>,
    T: Send + Unpin + 'static,
    M: StreamMuxer<Substream: Send + 'static, Error: Send + Sync + 'static> + Send + 'static,
{
    let transport = transport.map_err(Error::of_transport);
    transport
        .map(|(peer, muxer), _| (peer, StreamMuxerBox::new(muxer)))
        .boxed()
}

impl fmt::Debug for StackBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StackBuilder")
            .field("config", &self.config)
            .field("timeout", &self.timeout)
            .field("max_pending_inbound", &self.max_pending_inbound)
            .finish_non_exhaustive()
    }
}
