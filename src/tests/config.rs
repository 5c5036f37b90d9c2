//! What a `Config` offers and shows.

use libp2p_core::UpgradeInfo;
use libp2p_identity::Keypair;

use super::support::{
    peers::{SIDES, connect, new_config, streams},
    pipe::pipe,
    task::run,
};
use crate::{Config, DowngradeCheck, Error, Policy, Protocol, crypto::FixedEntropy};

const HYBRID: &str = "/noise-mlkem768-hfs/0.2.0";
const ALIAS: &str = "/noise-mlkem768-hfs/0.1.0";

fn offers(config: Config) -> Vec<&'static str> {
    config.protocol_info().collect()
}

#[test]
fn each_policy_offers_its_ids_in_order() {
    let with = |policy| offers(new_config().with_policy(policy));
    assert_eq!(with(Policy::ClassicalOnly), ["/noise"]);
    assert_eq!(with(Policy::AcceptHybrid), ["/noise", HYBRID]);
    assert_eq!(with(Policy::PreferHybrid), [HYBRID, "/noise"]);
    assert_eq!(with(Policy::RequireHybrid), [HYBRID]);
    assert_eq!(offers(new_config()), [HYBRID, "/noise"]);
}

#[test]
fn aliases_follow_the_hybrid_id_once_each() {
    let config = [ALIAS, "/next", ALIAS, HYBRID]
        .into_iter()
        .fold(new_config(), Config::with_hybrid_alias);
    let with = |policy| offers(config.clone().with_policy(policy));
    assert_eq!(
        with(Policy::PreferHybrid),
        [HYBRID, ALIAS, "/next", "/noise"]
    );
    assert_eq!(
        with(Policy::AcceptHybrid),
        ["/noise", HYBRID, ALIAS, "/next"]
    );
    assert_eq!(with(Policy::ClassicalOnly), ["/noise"]);
}

#[test]
fn an_alias_runs_the_hybrid_suite() {
    let config = || new_config().with_hybrid_alias(ALIAS);
    let (dialer, listener) = connect(config(), config(), ALIAS);
    assert_eq!(dialer.unwrap().1.protocol(), Protocol::Hybrid);
    assert_eq!(listener.unwrap().1.protocol(), Protocol::Hybrid);
}

#[test]
fn an_alias_that_could_not_work_panics_with_the_cause() {
    let refusal = |aliases: Vec<String>| {
        let add = |config: Config, id: String| config.with_hybrid_alias(id.leak());
        let panic =
            std::panic::catch_unwind(|| aliases.into_iter().fold(new_config(), add)).err()?;
        let fixed = panic.downcast_ref::<&str>().map(|text| text.to_string());
        fixed.or(panic.downcast_ref::<String>().cloned())
    };
    let one = |id: &str| refusal(vec![id.to_owned()]);
    assert!(one("/noise").unwrap().contains("cannot be a hybrid alias"));
    for malformed in ["", "noise-hfs", "/a\n", &"/".repeat(256)] {
        assert!(one(malformed).unwrap().contains("must start with"));
    }
    assert_eq!(one(&"/".repeat(255)), None);

    let many = |count| refusal((0..count).map(|n| format!("/{n}")).collect());
    assert_eq!(many(30), None);
    assert!(many(31).unwrap().contains("one too many"));
}

#[test]
fn an_id_that_was_not_offered_is_an_error_and_nothing_is_sent() {
    for side in SIDES {
        let policy = match side.protocol() {
            Protocol::Hybrid => Policy::ClassicalOnly,
            Protocol::Classical => Policy::RequireHybrid,
        };
        let (socket, _peer) = pipe();
        let control = socket.control.clone();
        let result = run(side.upgrade(new_config().with_policy(policy), socket));
        assert!(matches!(result, Err(Error::NotOffered { id }) if id == side.1));
        assert_eq!(control.get().calls, 0);
    }
}

#[test]
fn changing_a_clone_leaves_the_original_alone() {
    let original = new_config();
    let _changed = original.clone().with_policy(Policy::ClassicalOnly);
    assert_eq!(offers(original), [HYBRID, "/noise"]);
}

#[test]
fn debug_output_holds_no_secret() {
    let identity = Keypair::ed25519_from_bytes([0xaa; 32]).unwrap();
    let config = Config::from_entropy(&identity, &mut FixedEntropy(&[0xbb; 32])).unwrap();
    assert_eq!(
        format!("{:?}", config.with_prologue(b"secret".to_vec())),
        format!(
            "Config {{ peer_id: {:?}, offers: [{HYBRID:?}, \"/noise\"], \
             downgrade_check: Enforce, .. }}",
            identity.public().to_peer_id()
        ),
    );

    let text = format!("{:?}", streams(SIDES[0]).0.io);
    let peer = text.strip_prefix("Output { protocol: Hybrid, peer: PeerId(\"");
    let peer = peer.and_then(|rest| rest.strip_suffix("\"), .. }"));
    peer.expect(&text)
        .parse::<libp2p_identity::PeerId>()
        .unwrap();
}

#[test]
fn settings_go_to_text_and_back() {
    use Policy::*;
    assert_eq!(
        [Protocol::Hybrid.id(), Protocol::Classical.id()],
        [HYBRID, "/noise"]
    );
    let policies = [RequireHybrid, PreferHybrid, AcceptHybrid, ClassicalOnly];
    let names = [
        "require-hybrid",
        "prefer-hybrid",
        "accept-hybrid",
        "classical-only",
    ];
    assert_eq!(policies.map(|policy| policy.to_string()), names);
    assert_eq!(
        names.map(|name| format!(" {}\r\n", name.to_uppercase()).parse()),
        policies.map(Ok)
    );
    let checks = [
        DowngradeCheck::Enforce,
        DowngradeCheck::Warn,
        DowngradeCheck::Off,
    ];
    assert_eq!(
        checks.map(|check| check.to_string()),
        ["enforce", "warn", "off"]
    );
    assert_eq!(
        checks.map(|check| check.to_string().parse()),
        checks.map(Ok)
    );
    let error = "on\n".parse::<DowngradeCheck>().unwrap_err();
    assert_eq!(
        error.to_string(),
        r#""on\n" is not one of enforce, warn, off"#
    );
}

/// Each back end has types of its own inside these, and CI runs the tests on both.
#[test]
fn the_public_types_are_send_sync_and_unpin() {
    fn pinned<T: Send + Sync + Unpin>() -> &'static str {
        std::any::type_name::<T>()
    }
    macro_rules! check {
        ($($type:ty),+) => { $(assert!(pinned::<$type>().starts_with("libp2p_noise_hfs::"));)+ };
    }
    use crate::*;
    check!(
        Config,
        Output<Vec<u8>>,
        Error,
        HandshakeEvent<'_>,
        Outcome<'_>,
        Policy,
        Protocol
    );
    check!(DowngradeCheck, ParseError, Security, Refusal, Beside<()>);
    #[cfg(feature = "rules")]
    check!(KnownPeers, KnownPeersError, Rule);
    #[cfg(all(feature = "metrics", feature = "ml-dsa", feature = "swarm-0_56"))]
    check!(
        Metrics,
        MlDsaKey,
        Fingerprint,
        Behaviour,
        Event,
        v0_56::Config
    );
}
