//! The same tests on libp2p 0.56, and what only that version needs.

extern crate libp2p_0_56 as libp2p;

mod beside;
mod enforcement;
mod fleet;
mod guard;
mod labels;
mod limits;
mod names;
mod on_call;
mod real_programs;
mod reports;
mod seeded;
mod set_up;
mod stack;
mod support;
mod two_registries;
mod websocket;

use libp2p_noise_hfs::v0_56::{Behaviour, Config, Event, StackBuilder};

fn edit<S, T>(
    config: Config<S>,
    change: impl FnOnce(libp2p_noise_hfs::Config<S>) -> libp2p_noise_hfs::Config<T>,
) -> Config<T> {
    config.map(change)
}

fn name_server(port: u16) -> libp2p::dns::ResolverConfig {
    use hickory_resolver_0_25::config::NameServerConfigGroup;

    let servers = NameServerConfigGroup::from_ips_clear(&[[127, 0, 0, 1].into()], port, true);
    libp2p::dns::ResolverConfig::from_parts(None, vec![], servers)
}

#[test]
fn peer_ids_convert_in_both_directions() {
    use libp2p_noise_hfs::v0_56::{peer_id_from_0_57, peer_id_to_0_57};

    let peer = libp2p::PeerId::random();
    assert_eq!(peer_id_to_0_57(peer).to_string(), peer.to_string());
    assert_eq!(peer_id_from_0_57(peer_id_to_0_57(peer)), peer);
}
