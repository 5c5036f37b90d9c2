//! What a listener spends on a message A from an unknown peer that then hangs up.

use std::time::{Duration, Instant};

use futures::AsyncWriteExt;
use libp2p::{core::upgrade::InboundConnectionUpgrade, identity::Keypair, noise};
use libp2p_noise_hfs::{Config, MlDsaKey, Protocol};

use crate::{
    common::{
        arm::{CO_SIGNED, HYBRID, STOCK},
        pipe::{Socket, pipe, poll_once},
    },
    interleave::{CONTROL, Effort, Samples, Times},
};

const FALLBACK: &str = "/noise";
const NAMES: [&str; 5] = [HYBRID, CONTROL, CO_SIGNED, FALLBACK, STOCK];

fn flood<U>(listener: U, protocol: Protocol, count: usize) -> Duration
where
    U: InboundConnectionUpgrade<Socket, Info = &'static str, Future: Unpin> + Clone,
{
    let kem_key = vec![
        0;
        if protocol == Protocol::Hybrid {
            1184
        } else {
            0
        }
    ];
    let length = u16::try_from(32 + kem_key.len()).unwrap().to_be_bytes();
    let message_a = [&length[..], &[9; 32], &kem_key].concat();
    let started = Instant::now();
    for _ in 0..count {
        let [mut dialer, socket] = pipe();
        assert!(poll_once(&mut dialer.write_all(&message_a)).is_ready());
        let mut handshake = listener
            .clone()
            .upgrade_inbound(socket.clone(), protocol.id());
        assert!(poll_once(&mut handshake).is_pending() && socket.bytes_sent() > 0);
    }
    started.elapsed()
}

pub fn measure(effort: Effort) -> Times {
    eprintln!("timing floods of message A");
    let count = effort.scale(200);
    let key = MlDsaKey::generate().unwrap();
    let identity = Keypair::generate_ed25519();
    let samples = Samples::take(&NAMES, effort, 6, |arm| {
        let config = Config::new(&identity).unwrap();
        match NAMES[arm] {
            HYBRID | CONTROL => flood(config, Protocol::Hybrid, count),
            CO_SIGNED => flood(config.with_ml_dsa_key(key.clone()), Protocol::Hybrid, count),
            STOCK => flood(
                noise::Config::new(&identity).unwrap(),
                Protocol::Classical,
                count,
            ),
            _ => flood(config, Protocol::Classical, count),
        }
    });
    samples.times("Answer to a message A", ("µs", 1e6 / count as f64))
}
