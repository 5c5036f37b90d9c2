//! The ways in which programs use libp2p-noise. This code does not depend on the patch.

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use multistream_select::{Version, dialer_select_proto, listener_select_proto};

use super::{
    identity::{DecodingError, Keypair, PeerId, SigningError},
    noise::{Config, Error},
    p2p::{
        multihash::Multihash,
        upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade, UpgradeInfo},
    },
    webrtc::{self, Fingerprint},
};
use crate::Job;

pub async fn report(job: Job<'_>) {
    let expected = identity(!job.dials).public().to_peer_id();
    match run(job).await {
        Ok((peer, id)) => {
            assert_eq!(peer, expected);
            println!("result: connected over {id}");
        }
        Err(error) => println!("result: {}\ncause: {error}", variant(&error)),
    }
}

fn identity(dials: bool) -> Keypair {
    Keypair::ed25519_from_bytes([1 + u8::from(dials); 32]).unwrap()
}

async fn run(job: Job<'_>) -> Result<(PeerId, &'static str), Error> {
    let socket = job.socket;
    let dials = job.dials;
    let identity = identity(job.dials);
    if job.way == "webrtc" {
        let client = Fingerprint::raw([3; 32]);
        let server = Fingerprint::raw([4; 32]);
        let peer = match dials {
            true => webrtc::noise::outbound(identity, socket, server, client).await?,
            false => webrtc::noise::inbound(identity, socket, client, server).await?,
        };
        return Ok((peer, "WebRTC"));
    }

    let mut config = Config::new(&identity)?;
    for (name, value) in job.options {
        config = match name {
            "prologue" => config.with_prologue(value.into()),
            "certhashes" => {
                let hash = |letter| Multihash::wrap(0x12, &[letter; 32]).unwrap();
                config.with_webtransport_certhashes(value.bytes().map(hash).collect())
            }
            _ => config,
        };
    }
    let mut ids = config.protocol_info();
    match job.way {
        // As `SwarmBuilder` does.
        "negotiate" => {
            let negotiated = match dials {
                true => dialer_select_proto(socket, ids, Version::V1Lazy).await,
                false => listener_select_proto(socket, ids).await,
            };
            let (id, socket) = negotiated.map_err(std::io::Error::from)?;
            greet(config, socket, dials, id).await
        }
        // As libp2p-webtransport-websys does, which runs only in a browser.
        "first-id" => greet(config, socket, dials, ids.next().unwrap_or_default()).await,
        // As libp2p-noise's own tests do.
        "empty-id" => greet(config, socket, dials, "").await,
        way => panic!("unknown way {way}"),
    }
}

async fn greet(
    config: Config,
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    dials: bool,
    id: &'static str,
) -> Result<(PeerId, &'static str), Error> {
    let (peer, mut stream) = match dials {
        true => config.upgrade_outbound(socket, id).await?,
        false => config.upgrade_inbound(socket, id).await?,
    };
    stream.write_all(b"hello").await?;
    stream.flush().await?;
    let mut heard = [0; 5];
    stream.read_exact(&mut heard).await?;
    assert_eq!(&heard, b"hello");
    Ok((peer, id))
}

fn variant(error: &Error) -> String {
    match error {
        Error::Io(error) => return format!("Io({:?})", error.kind()),
        Error::Noise(_) => "Noise",
        Error::UnknownWebTransportCerthashes(expected, received) => {
            return format!("Certhashes({}, {})", expected.len(), received.len());
        }
        _ => "another error",
    }
    .to_owned()
}

// The listings of `.ci/steps/patch` do not show which version of libp2p-identity a type is from.
const _: fn(DecodingError) -> Error = Error::InvalidKey;
const _: fn(SigningError) -> Error = Error::SigningError;
