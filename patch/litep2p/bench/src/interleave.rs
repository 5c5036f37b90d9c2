//! Runs the variants under test, called arms, in shuffled rounds and compares them round by round,
//! so that a temporary slowdown of the machine affects all of them equally.

use std::time::Duration;

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use rustix::time::{ClockId, clock_gettime};

const PASSES: usize = 5;

/// A name, and a function that measures one round.
pub type Arm<'a> = (&'a str, &'a dyn Fn() -> f64);

/// Measures the CPU time of this thread.
pub struct CpuTimer(Duration);

impl CpuTimer {
    pub fn start() -> Self {
        Self(thread_cpu_time())
    }

    pub fn seconds(&self) -> f64 {
        (thread_cpu_time() - self.0).as_secs_f64()
    }
}

fn thread_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

/// Prints each arm's median, the median of its ratios to the first arm, and the range of that
/// ratio over the passes. The first arm also runs a second time, as a control.
pub fn compare(title: &str, rounds_per_pass: usize, arms: &[Arm<'_>]) {
    let mut arms = arms.to_vec();
    arms.push(("control: the first arm again", arms[0].1));

    // A round to warm up.
    for (_, measure) in &arms {
        measure();
    }
    let mut samples = vec![Vec::new(); arms.len()];
    let mut order: Vec<usize> = (0..arms.len()).collect();
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..PASSES * rounds_per_pass {
        order.shuffle(&mut rng);
        for &index in &order {
            let (_, measure) = arms[index];
            samples[index].push(measure());
        }
    }

    println!("\n{title}");
    for ((name, _), values) in arms.iter().zip(&samples) {
        let pairs = values.iter().zip(&samples[0]);
        let ratios: Vec<f64> = pairs.map(|(value, baseline)| value / baseline).collect();
        let mut passes: Vec<f64> = ratios.chunks(rounds_per_pass).map(median).collect();
        passes.sort_by(f64::total_cmp);
        println!(
            "  {name:<36} {:>9.1}   {:.2} ({:.2}–{:.2})",
            median(values),
            median(&ratios),
            passes[0],
            passes[PASSES - 1],
        );
    }
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
