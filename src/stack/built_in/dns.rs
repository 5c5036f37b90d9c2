//! Dials by name.

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

use super::{
    swarm::{
        address::{has_name, secures_itself},
        guard::{Guard, Resolver},
    },
    version::{
        core::{
            Multiaddr, Transport,
            multiaddr::Protocol,
            transport::{DialOpts, TransportError},
        },
        dns::{self, ResolverConfig, ResolverOpts},
        hickory::system_conf::read_system_conf,
    },
};
use crate::error::Error;

pub(super) struct Dns {
    config: ResolverConfig,
    options: ResolverOpts,
    /// The system had no name server when these settings were read.
    awaits_servers: bool,
}

impl Dns {
    pub(super) fn new(config: ResolverConfig, options: ResolverOpts) -> Self {
        Self {
            config,
            options,
            awaits_servers: false,
        }
    }

    pub(super) fn of_system() -> Self {
        match read_system_conf() {
            Ok((config, options)) => Self::new(config, options),
            Err(error) => {
                tracing::warn!(
                    %error,
                    "the system has no usable name server, so dials by name fail until it has one"
                );
                Self {
                    config: ResolverConfig::from_parts(None, Vec::new(), Vec::new()),
                    options: ResolverOpts::default(),
                    awaits_servers: true,
                }
            }
        }
    }

    pub(super) fn wrap<T: Clone>(&self, inner: T) -> ResolvingDialer<T> {
        let (config, options) = (self.config.clone(), self.options.clone());
        ResolvingDialer {
            resolving: dns::tokio::Transport::custom(inner.clone(), config, options),
            inner,
            awaits_servers: self.awaits_servers,
        }
    }

    /// libp2p's resolver tries the records of a `/dnsaddr` one at a time, so a QUIC record that is
    /// dead or held back would delay TCP. Here two resolvers race: one dials the transports that
    /// have their own security, such as QUIC, and the other dials the rest.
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

/// libp2p's resolver around `T`. It also picks up name servers that the system gets after the start.
pub(super) struct ResolvingDialer<T> {
    resolving: dns::tokio::Transport<T>,
    inner: T,
    awaits_servers: bool,
}

type Dial<T> = <dns::tokio::Transport<T> as Transport>::Dial;

impl<T> ResolvingDialer<T>
where
    T: Transport<Error: Send, Dial: Send> + Clone + Send + Unpin + 'static,
{
    pub(super) fn dial(
        &mut self,
        address: Multiaddr,
        options: DialOpts,
    ) -> Result<Dial<T>, TransportError<dns::Error<T::Error>>> {
        if self.awaits_servers
            && has_name(&address)
            && let Ok((config, options)) = read_system_conf()
        {
            *self = Dns::new(config, options).wrap(self.inner.clone());
        }
        self.resolving.dial(address, options)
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
    // Each resolver declines the other's records. Those failures are noise if any record was
    // dialed.
    if failures.last().map_or(0, weight) > 0 {
        failures.retain(|failure| weight(failure) > 0);
    }
    failures.dedup_by_key(|failure| failure.to_string());
    Error::of_transport(dns::Error::Dial(failures))
}
