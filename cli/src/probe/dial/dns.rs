//! Names to addresses. libp2p's DNS transport stops at the first address that connects, and the
//! probe needs them all.

use std::{
    collections::{HashSet, VecDeque},
    net::SocketAddr,
    pin::pin,
    time::Duration,
};

use futures::future;
use hickory_resolver::{
    TokioResolver,
    config::{NameServerConfig, ResolveHosts, ResolverConfig},
    net::runtime::TokioRuntimeProvider,
    proto::rr::{Name, RData, RecordType},
};
use libp2p::Multiaddr;

use super::clock::Clock;
use crate::probe::input::address::{Address, Family, Route, parse_multiaddr};

const MAX_IPS: usize = 64;
const MAX_WAIT_FOR_OTHER_FAMILY: Duration = Duration::from_secs(2);
const MAX_DNSADDR_DEPTH: usize = 4;
const MAX_DNSADDR_LOOKUPS: usize = 32;
const MAX_DNSADDR_RECORDS: usize = 256;

pub struct Dns {
    /// A machine with no DNS settings can still probe everything but `/dnsaddr`.
    resolver: Result<TokioResolver, String>,
    is_system: bool,
}

/// The addresses that a `/dnsaddr` resolves to.
#[derive(Default)]
pub struct Listing {
    pub addresses: Vec<Address>,
    /// One message for each lookup or record that failed. With any, `addresses` may be incomplete.
    pub failures: Vec<String>,
}

impl Dns {
    pub fn new(server: Option<SocketAddr>) -> Self {
        let builder = match server {
            Some(server) => {
                let mut config = NameServerConfig::udp_and_tcp(server.ip());
                for connection in &mut config.connections {
                    connection.port = server.port();
                }
                let config = ResolverConfig::from_name_servers(vec![config]);
                let runtime = TokioRuntimeProvider::default();
                let mut builder = TokioResolver::builder_with_config(config, runtime);
                builder.options_mut().use_hosts_file = ResolveHosts::Never;
                Ok(builder)
            }
            None => TokioResolver::builder_tokio(),
        };
        let resolver = builder.and_then(|builder| builder.build());
        Self {
            resolver: resolver.map_err(|cause| format!("no DNS settings: {cause}")),
            is_system: server.is_none(),
        }
    }

    /// Resolves a name to at least one address.
    pub async fn sockets(
        &self,
        name: &str,
        port: u16,
        family: Family,
        clock: &mut Clock,
    ) -> Result<Vec<SocketAddr>, String> {
        let failure = |cause: String| format!("cannot resolve {name}: {cause}");
        let patience = MAX_WAIT_FOR_OTHER_FAMILY.min(clock.left() / 4);
        let found = clock.run(self.look_up(name, port, family, patience)).await;
        let found = found.unwrap_or_else(|| Err(clock.no_answer()));
        let mut sockets = found.map_err(failure)?;
        sockets.retain(|socket| family.includes(Family::of(socket.ip())));
        sockets.sort();
        sockets.dedup();
        match sockets.len() {
            0 => Err(failure("it has no such address".into())),
            1..=MAX_IPS => Ok(sockets),
            _ => Err(failure(format!("it has over {MAX_IPS} addresses"))),
        }
    }

    async fn look_up(
        &self,
        name: &str,
        port: u16,
        family: Family,
        patience: Duration,
    ) -> Result<Vec<SocketAddr>, String> {
        if self.is_system {
            // The system also knows names that DNS does not, such as a VPN's and mDNS's.
            return match tokio::net::lookup_host((name, port)).await {
                Ok(sockets) => Ok(sockets.collect()),
                Err(cause) => Err(cause.to_string()),
            };
        }
        let ask = async |record_type, record_family| -> Result<Vec<SocketAddr>, String> {
            if !family.includes(record_family) {
                return Ok(Vec::new());
            }
            let records = self.records(name, record_type).await?;
            let ips = records.iter().filter_map(RData::ip_addr);
            Ok(ips.map(|ip| SocketAddr::new(ip, port)).collect())
        };
        let v4 = pin!(ask(RecordType::A, Family::V4));
        let v6 = pin!(ask(RecordType::AAAA, Family::V6));
        // Some servers fail or ignore either the A or the AAAA query. A dialer uses the other.
        let (first, pending) = future::select(v4, v6).await.factor_first();
        match first {
            Ok(mut sockets) if !sockets.is_empty() => {
                if let Ok(Ok(more)) = tokio::time::timeout(patience, pending).await {
                    sockets.extend(more);
                }
                Ok(sockets)
            }
            empty_or_failed => {
                let sockets = pending.await?;
                if sockets.is_empty() {
                    return empty_or_failed;
                }
                Ok(sockets)
            }
        }
    }

    pub async fn dnsaddr(&self, name: &str, suffix: &Multiaddr, clock: &mut Clock) -> Listing {
        let mut listing = Listing::default();
        let walked = clock.run(self.walk(name, suffix, &mut listing)).await;
        if let Err(cause) = walked.unwrap_or_else(|| Err(clock.no_answer())) {
            listing.fail(name, &cause);
        } else if listing.addresses.is_empty() && listing.failures.is_empty() {
            listing.fail(name, "its records lead to no address that fits");
        }
        listing
    }

    async fn walk(
        &self,
        name: &str,
        suffix: &Multiaddr,
        listing: &mut Listing,
    ) -> Result<(), String> {
        let mut queue = VecDeque::from([(name.to_owned(), suffix.clone(), 1)]);
        let mut seen = HashSet::new();
        let mut lookups = 0;
        while let Some((name, suffix, depth)) = queue.pop_front() {
            lookups += 1;
            if depth > MAX_DNSADDR_DEPTH {
                return Err(format!("it is over {MAX_DNSADDR_DEPTH} names deep"));
            } else if lookups > MAX_DNSADDR_LOOKUPS {
                return Err(format!("it needs over {MAX_DNSADDR_LOOKUPS} lookups"));
            }
            let records = self.dnsaddr_records(&name).await.unwrap_or_else(|cause| {
                listing.fail(&name, &cause);
                Vec::new()
            });
            for text in records {
                let parsed = parse_multiaddr(&text);
                let is_for_another = parsed.as_ref().is_ok_and(|to| !to.ends_with(&suffix));
                if is_for_another || !seen.insert(text.clone()) {
                    continue;
                } else if seen.len() > MAX_DNSADDR_RECORDS {
                    return Err(format!("it has over {MAX_DNSADDR_RECORDS} records"));
                }
                match parsed.and_then(|address| Address::from_multiaddr(&text, address)) {
                    Ok(Address {
                        route: Route::Dnsaddr { name, suffix },
                        ..
                    }) => queue.push_back((name, suffix, depth + 1)),
                    Ok(address) => listing.addresses.push(address),
                    Err(cause) => listing.fail(&name, &format!("its record {text:.100}: {cause}")),
                }
            }
        }
        Ok(())
    }

    async fn dnsaddr_records(&self, name: &str) -> Result<Vec<String>, String> {
        let name = format!("_dnsaddr.{name}");
        let mut texts = Vec::new();
        for record in self.records(&name, RecordType::TXT).await? {
            if let RData::TXT(txt) = record
                && let Some(address) = txt.txt_data.concat().strip_prefix(b"dnsaddr=")
            {
                texts.push(String::from_utf8_lossy(address).into_owned());
            }
        }
        if texts.is_empty() {
            return Err(format!("{name} has no dnsaddr= record"));
        }
        texts.sort();
        Ok(texts)
    }

    async fn records(&self, name: &str, kind: RecordType) -> Result<Vec<RData>, String> {
        // Given text, the resolver would refuse an underscore, which container names have.
        let name = Name::from_str_relaxed(name).map_err(|cause| cause.to_string())?;
        match self.resolver.as_ref()?.lookup(name, kind).await {
            Ok(lookup) => Ok(lookup
                .answers()
                .iter()
                .map(|record| record.data.clone())
                .collect()),
            Err(cause) if cause.is_no_records_found() => Ok(Vec::new()),
            Err(cause) => Err(cause.to_string()),
        }
    }
}

impl Listing {
    fn fail(&mut self, name: &str, cause: &str) {
        let failure = format!("cannot resolve /dnsaddr/{name}: {cause}");
        self.failures.push(failure);
    }
}
