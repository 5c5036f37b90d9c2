//! Stacks in the shapes that programs give them.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use futures::{AsyncRead, AsyncWrite, FutureExt};
use libp2p::{
    Multiaddr, PeerId, Transport,
    core::{
        Endpoint,
        muxing::StreamMuxerBox,
        transport::{
            Boxed, DialOpts, ListenerId, PortUse, TransportError, TransportEvent,
            dummy::DummyTransport,
        },
        upgrade::Version,
    },
    identity::Keypair,
    noise, quic, relay, tcp, tls, websocket, yamux,
};

use super::{Who, stripped::Stripped, test_zone, with_dns};
use crate::{Behaviour, Config, StackBuilder, edit};

pub type Stack = Boxed<(PeerId, StreamMuxerBox)>;

pub fn either(first: Stack, second: Stack) -> Stack {
    let both = first.or_transport(second);
    both.map(|either, _| either.into_inner()).boxed()
}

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

/// TCP whose dials fail at their first poll while `has_route` is false, as they do in an outage.
pub fn without_route_unless(has_route: Arc<AtomicBool>) -> Bytes {
    let tcp = slow_tcp(Duration::ZERO);
    Unrouted { tcp, has_route }.boxed()
}

struct Unrouted {
    tcp: Bytes,
    has_route: Arc<AtomicBool>,
}

impl Transport for Unrouted {
    type Output = Box<dyn Socket>;
    type Error = io::Error;
    type ListenerUpgrade = <Bytes as Transport>::ListenerUpgrade;
    type Dial = <Bytes as Transport>::Dial;

    fn listen_on(
        &mut self,
        id: ListenerId,
        on: Multiaddr,
    ) -> Result<(), TransportError<io::Error>> {
        self.tcp.listen_on(id, on)
    }

    fn remove_listener(&mut self, id: ListenerId) -> bool {
        self.tcp.remove_listener(id)
    }

    fn dial(
        &mut self,
        to: Multiaddr,
        options: DialOpts,
    ) -> Result<Self::Dial, TransportError<io::Error>> {
        if self.has_route.load(Ordering::Relaxed) {
            return self.tcp.dial(to, options);
        }
        Ok(async { Err(io::ErrorKind::NetworkUnreachable.into()) }.boxed())
    }

    fn poll(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::ListenerUpgrade, io::Error>> {
        Pin::new(&mut self.tcp).poll(cx)
    }
}

pub const DIAL: DialOpts = DialOpts {
    role: Endpoint::Dialer,
    port_use: PortUse::New,
};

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
    /// The same, where the path strips the hybrid ids.
    Stripped,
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
            Self::Stripped => upgraded!(Stripped(config.clone())),
            Self::BesideTls => upgraded!(config.clone().beside(tls())),
            Self::Tls => upgraded!(tls()),
            Self::Stock => upgraded!(noise::Config::new(identity).unwrap()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The stack's own transports, on which `Layout::secure` and `lag` have no effect.
    BuiltIn,
    /// A `with_other_transport` for each, and the stack's resolver.
    OneByOne,
    /// One `with_other_transport`, which has a resolver of its own.
    AllInOne,
    /// No stack, but `assume_noise_only`. The behaviour is one of another node.
    NoiseOnly,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub has_tcp: bool,
    pub has_quic: bool,
    pub has_websocket: bool,
    pub has_relay: bool,
    pub has_dns: bool,
    pub secure: Secure,
    pub shape: Shape,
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
        shape: Shape::OneByOne,
        lag: Duration::ZERO,
    };

    pub const NOISE_ONLY: Self = Self {
        has_quic: false,
        shape: Shape::NoiseOnly,
        ..Self::ALL
    };

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn securing(self, secure: Secure) -> Self {
        Self { secure, ..self }
    }

    pub fn lagging(self, lag: Duration) -> Self {
        Self { lag, ..self }
    }

    pub fn build(self, who: &Who, circuits: relay::client::Transport) -> (Stack, Behaviour) {
        let all_in_one = |config: Config, circuits| {
            let parts = self.parts(who, &config, circuits);
            let stack = parts.into_iter().reduce(either).unwrap();
            if self.has_dns {
                with_dns(stack).boxed()
            } else {
                stack
            }
        };
        let mut stack = who.bare_stack();
        match self.shape {
            Shape::BuiltIn => stack = self.built_in(stack, circuits),
            Shape::OneByOne => {
                let mut rest = Vec::new();
                stack = stack.with_other_transport(|config| {
                    rest = self.parts(who, &config, circuits);
                    Ok(rest.remove(0))
                });
                for part in rest {
                    stack = stack.with_other_transport(|_| Ok(part));
                }
            }
            Shape::AllInOne => {
                stack = stack.with_other_transport(|config| Ok(all_in_one(config, circuits)));
            }
            Shape::NoiseOnly => {
                let config = edit(who.config_with_rules(), |config| config.assume_noise_only());
                let other_node = who.twin().config.stack();
                let other_node = other_node.with_dns_config(test_zone(), Default::default());
                return (all_in_one(config, circuits), other_node.build().unwrap().1);
            }
        }
        if self.has_dns && self.shape != Shape::AllInOne {
            stack = stack.with_dns_config(test_zone(), Default::default());
        }
        stack.build().unwrap()
    }

    fn built_in(self, mut stack: StackBuilder, circuits: relay::client::Transport) -> StackBuilder {
        stack = match self.has_relay {
            true => stack.with_relay_client(circuits),
            false => stack.with_other_transport(|_| Ok(keep_alive(circuits))),
        };
        if self.has_websocket {
            stack = stack.with_websocket(websocket::tls::Config::client());
        }
        if self.has_quic {
            stack = stack.with_quic();
        }
        if self.has_tcp {
            stack = stack.with_tcp_config(tcp::Config::default());
        }
        stack
    }

    fn parts(self, who: &Who, config: &Config, circuits: relay::client::Transport) -> Vec<Stack> {
        let secure = |inner| self.secure.on(who.stall.wrap(inner), &who.identity, config);
        let mut parts = vec![match self.has_relay {
            true => secure(bytes(circuits)),
            false => keep_alive(circuits),
        }];
        if self.has_websocket {
            let tcp = with_dns(slow_tcp(self.lag));
            parts.push(secure(bytes(websocket::Config::new(tcp))));
        }
        if self.has_quic {
            parts.push(quic(&who.identity));
        }
        if self.has_tcp {
            parts.push(secure(slow_tcp(self.lag)));
        }
        parts
    }
}

/// The relay's behaviour needs its transport alive, even if no address may reach it.
pub fn keep_alive(circuits: relay::client::Transport) -> Stack {
    let keep = Arc::new(std::sync::Mutex::new(circuits));
    let nothing = DummyTransport::new();
    (nothing.map(move |connection, _| (connection, keep).0)).boxed()
}
