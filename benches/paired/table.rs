//! The results as text.

use std::fmt;

use crate::{
    Results,
    common::counts::Counts,
    handshake::Handshakes,
    interleave::{Comparison, Ratio, Times},
    memory::Resident,
};

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!(
            "{:.3} ({:.3} to {:.3})",
            self.median, self.low, self.high
        ))
    }
}

pub fn print(results: &Results) {
    let machine = &results.machine;
    println!(
        "{}\n{}, back end {}",
        machine.hardware, machine.compiler, machine.backend
    );
    println!("{}", machine.crates.join(", "));
    println!("A ratio is the median of the per-round ratios, with the range over the passes.");
    println!("libp2p-tls is post-quantum too. It may resume only where the heap is counted.");

    print_handshakes(&results.handshake);
    let comparisons = results
        .throughput
        .iter()
        .chain([&results.connections, &results.bulk]);
    comparisons.for_each(print_comparison);
    println!("\nThe worst placement of a 64 KiB buffer, over the median");
    for (arm, ratio) in &results.worst_placements {
        println!("  {arm:<30}{ratio:>7.3}");
    }
    results.times.iter().for_each(print_times);
    let mean = results.first_contact_round_trips;
    println!("  Round trips of a first contact, where 1 node in 20 is hybrid: {mean:.2}");
    print_memory(&results.memory);
    print_counts(&results.counted);
    if !machine.is_full_run {
        println!("\nThis was a smoke test, and its timings mean nothing. Use `cargo bench`.");
    }
}

fn print_handshakes(handshake: &Handshakes) {
    println!(
        "\n{:<32}{:>24}{:>9}{:>9}{:>9}  dialer : listener",
        "Handshake", "time / libp2p-noise", "p50 µs", "p95", "p99"
    );
    for timing in &handshake.arms {
        let [p50, p95, p99] = timing.microseconds;
        let shares =
            |dialer: f64| format!("{:>7.0}% : {:.0}%", 100.0 * dialer, 100.0 * (1.0 - dialer));
        let shares = timing.dialer_share.map(shares).unwrap_or_default();
        println!(
            "  {:<30}{:>24}{p50:>9.0}{p95:>9.0}{p99:>9.0}{shares}",
            timing.arm, timing.over_stock
        );
    }
    for (name, ratio) in [
        ("control / hybrid", handshake.control),
        ("hybrid / classical", handshake.hybrid_over_classical),
        (
            "hybrid / classical + check",
            handshake.hybrid_over_checked_classical,
        ),
        ("ML-KEM / hybrid", handshake.kem_over_hybrid),
        ("floor / hybrid", handshake.floor_over_hybrid),
    ] {
        println!("  {name:<30}{ratio:>24}");
    }
}

fn print_comparison(comparison: &Comparison) {
    println!(
        "\n{:<32}{:>24}{:>9}",
        comparison.title, "speed / libp2p-noise", comparison.unit
    );
    for speed in &comparison.arms {
        println!(
            "  {:<30}{:>24}{:>9.0}",
            speed.arm, speed.over_stock, speed.per_second
        );
    }
    println!("  {:<30}{:>24}", "control / hybrid", comparison.control);
    if let Some(share) = comparison.share_of_ceiling {
        println!("  {:<30}{share:>24}", "hybrid / ceiling");
    }
}

fn print_counts(counts: &Counts) {
    println!(
        "\n{:<32}{:>11}{:>13}  Rust heap of an idle end",
        "Counted", "wire bytes", "allocations"
    );
    for arm in &counts.arms {
        let idle = arm
            .idle_bytes
            .iter()
            .map(|(at, bytes)| format!("{bytes} B at {at}"));
        let idle = idle.collect::<Vec<_>>().join(", ");
        println!(
            "  {:<30}{:>11}{:>13}  {idle} connections",
            arm.arm, arm.wire_bytes, arm.allocations
        );
    }
    println!(
        "\n{:<32}{:>17}{:>21}",
        "Round trips of a dial", "to a hybrid node", "to a classical node"
    );
    for trips in &counts.round_trips {
        let [hybrid, classical] = [trips.to_hybrid_listener, trips.to_classical_listener]
            .map(|count| count.map_or("refused".into(), |count| count.to_string()));
        println!("  {:<30}{hybrid:>17}{classical:>21}", trips.policy);
    }
}

pub fn print_times(times: &Times) {
    println!(
        "\n{:<32}{:>24}{:>9}",
        times.title, "time / libp2p-noise", times.unit
    );
    for time in &times.arms {
        println!(
            "  {:<30}{:>24}{:>9.1}",
            time.arm, time.over_stock, time.median
        );
    }
    println!("  {:<30}{:>24}", "control / hybrid", times.control);
}

fn print_memory(memory: &[Resident]) {
    println!(
        "\n{:<32}{:>12}{:>12}",
        "Resident bytes per connection", "after 32 B", "after 1 MiB"
    );
    for Resident {
        arm,
        bytes: [small, large],
    } in memory
    {
        println!("  {arm:<30}{small:>12}{large:>12}");
    }
}
