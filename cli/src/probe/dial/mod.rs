//! From one target to the nodes behind it.

mod clock;
mod dialer;
mod dns;
mod layers;
mod link;
mod negotiate;
mod pace;
mod visit;

use std::net::SocketAddr;

use futures::{StreamExt, future::join_all, stream::FuturesUnordered};

pub use self::{clock::Clock, dialer::Dialer, dns::Dns, layers::Layers, pace::Pace};
use self::{link::Endpoint, visit::Visit};
use super::{
    attempt::{Attempt, Status},
    input::address::{Address, Family, Host, Route, Service},
    node::Node,
};

pub struct Scanner {
    pub dialer: Dialer,
    pub dns: Dns,
    pub pace: Pace,
    /// Not yet run: each target gets a copy.
    pub clock: Clock,
}

impl Scanner {
    /// Calls `found` at least once.
    pub async fn scan(&self, target: &Address, found: &(impl Fn(Node) + Sync)) {
        let mut clock = self.clock;
        let Route::Dnsaddr { name, suffix } = &target.route else {
            return self.scan_address(target, clock, found).await;
        };
        let lookup = Box::pin(self.dns.dnsaddr(name, suffix, &mut clock));
        let listing = self.pace.in_slot(lookup).await;
        for failure in &listing.failures {
            found(self.untried(target, Status::Failed, failure));
        }
        let found = |node: Node| found(node.listed_by(target));
        let scan = |address| self.scan_address(address, clock, &found);
        join_all(listing.addresses.iter().map(scan)).await;
    }

    async fn scan_address(&self, address: &Address, mut clock: Clock, found: &impl Fn(Node)) {
        let service = match &address.route {
            Route::Direct(service) => service,
            Route::Unsupported(why) => return found(self.untried(address, Status::Skipped, why)),
            Route::Dnsaddr { .. } => unreachable!("a listing follows every /dnsaddr to its end"),
        };
        match &service.host {
            Host::Ip(ip) => {
                let socket = (*ip, service.port).into();
                found(self.visit(address, service, socket, clock).await);
            }
            Host::Name(name, family) => {
                let lookup = self.dns.sockets((name, service.port), *family, &mut clock);
                match self.pace.in_slot(Box::pin(lookup)).await {
                    Ok(all) => self.visit_all(address, service, all, clock, found).await,
                    Err(cause) => {
                        let cause = format!("cannot connect: {cause}");
                        found(self.untried(address, Status::Failed, &cause));
                    }
                }
            }
        }
    }

    async fn visit_all(
        &self,
        address: &Address,
        service: &Service,
        sockets: Vec<SocketAddr>,
        clock: Clock,
        found: &impl Fn(Node),
    ) {
        let visit = |socket: SocketAddr| async move {
            let node = self.visit(address, service, socket, clock).await;
            (Family::of(socket.ip()), node.resolved_to(socket, service))
        };
        let mut visits = FuturesUnordered::from_iter(sockets.into_iter().map(visit));
        let (mut reached, mut unreachable) = (Vec::new(), Vec::new());
        while let Some((family, node)) = visits.next().await {
            if node.attempts.iter().all(|attempt| attempt.is_unreachable) {
                unreachable.push((family, node));
            } else {
                reached.push(family);
                found(node);
            }
        }
        for (family, mut node) in unreachable {
            // As for `localhost` when the node has no IPv6, or for any name when this machine has
            // none. A dialer moves on to the other family, and so does the probe.
            if !reached.is_empty() && !reached.contains(&family) {
                node.skip("the name's addresses of this IP version take no connection");
            }
            found(node);
        }
    }

    async fn visit(
        &self,
        address: &Address,
        service: &Service,
        mut socket: SocketAddr,
        clock: Clock,
    ) -> Node {
        socket.set_ip(socket.ip().to_canonical());
        let websocket = service.websocket.clone();
        let endpoint = Endpoint { socket, websocket };
        // Boxed late, since most targets spend their time in the queue.
        let visit = async { Box::pin(Visit::new(&self.dialer, &endpoint, clock).run()).await };
        let attempts = self.pace.visit(&endpoint, address.peer, visit).await;
        Node::new(address, attempts)
    }

    fn untried(&self, address: &Address, status: Status, cause: &str) -> Node {
        let attempts = self.dialer.ids.iter().map(|&id| {
            let mut attempt = Attempt::new(id, status);
            attempt.end(status, cause);
            attempt
        });
        Node::new(address, attempts.collect())
    }
}
