//! A post-quantum security upgrade for libp2p.
//!
//! libp2p's `/noise` protocol relies on X25519, so a future quantum computer could decrypt traffic
//! that is recorded today. This crate adds a *hybrid* handshake, which combines X25519 with
//! ML-KEM-768. Traffic stays secret as long as either of the two is unbroken. Peers that do not
//! support the hybrid handshake can still connect over `/noise`.
//!
//! Use [`Config::new`] in place of `libp2p::noise::Config::new`:
//!
//! ```
//! use libp2p::{SwarmBuilder, ping, tcp, yamux};
//!
//! let swarm = SwarmBuilder::with_new_identity()
//!     .with_tokio()
//!     .with_tcp(
//!         tcp::Config::default(),
//!         libp2p_noise_hfs::Config::new,
//!         yamux::Config::default,
//!     )?
//!     .with_behaviour(|_| ping::Behaviour::default())?
//!     .build();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The protocol id is `/noise-mlkem768-hfs/0.2.0`, and the Noise protocol is
//! `Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256`.
//!
//! **This crate is unaudited and not FIPS-validated, and the protocol is a draft.** Peers are
//! authenticated by their ordinary libp2p identity keys, which are not post-quantum, unless you pin
//! their ML-DSA keys as described below.
//!
//! # Optional parts
//!
//! The upgrade above is all that you need for post-quantum secrecy. You can also:
//!
//! - **Offer TLS as well**, with [`Config::beside`].
//! - **Decide who may connect.** `Config::with_known_peers` gives each peer a *rule*, which can
//!   require the hybrid handshake, require a particular key, or deny the peer.
//! - **Authenticate peers with ML-DSA**, a post-quantum signature scheme. With
//!   `Config::with_ml_dsa_key`, a node adds a second signature to each handshake, called the
//!   *co-signature*. Other nodes *pin* the key by naming it in their rule for that node. This
//!   extension is our own experiment.
//! - **Build all of a node's transports as one *stack***, with `Config::stack`, or with
//!   `Config::bare_stack` for transports of your own. A stack applies the rules to QUIC and TLS too,
//!   and avoids the round trip that offering two protocols otherwise adds to a dial. A node with
//!   rules must use a stack, unless Noise is its only security protocol.
//!
//! # Cargo features
//!
//! Only `aws-lc-rs` is enabled by default.
//!
//! | Feature | Effect |
//! |---|---|
//! | `aws-lc-rs` | Uses AWS-LC for all of the handshake's cryptography except ML-KEM. Without it, pure-Rust crates are used, which are slower but need no C compiler. It has no effect on wasm32. |
//! | `metrics` | Adds `Metrics` and `Config::with_metrics`, for `prometheus-client`. |
//! | `rules` | Adds `KnownPeers`, `Rule` and `Config::with_known_peers`. |
//! | `ml-dsa` | Adds `MlDsaKey` and `Config::with_ml_dsa_key`, and lets rules pin keys. Enables `rules`. |
//! | `swarm` | Adds `Config::bare_stack`, and the network behaviour `Behaviour`, which applies the rules to a swarm. Also adds `Config::transport`, which secures and multiplexes a single transport. Works with any async runtime. Enables `rules`. |
//! | `stack` | Adds `Config::stack`, with TCP, QUIC, WebSocket, DNS and relays on tokio. Enables `swarm`. Not available on wasm32. |
//! | `libp2p-0_56` | Adds `v0_56::Config`, for libp2p 0.56. It enables all four identity key types, and needs a C compiler except on wasm32. |
//! | `swarm-0_56`, `stack-0_56` | The same as `swarm` and `stack`, for libp2p 0.56. |
//!
//! Peers with Ed25519 identities always work. For the other key types, enable libp2p's features
//! `ecdsa`, `rsa` and `secp256k1`.
//!
//! # Differences from libp2p-noise
//!
//! The API follows libp2p-noise 0.47, including [`Config::with_prologue`] and
//! [`Config::with_webtransport_certhashes`]. The behaviour differs in these ways:
//!
//! - The hybrid protocol is offered before `/noise`. With `SwarmBuilder::with_tcp` and similar
//!   methods, that adds one round trip to each dial.
//! - If an attacker tampers with negotiation to force `/noise`, the handshake fails. See
//!   [`DowngradeCheck`].
//! - A transport that runs `/noise` without negotiating, such as WebTransport, needs a `Config` that
//!   offers only `/noise`. Use [`Config::with_policy`] with [`Policy::ClassicalOnly`].
//! - The upgrade fails if it is called with a protocol id that the `Config` does not offer.
//! - The dialer verifies the listener's identity and certhashes before it sends its own identity.
//! - A payload in the first handshake message is ignored, and a low-order X25519 key is rejected.
//! - An [`Output`] fails in both directions after a corrupted frame, rejects writes after it is
//!   closed, and frees its buffers while it is idle.
//!
//! The error variants correspond as follows:
//!
//! | libp2p-noise | This crate |
//! |---|---|
//! | `Io` | [`Error::Io`] if the socket failed. Otherwise [`Error::Closed`], [`Error::Unsupported`], [`Error::BadHandshakeTag`], [`Error::MessageTooShort`] or [`Error::InvalidPayload`]. |
//! | `Noise`, `SigningError` | [`Error::Local`], which also covers the random number generator |
//! | `InvalidKey`, `BadSignature`, `UnknownWebTransportCerthashes` | The same names. An RSA key of an unsupported size gives [`Error::RsaKeySize`]. |
//! | `InvalidPayload`, `DecodeError` | [`Error::InvalidPayload`], with the reason as text |
//! | `InvalidLength`, `UnexpectedKey`, `AuthenticationFailed` | No equivalent |
#![forbid(unsafe_code)]
#![warn(
    missing_docs,
    missing_debug_implementations,
    unnameable_types,
    unreachable_pub
)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod config;
mod crypto;
mod error;
mod frame;
#[doc(hidden)]
pub mod internal;
#[cfg(feature = "ml-dsa")]
mod key;
mod layers;
mod lock;
mod noise;
mod observe;
mod parse;
mod payload;
#[cfg(feature = "rules")]
mod rules;
mod security;
#[cfg(any(feature = "_swarm", feature = "_tool"))]
mod stack;
mod stream;
#[cfg(test)]
mod tests;
mod upgrade;
mod versions;

#[cfg(feature = "ml-dsa")]
pub use self::key::MlDsaKey;
#[cfg(feature = "metrics")]
pub use self::observe::Metrics;
#[cfg(feature = "rules")]
pub use self::rules::{Enforcement, KnownPeers, KnownPeersError, Rule, RulesDigest, WithRules};
#[cfg(feature = "libp2p-0_56")]
pub use self::versions::v0_56;
#[cfg(feature = "swarm")]
pub use self::versions::v0_57::{Behaviour, Event, StackBuilder};
pub use self::{
    config::{Config, IsUpgrade, Policy, WithoutRules},
    error::{Error, Refusal},
    noise::Protocol,
    observe::{HandshakeEvent, Outcome},
    parse::ParseError,
    payload::protocol_list::DowngradeCheck,
    security::{Fingerprint, Security},
    stream::Output,
    versions::v0_57::Beside,
};
