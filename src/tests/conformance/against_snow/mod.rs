//! Layer 4: the same inputs give the same bytes here and in snow, another Noise state machine.

mod oracle;

use rand::RngExt;

use super::{Layer, Named, hexes};
use crate::tests::support::{
    exchange::{Inputs, PROTOCOLS, exchange, open, random_bytes, seal, seeded_rng},
    on_both_backends,
};

#[test]
fn against_snow() {
    Layer::run("snow", |layer| {
        for protocol in PROTOCOLS {
            for seed in 0..50 {
                let mut rng = seeded_rng(seed);
                let largest = if seed == 0 { 65_519 } else { 2_000 };
                let lengths = [
                    rng.random_range(0..100),
                    largest,
                    0,
                    rng.random_range(0..largest),
                ];
                let plaintexts = lengths.map(|length| random_bytes(&mut rng, length));
                let inputs = Inputs::varied(protocol, seed);
                let snow = oracle::run(&inputs, &plaintexts);
                on_both_backends!(compare(layer, seed, &inputs, &plaintexts, &snow));
            }
        }
    });
}

/// Each of our roles reads what snow wrote, and must write what snow wrote in that role.
fn compare<B: Named>(
    layer: &mut Layer,
    seed: u64,
    inputs: &Inputs,
    plaintexts: &[Vec<u8>],
    snow: &oracle::Transcript,
) {
    for (role, name) in ["initiator", "responder"].into_iter().enumerate() {
        let own = |messages: &[Vec<u8>]| hexes(messages.iter().skip(role).step_by(2));
        let expected = [
            own(&snow.messages),
            hexes([&snow.hash]),
            hexes(&snow.frames[role]),
            hexes(plaintexts),
        ];
        let id = format!("{}/{name}/{seed}", inputs.protocol);
        layer.check(B::NAME, id, expected.join(" "), || {
            let from_snow =
                |index: usize, message: &mut Vec<u8>| message.clone_from(&snow.messages[index]);
            let done = exchange::<B, B>(inputs, from_snow).unwrap();
            assert_eq!(done.received[role].payload, inputs.payloads[role + 1]);
            let session = &mut [done.initiator, done.responder][role];
            let sealed = plaintexts.iter().map(|text| seal(&mut session.send, text));
            let opened = snow.frames[1 - role]
                .iter()
                .map(|frame| open(&mut session.receive, frame).unwrap());
            [
                own(&done.messages),
                hexes([session.hash]),
                hexes(sealed),
                hexes(opened),
            ]
            .join(" ")
        });
    }
}
