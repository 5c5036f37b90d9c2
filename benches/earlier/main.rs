//! This checkout against an earlier commit, in interleaved rounds: handshakes and throughput.

#[allow(dead_code, reason = "the other benches use the rest")]
#[path = "../common"]
mod common {
    pub mod channel;
    pub mod pipe;

    /// The names under which `interleave` compares two arms.
    pub mod arm {
        pub const HYBRID: &str = "current";
        pub const STOCK: &str = "earlier";
    }
}
#[allow(dead_code, reason = "the other benches use the rest")]
#[path = "../paired/interleave.rs"]
mod interleave;

use std::time::{Duration, Instant};

use libp2p::identity::Keypair;

use self::{
    common::{
        arm::{HYBRID as CURRENT, STOCK as EARLIER},
        channel::{Arm, transfer},
        pipe::{pipe, shifted_pipe},
    },
    interleave::{CONTROL, Effort, Samples},
};

const NAMES: [&str; 3] = [CURRENT, CONTROL, EARLIER];

/// The arms for `NAMES`. `$change` is applied to each `Config`, in both versions.
macro_rules! arms {
    (|$config:ident| $change:expr) => {
        [
            arms!(current, $config, $change),
            arms!(current, $config, $change),
            arms!(earlier, $config, $change),
        ]
    };
    ($library:ident, $config:ident, $change:expr) => {{
        let identities = [(); 2].map(|()| Keypair::generate_ed25519());
        Arm::of(move || {
            identities.each_ref().map(|identity| {
                let $config = $library::Config::new(identity).unwrap();
                $change
            })
        })
    }};
}

fn time_handshake(arm: &Arm) -> Duration {
    let (prepared, sockets) = (arm.prepare(), pipe());
    let started = Instant::now();
    drop(prepared.connect(sockets));
    started.elapsed()
}

fn time_messages(arm: &Arm, size: usize) -> Duration {
    let [mut from, mut to] = arm.connect(shifted_pipe());
    let (message, mut buffer) = (vec![1; size], vec![0; size + 1]);
    transfer(&mut from, &mut to, &message, &mut buffer);
    let started = Instant::now();
    for _ in 0..(2 << 20) / (size + 512) {
        transfer(&mut from, &mut to, &message, &mut buffer);
    }
    started.elapsed()
}

fn compare(title: &str, arms: [Arm; 3]) {
    println!("{title}: the current time over the earlier one");
    let report = |name: &str, run: &dyn Fn(&Arm) -> Duration| {
        let samples = Samples::take(&NAMES, Effort::Full, 200, |index| run(&arms[index]));
        let ratio = samples.ratio(CURRENT, EARLIER);
        let control = samples.ratio(CONTROL, CURRENT).median;
        println!(
            "  {name:<20}{:.3} ({:.3} to {:.3}), control {control:.3}",
            ratio.median, ratio.low, ratio.high
        );
    };
    report("handshake", &|arm| {
        (0..4).map(|_| time_handshake(arm)).sum()
    });
    for size in [64, 1 << 10, 64 << 10] {
        report(&format!("messages of {size} B"), &|arm| {
            time_messages(arm, size)
        });
    }
}

#[cfg(feature = "rules")]
fn main() {
    compare("With the feature `rules`", arms!(|config| config));
    let with_a_rule = arms!(|config| {
        config
            .with_known_peers("* hybrid".parse().unwrap())
            .assume_noise_only()
    });
    compare("With a rule", with_a_rule);
}

#[cfg(not(feature = "rules"))]
fn main() {
    // If `rules` were on, the method of `Config` would take precedence, and this would not compile.
    trait RulesAreOff: Sized {
        fn with_known_peers(self) {}
    }
    impl RulesAreOff for current::Config {}
    current::Config::new(&Keypair::generate_ed25519())
        .unwrap()
        .with_known_peers();

    compare("Without the feature `rules`", arms!(|config| config));
}
