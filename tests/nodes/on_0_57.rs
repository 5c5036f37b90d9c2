//! Whole nodes on libp2p 0.57, all on loopback.

mod beside;
mod by_hand;
mod enforcement;
mod fleet;
mod guard;
mod labels;
mod limits;
mod mplex_and_tls;
mod names;
mod on_call;
mod real_programs;
mod reports;
mod seeded;
mod set_up;
mod stack;
mod support;
mod websocket;

use libp2p_noise_hfs::{Behaviour, Config, Event, StackBuilder};

/// Changes the settings, which have the same type in both versions.
fn edit<S, T>(config: Config<S>, change: impl FnOnce(Config<S>) -> Config<T>) -> Config<T> {
    change(config)
}

fn name_server(port: u16) -> libp2p::dns::ResolverConfig {
    let mut server = hickory_resolver::config::NameServerConfig::udp([127, 0, 0, 1].into());
    server.connections[0].port = port;
    libp2p::dns::ResolverConfig::from_parts(None, vec![], vec![server])
}
