//! This file has only one test, because a process can be configured only once.

use std::{
    io,
    pin::Pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures::{AsyncRead, AsyncReadExt, AsyncWriteExt, executor::block_on, future::try_join};
use identity_0_57::{Keypair, PeerId};
use libp2p_noise_hfs::{Error, KnownPeers, Output, Refusal};
use tokio::io::{DuplexStream, duplex};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};

const HYBRID: &str = "/noise-mlkem768-hfs/0.2.0";

// The seeds of three identities.
const NODE: u8 = 1;
const REVOKED: u8 = 2;
const BYSTANDER: u8 = 3;

type End = Output<Compat<DuplexStream>>;

/// Takes the seeds of a dialer and a listener, and returns their ends of a connection.
type Connect = fn(u8, u8) -> (End, End);

macro_rules! connect_on {
    ($core:ident, $identity:ident, $noise:ident) => {
        |dialer, listener| {
            use $core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade};

            let config = |seed| {
                let identity = $identity::Keypair::ed25519_from_bytes([seed; 32]).unwrap();
                $noise::Config::new(&identity).unwrap()
            };
            let (outbound, inbound) = duplex(4096);
            let handshakes = try_join(
                config(dialer).upgrade_outbound(outbound.compat(), HYBRID),
                config(listener).upgrade_inbound(inbound.compat(), HYBRID),
            );
            let ((_, dialer_end), (_, listener_end)) = block_on(handshakes).unwrap();
            (dialer_end, listener_end)
        }
    };
}

const VERSIONS: [Connect; 2] = [
    connect_on!(core_0_56, identity_0_56, noise_0_56),
    connect_on!(core_0_57, identity_0_57, noise_0_57),
];

fn peer_id(seed: u8) -> PeerId {
    let identity = Keypair::ed25519_from_bytes([seed; 32]).unwrap();
    identity.public().to_peer_id()
}

/// A read that waits for a peer that sends nothing.
struct WaitingRead {
    end: End,
    waker: Waker,
    wakes: mpsc::Receiver<()>,
}

struct ChannelWaker(mpsc::Sender<()>);

impl Wake for ChannelWaker {
    fn wake(self: Arc<Self>) {
        self.0.send(()).ok();
    }
}

impl WaitingRead {
    fn start(end: End) -> Self {
        let (sender, wakes) = mpsc::channel();
        let waker = Arc::new(ChannelWaker(sender)).into();
        let mut read = Self { end, waker, wakes };
        assert!(read.poll().is_pending());
        read
    }

    fn poll(&mut self) -> Poll<io::Result<usize>> {
        let mut context = Context::from_waker(&self.waker);
        Pin::new(&mut self.end).poll_read(&mut context, &mut [0])
    }

    #[track_caller]
    fn assert_ends_as_denied(mut self) {
        let woken = self.wakes.recv_timeout(Duration::from_secs(60));
        woken.expect("the change of the rules did not wake the reader");
        let Poll::Ready(Err(error)) = self.poll() else {
            panic!("the connection is still open");
        };
        let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
        assert!(
            matches!(
                cause,
                Some(Error::Refused {
                    reason: Refusal::Denied,
                    ..
                })
            ),
            "{error:?}"
        );
        assert!(block_on(self.end.write_all(b"x")).is_err());
    }
}

#[test]
fn by_default_a_change_of_the_rules_ends_the_connections_that_it_forbids() {
    let rules = KnownPeers::new();
    let shared_rules = rules.clone();
    noise_0_57::configure(move |config| {
        config
            .with_known_peers(shared_rules.clone())
            .assume_noise_only()
    })
    .unwrap();

    for connect in VERSIONS {
        rules.replace(KnownPeers::new());
        let (outbound, _revoked_listener) = connect(NODE, REVOKED);
        let (_revoked_dialer, inbound) = connect(REVOKED, NODE);
        let (mut to_bystander, mut bystander) = connect(NODE, BYSTANDER);
        let reads = [outbound, inbound].map(WaitingRead::start);

        rules.replace(format!("{} deny", peer_id(REVOKED)).parse().unwrap());
        for read in reads {
            read.assert_ends_as_denied();
        }

        let mut heard = [0; 5];
        block_on(async {
            to_bystander.write_all(b"hello").await.unwrap();
            to_bystander.flush().await.unwrap();
            bystander.read_exact(&mut heard).await.unwrap();
        });
        assert_eq!(&heard, b"hello");
    }
}
