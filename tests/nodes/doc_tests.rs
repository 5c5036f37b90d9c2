//! The code blocks of the manual, and the wrong set-ups that must not compile.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../CHANGELOG.md")]
#[doc = include_str!("../../docs/guide.md")]
#[doc = include_str!("../../docs/nodes.md")]
#[doc = include_str!("../../docs/many-operators.md")]
struct Manual;

/// For each version of libp2p, `$code` twice: with `$slip` as its `config`, when it must not
/// compile, and with `$twin`, when it must.
macro_rules! twins {
    (slip: $slip:literal, twin: $twin:literal, $code:literal) => {
        concat!(
            twins!(@0_57 "compile_fail", $slip, $code),
            twins!(@0_57 "no_run", $twin, $code),
            twins!(@0_56 "compile_fail", $slip, $code),
            twins!(@0_56 "no_run", $twin, $code),
        )
    };
    (@0_57 $kind:literal, $change:literal, $code:literal) => {
        twins!(@ $kind, concat!("let config = libp2p_noise_hfs::Config::new(&identity)?", $change), $code)
    };
    (@0_56 $kind:literal, $change:literal, $code:literal) => {
        twins!(@ $kind, concat!(
            "use libp2p_0_56 as libp2p;\n",
            "let config = libp2p_noise_hfs::v0_56::Config::new(&identity)?.map(|it| it", $change, ")"
        ), $code)
    };
    (@ $kind:literal, $config:expr, $code:literal) => {
        concat!(
            "```", $kind, "\n",
            "let identity = libp2p::identity::Keypair::generate_ed25519();\n",
            "let rules = libp2p_noise_hfs::KnownPeers::new;\n",
            $config, ";\n",
            $code, "\n",
            "Ok::<(), Box<dyn std::error::Error>>(())\n```\n",
        )
    };
}

#[doc = twins!(
    slip: ".with_known_peers(rules())",
    twin: "",
    "libp2p::SwarmBuilder::with_existing_identity(identity)
        .with_tokio()
        .with_tcp(
            Default::default(),
            |_: &_| Ok::<_, std::io::Error>(config),
            libp2p::yamux::Config::default,
        )?
        .with_quic();"
)]
struct RulesBesideQuic;

#[doc = twins!(
    slip: ".with_known_peers(rules())",
    twin: ".with_known_peers(rules()).assume_noise_only()",
    "let tcp = libp2p::tcp::tokio::Transport::default();
    let _ = config.transport(tcp, libp2p::yamux::Config::default());"
)]
struct RulesInATransport;

#[doc = twins!(
    slip: ".with_known_peers(rules())",
    twin: "",
    "let _ = config.beside(libp2p::tls::Config::new(&identity)?);"
)]
struct RulesBesideTls;

#[doc = twins!(
    slip: ".with_known_peers(rules()).with_known_peers(rules())",
    twin: ".with_known_peers(rules())",
    "config.stack().build()?;"
)]
struct TwoSetsOfRules;
