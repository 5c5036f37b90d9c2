//! The methods that rules add to `Config`.

use super::{Enforcement, KnownPeers};
use crate::config::Config;

/// The type parameter of a [`Config`] that has rules. Such a `Config` does not implement the upgrade
/// traits. Build a node from it with `stack` or `bare_stack`.
#[derive(Clone, Copy, Debug)]
pub enum WithRules {}

impl Config {
    /// Enforces per-peer rules. A change to the rules closes the open connections that it forbids.
    ///
    /// The result does not implement the upgrade traits, because a peer could bypass the rules of an
    /// upgrade by connecting over QUIC or TLS. Call `stack` or `bare_stack` next, which enforce them
    /// on every transport.
    ///
    /// # Panics
    ///
    /// If this `Config` already has rules, as it does after
    /// [`assume_noise_only`](Config::assume_noise_only). To use several files, pass them all to
    /// `KnownPeers::watch`.
    #[must_use]
    #[track_caller]
    pub fn with_known_peers(self, peers: KnownPeers) -> Config<WithRules> {
        assert!(
            !self.settings.access.has_rules,
            "this Config has rules already, which a second with_known_peers would drop: give all \
             files to one KnownPeers::watch"
        );
        let config = self.edit(|settings| {
            settings.access.known_peers = peers;
            settings.access.has_rules = true;
            settings.reset_admission();
            settings.warn_of_a_lockout();
        });
        Config::from_settings(config.settings)
    }
}

impl Config<WithRules> {
    /// Returns a security upgrade that enforces the rules, for a node that cannot use a stack.
    ///
    /// **By calling this, you confirm that the upgrade secures every connection of the node:** it
    /// has no QUIC, no TLS and no other Noise implementation. Nothing checks this, and a peer that
    /// connects over one of those is admitted whatever its rule says.
    #[must_use]
    pub fn assume_noise_only(self) -> Config {
        let config = self.edit(|settings| settings.access.is_noise_only = true);
        Config::from_settings(config.settings)
    }
}

impl<S> Config<S> {
    /// Sets how strictly the rules are enforced. The default is [`Enforcement::Always`]. The
    /// metrics show the setting, and [`Enforcement::Report`] also logs one warning.
    #[must_use]
    pub fn with_enforcement(self, enforcement: Enforcement) -> Self {
        self.edit(|settings| {
            settings.access.enforcement = enforcement;
            settings.reset_admission();
        })
    }
}
