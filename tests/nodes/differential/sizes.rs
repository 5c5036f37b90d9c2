//! Runs each scenario at a small size, and at its full size. Times are only printed.

use std::time::Instant;

use futures::future::join_all;
use tokio::sync::{Mutex, MutexGuard};

use crate::{
    node::Build::{self, Libp2p, Stack},
    scenarios::{self, Pair, QUIC, TCP, WEBSOCKET},
};

const ROUTES: [&str; 3] = [TCP, WEBSOCKET, QUIC];

/// A dialer and a listener. libp2p's own pair comes first.
fn pairings(limit: Option<usize>) -> [(Build, Build); 3] {
    [
        (Libp2p, Libp2p),
        (Libp2p, Stack(limit)),
        (Stack(None), Stack(limit)),
    ]
}

/// Lets one test run at a time, since each needs much of the CPU or of the open files.
async fn take_turn(open_files: u64) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::const_new(());
    let limit = rlimit::increase_nofile_limit(open_files).unwrap();
    assert!(
        limit >= open_files,
        "this test needs {open_files} open files"
    );
    TURN.lock().await
}

struct Comparison {
    route: &'static str,
    total: usize,
    limit: Option<usize>,
}

impl Comparison {
    fn new(route: &'static str, total: usize) -> Self {
        let limit = None;
        Self {
            route,
            total,
            limit,
        }
    }

    async fn run(
        &self,
        (dialer, listener): (Build, Build),
        scenario: &impl AsyncFn(&Pair, usize) -> usize,
    ) -> usize {
        let pair = Pair::start(dialer, listener, self.route).await;
        let started = Instant::now();
        let served = scenario(&pair, self.total).await;
        let time = started.elapsed();
        println!(
            "{}: {dialer:?} to {listener:?}: {served} of {} in {time:.1?}",
            self.route, self.total
        );
        served
    }

    async fn in_turn(&self, scenario: impl AsyncFn(&Pair, usize) -> usize) {
        let mut served = Vec::new();
        for pairing in pairings(self.limit) {
            served.push(self.run(pairing, &scenario).await);
        }
        self.check(&served);
    }

    async fn at_once(&self, scenario: impl AsyncFn(&Pair, usize) -> usize) {
        let runs = pairings(self.limit).map(|pairing| self.run(pairing, &scenario));
        self.check(&join_all(runs).await);
    }

    fn check(&self, served: &[usize]) {
        let (route, total) = (self.route, self.total);
        let by_libp2p = served[0];
        assert!(
            by_libp2p > total / 2,
            "{route}: the load is too much for libp2p too: {served:?}"
        );
        assert!(
            served.iter().all(|&count| count >= by_libp2p),
            "{route}: a stack has served fewer of {total} than libp2p, which is first: {served:?}"
        );
    }
}

/// These fit a debug build with 2,500 open files, and are still large enough for the limits that
/// would matter.
mod small {
    use super::*;

    const OPEN_FILES: u64 = 2500;

    async fn on_all_routes(total: usize, scenario: impl AsyncFn(&Pair, usize) -> usize) {
        let _turn = take_turn(OPEN_FILES).await;
        let compare = async |route| Comparison::new(route, total).at_once(&scenario).await;
        join_all(ROUTES.map(compare)).await;
    }

    /// Arrivals per second. A QUIC handshake takes much more CPU time in a debug build.
    const RATES: [(&str, u32); 3] = [(TCP, 60), (WEBSOCKET, 60), (QUIC, 10)];

    #[tokio::test(flavor = "multi_thread")]
    async fn burst() {
        let _turn = take_turn(OPEN_FILES).await;
        let compare = async |(route, peers)| {
            Comparison::new(route, peers)
                .in_turn(scenarios::burst)
                .await;
        };
        join_all([(TCP, 300), (WEBSOCKET, 100), (QUIC, 40)].map(compare)).await;
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn steady_arrivals() {
        let _turn = take_turn(OPEN_FILES).await;
        let compare = async |(route, rate)| {
            let arrive =
                async |pair: &_, peers| scenarios::steady_arrivals(pair, peers, rate).await;
            Comparison::new(route, rate as usize).at_once(arrive).await;
        };
        join_all(RATES.map(compare)).await;
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn slow_links() {
        let _turn = take_turn(OPEN_FILES).await;
        for (route, rate) in RATES {
            let arrive =
                async |pair: &_, peers| scenarios::slow_links(pair, peers, rate, 300).await;
            Comparison::new(route, 10).at_once(arrive).await;
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn overload_with_retries() {
        let _turn = take_turn(OPEN_FILES).await;
        let compare = async |(route, peers)| {
            let mut comparison = Comparison::new(route, peers);
            comparison.limit = Some(8);
            comparison.at_once(scenarios::retries).await;
        };
        join_all([(TCP, 32), (WEBSOCKET, 16), (QUIC, 16)].map(compare)).await;
    }

    /// It is about the listener, so only libp2p dials.
    #[tokio::test(flavor = "multi_thread")]
    async fn stalled_swarm() {
        let _turn = take_turn(OPEN_FILES).await;
        let compare = async |(route, rate)| {
            let stall = async |pair: &_, peers| scenarios::stalled_swarm(pair, peers, rate).await;
            let comparison = Comparison::new(route, rate as usize);
            let by_libp2p = comparison.run((Libp2p, Libp2p), &stall).await;
            let by_stack = comparison.run((Libp2p, Stack(None)), &stall).await;
            comparison.check(&[by_libp2p, by_stack]);
        };
        join_all([(TCP, 10), (WEBSOCKET, 10), (QUIC, 40)].map(compare)).await;
    }

    /// This is its full size already, as is the next one's.
    #[tokio::test(flavor = "multi_thread")]
    async fn many_streams() {
        on_all_routes(250, scenarios::many_streams).await;
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn dead_addresses() {
        on_all_routes(3, scenarios::dead_addresses).await;
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn closing() {
        on_all_routes(10, scenarios::closing).await;
    }
}

mod full {
    use super::*;

    /// Both ends and the link share this process, so a connection takes four files. The default
    /// limit on handshakes is the same as with 8,192.
    const OPEN_FILES: u64 = 16_384;

    async fn on_all_routes(total: usize, scenario: impl AsyncFn(&Pair, usize) -> usize) {
        let _turn = take_turn(OPEN_FILES).await;
        for route in ROUTES {
            Comparison::new(route, total).at_once(&scenario).await;
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn burst() {
        let _turn = take_turn(OPEN_FILES).await;
        for (route, peers) in [(TCP, 2000), (WEBSOCKET, 400), (QUIC, 400)] {
            let all_at_the_first_attempt = async |pair: &_, peers| {
                let served = scenarios::burst(pair, peers).await;
                assert!(
                    served == peers || route == QUIC,
                    "{route}: {served} of {peers}"
                );
                served
            };
            Comparison::new(route, peers)
                .in_turn(all_at_the_first_attempt)
                .await;
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn steady_arrivals() {
        on_all_routes(300, async |pair, peers| {
            scenarios::steady_arrivals(pair, peers, 60).await
        })
        .await;
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn slow_links() {
        on_all_routes(20, async |pair, peers| {
            scenarios::slow_links(pair, peers, 60, 1500).await
        })
        .await;
    }

    /// The rate stays at capacity as long as no handshake that has begun is thrown away.
    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn overload_with_retries() {
        let _turn = take_turn(OPEN_FILES).await;
        let without_waste = async |pair: &Pair, peers| {
            let served = scenarios::retries(pair, peers).await;
            assert_eq!(pair.listener.counts().await.displaced, 0);
            served
        };
        for (route, peers) in [
            (TCP, 500),
            (TCP, 1500),
            (TCP, 3000),
            (WEBSOCKET, 1500),
            (QUIC, 400),
        ] {
            let mut comparison = Comparison::new(route, peers);
            comparison.limit = Some(128);
            comparison.in_turn(&without_waste).await;
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn stalled_swarm() {
        on_all_routes(200, async |pair, peers| {
            scenarios::stalled_swarm(pair, peers, 40).await
        })
        .await;
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs a release build"]
    async fn closing() {
        let _turn = take_turn(OPEN_FILES).await;
        // Three bursts at once would compete for the CPU until some QUIC handshakes time out.
        for route in ROUTES {
            Comparison::new(route, 200)
                .in_turn(scenarios::closing)
                .await;
        }
    }
}
