//! A hybrid post-quantum security upgrade for libp2p: `Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256`
//! under `/noise-mlkem768-hfs/0.2.0`, with a fallback to `/noise`. Traffic on the hybrid protocol
//! stays secret if either X25519 or ML-KEM-768 holds.
//!
//! Put [`Config::new`] where `libp2p::noise::Config::new` was:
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
//! That is all that secrecy takes. The rest is optional:
//!
//! | To | Use |
//! |---|---|
//! | Be authenticated with ML-DSA too | `Config::with_ml_dsa_key` |
//! | Demand hybrid or a pinned key of some peers, by a `Rule` for each | `Config::with_known_peers`, and then `Config::stack` |
//! | Do that on transports of your own | `Config::bare_stack` |
//! | Save a dial's extra round trip | `Config::stack`, or `Config::transport` |
//! | Offer TLS as well | [`Config::beside`] |
//!
//! The crate is unaudited and not FIPS-validated. Its authentication is classical unless a key is
//! pinned, the protocol is a draft, and the co-signature is this project's own experiment.
//!
//! # Coming from libp2p-noise
//!
//! | libp2p-noise 0.47 | Here | Difference |
//! |---|---|---|
//! | `Config::new` | [`Config::new`] | Offers hybrid before `/noise`, which under `SwarmBuilder` costs a dial one more round trip, and [checks for a downgrade](DowngradeCheck). |
//! | `with_prologue` | [`Config::with_prologue`] | None. |
//! | `with_webtransport_certhashes` | [`Config::with_webtransport_certhashes`] | Checked before the dialer sends its identity. A transport that does not negotiate needs [`Policy::ClassicalOnly`]. |
//! | the upgrade traits | the same | The id must be one that the `Config` offers; libp2p-noise ignores it. The dialer verifies the listener before it sends its identity. A payload in the first message is ignored, not refused. A low-order X25519 key is refused, not accepted. |
//! | `Output` | [`Output`] | A bad frame ends both directions, a write after close fails, and idle buffers are freed. |
//! | `Error::Io` | [`Error::Io`] | Only for the socket. What libp2p-noise also reports as `Io` is [`Error::Closed`], [`Error::Unsupported`], [`Error::BadHandshakeTag`], [`Error::MessageTooShort`] or [`Error::InvalidPayload`]. |
//! | `Error::Noise`, `SigningError` | [`Error::Local`] | Also covers the random number generator. |
//! | `Error::InvalidKey`, `BadSignature`, `UnknownWebTransportCerthashes` | the same names | An RSA key of the wrong size is [`Error::RsaKeySize`]. |
//! | `Error::InvalidPayload`, `DecodeError` | [`Error::InvalidPayload`] | Holds the reason as text. |
//! | `Error::InvalidLength`, `UnexpectedKey`, `AuthenticationFailed` | none | libp2p itself fails a dial that reaches the wrong peer. |
//!
//! # Features
//!
//! | Feature | Default | Effect |
//! |---|---|---|
//! | `aws-lc-rs` | on | Every primitive but ML-KEM comes from AWS-LC, which is faster and needs a C compiler. Without it, and always on wasm32, they are pure Rust. The wire is the same. |
//! | `rules` | off | Adds `KnownPeers` and `Config::with_known_peers`. `ml-dsa` and the `swarm` features enable it. |
//! | `metrics` | off | Adds `Metrics` and `Config::with_metrics`, for `prometheus-client`. |
//! | `ml-dsa` | off | Adds `MlDsaKey` and `Config::with_ml_dsa_key`, and lets rules pin a key. |
//! | `swarm` | off | Adds `Config::bare_stack`, `Config::transport` and `Behaviour`. It needs no runtime. |
//! | `stack` | off | Adds `Config::stack`, with TCP, QUIC, WebSocket, DNS and relays on tokio, and enables `swarm`. Not on wasm32. |
//! | `libp2p-0_56` | off | Adds `v0_56::Config`, for swarms on libp2p 0.56. It accepts peers of all four key types, and needs a C compiler except on wasm32. |
//! | `swarm-0_56`, `stack-0_56` | off | Add what `swarm` and `stack` do, in `v0_56`. |
//!
//! Ed25519 peers always work. For the other key types, enable libp2p's features `ecdsa`, `rsa` and
//! `secp256k1`.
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
