//! What each load costs the node, beside what it costs on libp2p's own transports.

use tokio::time::sleep;

use crate::{
    SETTLE, loads,
    support::bounded,
    target::{LIBP2P, STACK, Target},
};

/// The growth of peak resident memory, in MiB.
#[derive(Debug)]
struct Growth {
    stack: u64,
    libp2p: u64,
}

impl Growth {
    async fn of(name: &str, load: impl AsyncFn(&Target)) -> Self {
        let measure = async |program| {
            let node = Target::start(program, "any", 8192, &[]).await;
            load(&node).await;
            node.growth_mib()
        };
        let growth = Self {
            stack: measure(STACK).await,
            libp2p: measure(LIBP2P).await,
        };
        println!("{name}: {growth:?}");
        growth
    }

    /// Allows a tenth for the noise between two runs.
    #[track_caller]
    fn assert_as_with_libp2p(&self) {
        assert!(self.stack <= self.libp2p * 11 / 10 + 2, "{self:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn unanswered_quic_in_a_burst() {
    let growth = Growth::of("8,000 unanswered QUIC attempts", async |node| {
        loads::unanswered_quic(node.quic, 8000, 2000).await;
        sleep(3 * SETTLE).await;
        assert!(node.admits_member().await);
    });
    growth.await.assert_as_with_libp2p();
}

#[tokio::test(flavor = "multi_thread")]
async fn unanswered_quic_that_lasts() {
    let name = "2,000 unanswered QUIC attempts a second, for 30 s";
    let growth = Growth::of(name, async |node| {
        loads::unanswered_quic(node.quic, 60_000, 2000).await;
        assert!(node.admits_member().await);
    });
    growth.await.assert_as_with_libp2p();
}

#[tokio::test(flavor = "multi_thread")]
async fn unread_streams() {
    let growth = Growth::of("256 unread streams", async |node| {
        let _streams = bounded(loads::unread_streams(&node.tcp)).await;
        sleep(SETTLE).await;
    });
    growth.await.assert_as_with_libp2p();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dialed_server_that_announces_255_mib() {
    let mut peaks = Vec::new();
    for program in [STACK, LIBP2P] {
        let (address, mut hang_ups, _server) = loads::greedy_server().await;
        let node = Target::start(program, "any", 8192, &["--peer", &address]).await;
        bounded(hang_ups.recv()).await.unwrap();
        println!(
            "a server that announces 255 MiB: {program} has {} MiB in all",
            node.peak_mib()
        );
        peaks.push(node.peak_mib());
    }
    assert!(peaks[0] < 32);
}

#[tokio::test(flavor = "multi_thread")]
async fn silent_connections() {
    let growth = Growth::of("300 silent connections a second", async |node| {
        let _flood = loads::silent_flood(&node.tcp);
        sleep(6 * SETTLE).await;
    });
    assert!(growth.await.stack < 32);
}

#[tokio::test(flavor = "multi_thread")]
async fn stalled_frames() {
    let growth = Growth::of("3,000 stalled TCP handshakes", async |node| {
        let _frames = loads::stalled_frames(&node.tcp, 3000).await;
        sleep(SETTLE).await;
    });
    assert!(growth.await.stack < 200);
}

/// 512 WebSocket handshakes hold 1 MiB each, and the other 1,536 slots hold a Noise frame each.
#[tokio::test(flavor = "multi_thread")]
async fn the_worst_flood_of_handshakes() {
    let name = "1,000 stalled WebSocket handshakes and 3,000 on TCP";
    let growth = Growth::of(name, async |node| {
        let _headers = loads::websocket_headers(&node.websocket, 1000).await;
        let _frames = loads::stalled_frames(&node.tcp, 3000).await;
        sleep(SETTLE).await;
    });
    assert!(growth.await.stack < 700);
}

#[tokio::test(flavor = "multi_thread")]
async fn idle_connections() {
    let growth = Growth::of("1,000 idle connections", async |node| {
        let mut idle = loads::idle(&node.tcp, 1000).await;
        sleep(SETTLE).await;
        assert!(
            idle.len() == 1000 && idle.try_join_next().is_none(),
            "the node kept them all"
        );
    });
    assert!(growth.await.stack < 80);
}

#[tokio::test(flavor = "multi_thread")]
async fn identify_pushes() {
    let growth = Growth::of("900 identify pushes of 300 addresses", async |node| {
        let pusher = loads::connect_pusher(&node.tcp).await;
        let _pusher = bounded(loads::identify_pushes(pusher)).await;
        assert!(node.admits_member().await);
    });
    assert!(growth.await.stack < 8);
}
