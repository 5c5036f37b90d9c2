//! What the project aims for, against libp2p-noise.

use std::ops::RangeInclusive;

use crate::Results;

pub struct Target {
    pub name: String,
    pub measured: f64,
    pub allowed: RangeInclusive<f64>,
}

pub fn of(results: &Results) -> Vec<Target> {
    let mut targets = Vec::new();
    let mut add = |name: &str, measured, allowed| {
        targets.push(Target {
            name: name.into(),
            measured,
            allowed,
        });
    };
    let is_default = results.machine.backend == "aws-lc-rs";
    let handshake = &results.handshake;

    let limit = if is_default { 0.50 } else { 0.85 };
    add(
        "Hybrid handshake time",
        handshake.arms[0].over_stock.median,
        0.0..=limit,
    );
    add(
        "Hybrid over our classical",
        handshake.hybrid_over_classical.median,
        0.0..=1.20,
    );
    if is_default {
        for (comparison, least) in results.throughput.iter().zip([1.6, 1.25, 1.35]) {
            add(
                &comparison.title,
                comparison.arms[0].over_stock.median,
                least..=f64::INFINITY,
            );
        }
    }
    let idle = results.counted.arms[0]
        .idle_bytes
        .iter()
        .map(|&(_, bytes)| bytes)
        .max();
    add(
        "Rust heap of an idle end, KiB",
        idle.unwrap() as f64 / 1024.0,
        0.0..=4.0,
    );

    let comparisons = results
        .throughput
        .iter()
        .chain([&results.connections, &results.bulk]);
    let controls = comparisons
        .map(|c| c.control.median)
        .chain([handshake.control.median]);
    let worst = controls.max_by(|a, b| (a - 1.0).abs().total_cmp(&(b - 1.0).abs()));
    add("The control furthest from 1", worst.unwrap(), 0.97..=1.03);
    targets
}
