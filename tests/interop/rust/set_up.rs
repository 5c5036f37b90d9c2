//! A swarm, in each of the ways that a user may set the crate up.

use std::convert::Infallible;

use libp2p::{
    SwarmBuilder, Transport,
    core::upgrade::{SelectUpgrade, Version},
    identity::Keypair,
    ping,
    swarm::NetworkBehaviour,
    tcp, tls, websocket, yamux,
};
use libp2p_noise_hfs::Config;

use crate::{
    DEADLINE, Fallible,
    options::{Muxer, Options, SetUp},
};

pub type Swarm = libp2p::Swarm<Behaviour>;

#[derive(NetworkBehaviour)]
pub struct Behaviour {
    ping: ping::Behaviour,
    pub streams: libp2p_stream::Behaviour,
}

pub fn new_swarm(identity: Keypair, config: Config, options: &Options) -> Fallible<Swarm> {
    // Each way leaves the builder with a type of its own.
    macro_rules! finish {
        ($builder:expr) => {
            $builder?
                .with_behaviour(|_| Behaviour {
                    ping: ping::Behaviour::default(),
                    streams: libp2p_stream::Behaviour::new(),
                })?
                .with_swarm_config(|config| config.with_idle_connection_timeout(DEADLINE))
                .build()
        };
    }

    let builder = SwarmBuilder::with_existing_identity(identity).with_tokio();
    let tcp = tcp::Config::default();
    let muxer = yamux::Config::default;
    let over_tcp = tcp::tokio::Transport::default;
    let over_websocket = || websocket::Config::new(over_tcp());
    Ok(match (options.set_up, options.websocket) {
        (SetUp::OneLine, false) => finish!(builder.with_tcp(tcp, ready(config), muxer)),
        // As `with_websocket` does, which would also read the machine's DNS settings.
        (SetUp::OneLine, true) => finish!(builder.with_other_transport(|_| {
            let upgrade = over_websocket().upgrade(Version::V1Lazy);
            upgrade.authenticate(config).multiplex(muxer()).boxed()
        })),
        (SetUp::Transport, false) => finish!(builder.with_other_transport(|_| {
            let yamux = muxer();
            let mplex = libp2p_mplex::Config::default();
            match options.first_muxer {
                None => config.transport(over_tcp(), yamux),
                Some(Muxer::Yamux) => {
                    config.transport(over_tcp(), SelectUpgrade::new(yamux, mplex))
                }
                Some(Muxer::Mplex) => {
                    config.transport(over_tcp(), SelectUpgrade::new(mplex, yamux))
                }
            }
        })),
        (SetUp::Transport, true) => {
            finish!(builder.with_other_transport(|_| config.transport(over_websocket(), muxer())))
        }
        (SetUp::BesideTls, false) => {
            let security = |identity: &_| tls::Config::new(identity).map(|tls| config.beside(tls));
            finish!(builder.with_tcp(tcp, security, muxer))
        }
        (SetUp::BesideTls | SetUp::Bare, _) => return Err("this set-up has no WebSocket".into()),
    })
}

fn ready(config: Config) -> impl FnOnce(&Keypair) -> Result<Config, Infallible> {
    |_| Ok(config)
}
