//! Stacks of transports, built by hand as most large users do.

use std::{io, time::Duration};

use futures::{AsyncRead, AsyncWrite};
use libp2p::{
    Transport,
    core::{
        muxing::StreamMuxerBox,
        transport::{Boxed, dummy::DummyTransport},
        upgrade::Version,
    },
    identity::Keypair,
    noise, quic, relay, tcp, tls, websocket, yamux,
};

use super::with_dns;
use crate::Config;
pub use crate::example::{Stack, either};

/// One type for every socket, so that each way to secure it is compiled once.
pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Socket for S {}

pub type Bytes = Boxed<Box<dyn Socket>>;

pub fn bytes<T>(transport: T) -> Bytes
where
    T: Transport<Output: Socket, Error: Send + Sync, Dial: Send, ListenerUpgrade: Send>,
    T: Send + Unpin + 'static,
{
    (transport.map(|socket, _| Box::new(socket) as Box<dyn Socket>)).boxed()
}

/// TCP whose connections begin `lag` late.
pub fn slow_tcp(lag: Duration) -> Bytes {
    let tcp = tcp::tokio::Transport::new(tcp::Config::default().nodelay(true));
    bytes(tcp.and_then(move |socket, _| async move {
        tokio::time::sleep(lag).await;
        Ok::<_, io::Error>(socket)
    }))
}

pub fn quic(identity: &Keypair) -> Stack {
    let mut config = quic::Config::new(identity);
    config.handshake_timeout = super::PATIENCE;
    let quic = quic::tokio::Transport::new(config);
    (quic.map(|(peer, muxer), _| (peer, StreamMuxerBox::new(muxer)))).boxed()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Secure {
    /// `Config::transport`.
    Transport,
    /// The `Config` as an upgrade.
    Upgrade,
    BesideTls,
    Tls,
    /// libp2p-noise.
    Stock,
}

impl Secure {
    pub fn on(self, inner: Bytes, identity: &Keypair, config: &Config) -> Stack {
        macro_rules! upgraded {
            ($security:expr) => {
                (inner.upgrade(Version::V1Lazy).authenticate($security))
                    .multiplex(yamux::Config::default())
                    .boxed()
            };
        }
        let tls = || tls::Config::new(identity).unwrap();
        match self {
            Self::Transport => config.transport(inner, yamux::Config::default()),
            Self::Upgrade => upgraded!(config.clone()),
            Self::BesideTls => upgraded!(config.clone().beside(tls())),
            Self::Tls => upgraded!(tls()),
            Self::Stock => upgraded!(noise::Config::new(identity).unwrap()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guard {
    None,
    QuicAlone,
    /// Round everything, and round QUIC too if a resolver stands between.
    Whole,
    /// As `SwarmBuilder::with_dns` puts it.
    InsideDns,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub has_tcp: bool,
    pub has_quic: bool,
    pub has_websocket: bool,
    pub has_relay: bool,
    pub has_dns: bool,
    pub secure: Secure,
    pub guard: Guard,
    pub lag: Duration,
}

impl Layout {
    pub const ALL: Self = Self {
        has_tcp: true,
        has_quic: true,
        has_websocket: true,
        has_relay: true,
        has_dns: true,
        secure: Secure::Transport,
        guard: Guard::Whole,
        lag: Duration::ZERO,
    };

    pub const UNGUARDED: Self = Self {
        guard: Guard::None,
        ..Self::ALL
    };

    pub fn securing(self, secure: Secure) -> Self {
        Self { secure, ..self }
    }

    pub fn lagging(self, lag: Duration) -> Self {
        Self { lag, ..self }
    }

    pub fn build(
        self,
        identity: &Keypair,
        config: &Config,
        circuits: relay::client::Transport,
    ) -> Stack {
        let secure = |inner| self.secure.on(inner, identity, config);
        let guard_if = |is_guarded, stack| match is_guarded {
            true => config.guard(stack),
            false => stack,
        };
        let guards_quic =
            self.guard == Guard::QuicAlone || self.guard == Guard::Whole && self.has_dns;
        // The relay's behaviour needs its transport alive, even if no address may reach it.
        let mut stack = match self.has_relay {
            true => secure(bytes(circuits)),
            false => {
                let keep = std::sync::Arc::new(std::sync::Mutex::new(circuits));
                let nothing = DummyTransport::new();
                (nothing.map(move |connection, _| (connection, keep).0)).boxed()
            }
        };
        if self.has_websocket {
            stack = either(
                stack,
                secure(bytes(websocket::Config::new(slow_tcp(self.lag)))),
            );
        }
        if self.has_quic {
            stack = either(stack, guard_if(guards_quic, quic(identity)));
        }
        if self.has_tcp {
            stack = either(stack, secure(slow_tcp(self.lag)));
        }
        stack = guard_if(self.guard == Guard::InsideDns, stack);
        if self.has_dns {
            stack = with_dns(stack).boxed();
        }
        guard_if(self.guard == Guard::Whole, stack)
    }
}
