//! Runs arms in shuffled rounds, and compares them round by round, so that a slow spell of the
//! machine falls on all alike.

use std::time::Duration;

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::common::arm::{HYBRID, STOCK};

/// The arm `HYBRID` a second time.
pub const CONTROL: &str = "hybrid (control)";

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Full,
    SmokeTest,
}

impl Effort {
    pub fn scale(self, full: usize) -> usize {
        if self == Self::Full { full } else { 1 }
    }
}

/// The arm that `name` runs.
pub fn arm_of(name: &'static str) -> &'static str {
    if name == CONTROL { HYBRID } else { name }
}

/// The median of all per-round ratios, and the range of the passes' own medians.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ratio {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() * percent / 100]
}

pub struct Samples {
    names: Vec<&'static str>,
    rounds_per_pass: usize,
    /// For each arm, the seconds of each round.
    seconds: Vec<Vec<f64>>,
}

impl Samples {
    /// `run` is given an index into `names`. A first round warms up, and is not kept.
    pub fn take(
        names: &[&'static str],
        effort: Effort,
        rounds_per_pass: usize,
        mut run: impl FnMut(usize) -> Duration,
    ) -> Self {
        let rounds_per_pass = effort.scale(rounds_per_pass);
        let mut order: Vec<_> = (0..names.len()).collect();
        let mut seconds = vec![Vec::new(); names.len()];
        for round in 0..=effort.scale(5) * rounds_per_pass {
            order.shuffle(&mut rand::rng());
            for &arm in &order {
                let time = run(arm).as_secs_f64();
                seconds[arm].extend((round > 0).then_some(time));
            }
        }
        Self {
            names: names.into(),
            rounds_per_pass,
            seconds,
        }
    }

    fn of(&self, name: &str) -> &[f64] {
        &self.seconds[self.names.iter().position(|&known| known == name).unwrap()]
    }

    /// The median seconds of a round, for each arm.
    pub fn medians(&self) -> Vec<f64> {
        self.seconds
            .iter()
            .map(|rounds| percentile(rounds, 50))
            .collect()
    }

    /// As times, in a unit of which a second of a round makes `per_second`.
    pub fn times(&self, title: &str, (unit, per_second): (&str, f64)) -> Times {
        let time = |(&arm, median): (&&str, f64)| Time {
            arm: arm.into(),
            median: median * per_second,
            over_stock: self.ratio(arm, STOCK),
        };
        Times {
            title: title.into(),
            unit: unit.into(),
            arms: self.names.iter().zip(self.medians()).map(time).collect(),
            control: self.ratio(CONTROL, HYBRID),
        }
    }

    /// The time of `a` over the time of `b`.
    pub fn ratio(&self, a: &str, b: &str) -> Ratio {
        let ratios: Vec<_> = self
            .of(a)
            .iter()
            .zip(self.of(b))
            .map(|(a, b)| a / b)
            .collect();
        let passes = ratios
            .chunks(self.rounds_per_pass)
            .map(|pass| percentile(pass, 50));
        Ratio {
            median: percentile(&ratios, 50),
            low: passes.clone().fold(f64::INFINITY, f64::min),
            high: passes.fold(0.0, f64::max),
        }
    }

    /// As speeds, when a round does `work` of what `unit` counts per second.
    pub fn speeds(&self, title: String, unit: &str, work: f64) -> Comparison {
        let speed = |&arm: &&str| Speed {
            arm: arm.into(),
            per_second: work / percentile(self.of(arm), 50),
            over_stock: self.ratio(STOCK, arm),
        };
        Comparison {
            title,
            unit: unit.into(),
            arms: self.names.iter().map(speed).collect(),
            share_of_ceiling: None,
            control: self.ratio(CONTROL, HYBRID),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub title: String,
    pub unit: String,
    /// Hybrid is the first.
    pub arms: Vec<Speed>,
    pub control: Ratio,
    /// The speed of hybrid over that of its cipher alone.
    pub share_of_ceiling: Option<Ratio>,
}

#[derive(Serialize, Deserialize)]
pub struct Speed {
    pub arm: String,
    pub per_second: f64,
    pub over_stock: Ratio,
}

#[derive(Serialize, Deserialize)]
pub struct Times {
    pub title: String,
    pub unit: String,
    pub arms: Vec<Time>,
    pub control: Ratio,
}

#[derive(Serialize, Deserialize)]
pub struct Time {
    pub arm: String,
    pub median: f64,
    pub over_stock: Ratio,
}
