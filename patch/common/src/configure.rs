//! The settings of the whole process.

use std::sync::OnceLock;

use libp2p_identity::Keypair;
use libp2p_noise_hfs::{Config, Error, internal};

type Change = Box<dyn Fn(Config) -> Config + Send + Sync>;

/// Fixed by whichever comes first: `configure`, or a `Config`, which leaves `None`.
static CHANGE: OnceLock<Option<Change>> = OnceLock::new();

/// Gives every `Config` of this process its policy, rules, key and metrics. Call it once, at the
/// start of `main`. Without it, a node prefers hybrid and has no rules.
///
/// `change` runs once now, on a throwaway identity, and then for each `Config` that is made. So
/// load files and register metrics outside it, and let it clone them.
///
/// A stand-in cannot see whether the program has QUIC or TLS, on which no rule would hold. So rules
/// compile only with `assume_noise_only`:
///
/// ```
/// # use libp2p_noise_hfs_patch::internal::configure;
/// # let peers = libp2p_noise_hfs::KnownPeers::new();
/// configure(move |config| config.with_known_peers(peers.clone()).assume_noise_only()).unwrap();
/// ```
///
/// ```compile_fail
/// # use libp2p_noise_hfs_patch::internal::configure;
/// # let peers = libp2p_noise_hfs::KnownPeers::new();
/// configure(move |config| config.with_known_peers(peers.clone())).unwrap();
/// ```
///
/// # Errors
///
/// See [`ConfigureError`]. A call that fails changes nothing.
pub fn configure(
    change: impl Fn(Config) -> Config + Send + Sync + 'static,
) -> Result<(), ConfigureError> {
    let trial = throwaway_config().map_err(ConfigureError::Trial)?;
    if internal::has_prologue(&change(trial)) {
        return Err(ConfigureError::Prologue);
    }
    CHANGE
        .set(Some(Box::new(change)))
        .map_err(|_| match CHANGE.get() {
            Some(Some(_)) => ConfigureError::Twice,
            _ => ConfigureError::TooLate,
        })
}

fn throwaway_config() -> Result<Config, Error> {
    // The key is no secret, since this `Config` runs no handshake.
    Config::new(&Keypair::ed25519_from_bytes([1; 32])?)
}

/// Gives `config` the settings of the process. From then on, [`configure`] is too late.
pub fn apply_settings(config: Config) -> Config {
    match CHANGE.get_or_init(|| None) {
        Some(change) => change(config),
        None => config,
    }
}

/// Why [`configure`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigureError {
    /// An earlier call succeeded.
    #[error("`configure` has been called before: put all settings in one call")]
    Twice,
    /// A `Config` was made before the call, and lacks the settings.
    #[error(
        "`configure` came after the first Config or litep2p node, which lacks its settings: call \
         it at the start of main"
    )]
    TooLate,
    /// The settings have a prologue, which a later `Config::with_prologue` would replace.
    #[error(
        "`configure` may not set a prologue: WebRTC and some frameworks set their own, which \
         would replace it"
    )]
    Prologue,
    /// The throwaway `Config` could not be made, since the system gave no random bytes.
    #[error("`configure` could not try its settings: {0}")]
    Trial(Error),
}
