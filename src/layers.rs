//! Connects the optional layers, `rules` and `stack`, to the channel, which does not name them itself.

#[cfg(not(feature = "rules"))]
pub(crate) use self::admit_all::AdmitAll as Access;
use crate::config::AccessControl;
#[cfg(feature = "rules")]
pub(crate) use crate::rules::RuleSettings as Access;

/// What an open connection holds.
pub(crate) type Handle = <Access as AccessControl>::Handle;

/// What the transports of a `Config` and of its clones have learned about peers.
#[cfg(feature = "_swarm")]
pub(crate) type Hints = std::sync::Arc<std::sync::Mutex<crate::stack::hints::Hints>>;

/// The layers' part of the public `Metrics`.
#[cfg(feature = "metrics")]
#[derive(Clone, Debug)]
pub(crate) struct Metrics {
    #[cfg(feature = "rules")]
    pub(crate) rules: crate::rules::RuleMetrics,
    #[cfg(feature = "_swarm")]
    pub(crate) handshake_limit: crate::stack::handshake_limit::LimitMetrics,
}

#[cfg(feature = "metrics")]
impl Metrics {
    #[cfg_attr(not(feature = "rules"), expect(unused_variables))]
    pub(crate) fn new(registry: &mut prometheus_client::registry::Registry) -> Self {
        Self {
            #[cfg(feature = "rules")]
            rules: crate::rules::RuleMetrics::new(registry),
            #[cfg(feature = "_swarm")]
            handshake_limit: crate::stack::handshake_limit::LimitMetrics::new(registry),
        }
    }
}

#[cfg(not(feature = "rules"))]
mod admit_all {
    use libp2p_identity::PeerId;

    use crate::{
        config::{AccessControl, ConnectionHandle, Settings},
        error::Error,
        observe::{ConnectionCount, HangUpWatch},
        security::SecuredBy,
    };

    /// Accepts every authenticated peer, and revokes none.
    #[derive(Clone, Default)]
    pub(crate) struct AdmitAll;

    pub(crate) struct Admitted {
        hang_up_watch: HangUpWatch,
        _count: ConnectionCount,
    }

    impl AccessControl for AdmitAll {
        type Handle = Admitted;

        fn check(_: &Settings, _: PeerId, _: SecuredBy) -> Result<bool, Error> {
            Ok(false)
        }

        fn admit(settings: &Settings, peer: PeerId, secured_by: SecuredBy) -> Admitted {
            Admitted {
                hang_up_watch: HangUpWatch::new(peer, None, settings.observers.clone()),
                _count: ConnectionCount::new(&settings.observers, secured_by, false),
            }
        }
    }

    impl ConnectionHandle for Admitted {
        fn hang_up_watch(&self) -> &HangUpWatch {
            &self.hang_up_watch
        }
    }
}
