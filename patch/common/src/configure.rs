//! Settings that apply to every `Config` in the process.

use std::sync::OnceLock;

use libp2p_identity::Keypair;
use libp2p_noise_hfs::{Config, Error, internal};

type Change = Box<dyn Fn(Config) -> Config + Send + Sync>;

/// Set once, by `configure`. If a `Config` is created first, it is set to `None` instead.
static CHANGE: OnceLock<Option<Change>> = OnceLock::new();

/// Sets the policy, rules, key and metrics of every `Config` in this process. Call it once, at the
/// start of `main`. Without it, a node prefers the hybrid protocol and has no rules.
///
/// `change` runs once immediately, on a throwaway identity, and then for each new `Config`. Load
/// files and register metrics outside it, and clone the results inside it.
///
/// This crate cannot enforce rules on QUIC or TLS, and cannot tell whether the program uses them.
/// A `change` that adds rules therefore compiles only if it also calls `assume_noise_only`, which
/// confirms that both are disabled:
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
    // The key need not be secret, because this `Config` never runs a handshake.
    Config::new(&Keypair::ed25519_from_bytes([1; 32])?)
}

/// Applies the process-wide settings to `config`. Any later call of [`configure`] fails.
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
    /// A `Config` was created before the call, so it does not have the settings.
    #[error(
        "`configure` was called after a Config or litep2p node had been created without its \
         settings: call it at the start of main"
    )]
    TooLate,
    /// The settings have a prologue, which a later `Config::with_prologue` would replace.
    #[error(
        "`configure` cannot set a prologue, because WebRTC and some frameworks would overwrite it: \
         remove the call of `with_prologue`"
    )]
    Prologue,
    /// The throwaway `Config` could not be created, because the system's random number generator
    /// failed.
    #[error("`configure` could not create a Config to check its settings: {0}")]
    Trial(Error),
}
