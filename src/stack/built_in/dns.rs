//! Dials by name.

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

use super::{
    stack::{
        address::secures_itself,
        guard::{Guard, Resolver},
    },
    version::{
        core::{Multiaddr, Transport, multiaddr::Protocol},
        dns::{self, ResolverConfig, ResolverOpts},
        hickory::system_conf::read_system_conf,
    },
};
use crate::error::Error;

pub(super) struct Dns {
    pub(super) config: ResolverConfig,
    pub(super) options: ResolverOpts,
}

impl Dns {
    pub(super) fn of_system() -> Self {
        let (config, options) = read_system_conf().unwrap_or_else(|error| {
            tracing::warn!(%error, "the system has no usable name server, so dials by name fail");
            let no_servers = ResolverConfig::from_parts(None, Vec::new(), Vec::new());
            (no_servers, ResolverOpts::default())
        });
        Self { config, options }
    }

    pub(super) fn wrap<T>(&self, inner: T) -> dns::tokio::Transport<T> {
        dns::tokio::Transport::custom(inner, self.config.clone(), self.options.clone())
    }

    /// libp2p's resolver tries the records of a `/dnsaddr` one at a time, so where UDP is dropped a
    /// QUIC record would use up the whole timeout. Here two resolvers race: one dials QUIC and its
    /// like, and the other the rest.
    pub(super) fn resolver(&self, guard: &Guard) -> Resolver {
        let kinds: [fn(&Multiaddr) -> bool; 2] = [secures_itself, |it| !secures_itself(it)];
        let mut lanes = kinds.map(|takes| {
            let mut guard = guard.clone();
            guard.takes = takes;
            (takes, self.wrap(guard))
        });
        Box::new(move |name, options| {
            let is_list = name.iter().any(|part| matches!(part, Protocol::Dnsaddr(_)));
            let mut dials: FuturesUnordered<_> = lanes
                .iter_mut()
                .filter(|(takes, _)| is_list || takes(&name))
                .filter_map(|(_, lane)| lane.dial(name.clone(), options).ok())
                .collect();
            async move {
                let mut failures = Vec::new();
                while let Some(result) = dials.next().await {
                    match result {
                        Ok(connection) => return Ok(connection),
                        Err(dns::Error::Dial(of_records)) => failures.extend(of_records),
                        Err(failure) => failures.push(failure),
                    }
                }
                Err(sum_up(failures))
            }
            .boxed()
        })
    }
}

/// libp2p shows all failures, but gives only the last as the `source`.
fn sum_up(mut failures: Vec<dns::Error<Error>>) -> Error {
    let weight = |failure: &dns::Error<Error>| match failure {
        dns::Error::MultiaddrNotSupported(_) => 0,
        dns::Error::Transport(Error::Refused { .. } | Error::WrongPeer { .. }) => 2,
        _ => 1,
    };
    failures.sort_by_key(weight);
    // Each lane declines the other's records, which says nothing if one was dialed.
    if failures.last().map_or(0, weight) > 0 {
        failures.retain(|failure| weight(failure) > 0);
    }
    failures.dedup_by_key(|failure| failure.to_string());
    Error::of_transport(dns::Error::Dial(failures))
}
