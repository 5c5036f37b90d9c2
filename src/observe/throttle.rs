//! Rate-limits the log lines that a peer can cause at will.

use std::{sync::Mutex, time::Duration};

use web_time::Instant;

use crate::lock::lock;

const PERIOD: Duration = Duration::from_secs(60);

/// In each minute, lets the first three lines through, and then the 10th, the 100th and so on.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<Counts>);

impl Throttle {
    /// Counts a line. If it is to be logged, returns how many there have been in all.
    pub(crate) fn count(&self) -> Option<u64> {
        let mut counts = lock(&self.0);
        counts.add(Instant::now())
    }
}

#[derive(Default)]
struct Counts {
    period_began: Option<Instant>,
    in_period: u64,
    total: u64,
}

impl Counts {
    fn add(&mut self, now: Instant) -> Option<u64> {
        if self.period_began.is_none_or(|began| now >= began + PERIOD) {
            self.period_began = Some(now);
            self.in_period = 0;
        }
        self.in_period += 1;
        self.total += 1;
        let is_power_of_ten = self.in_period == 10_u64.pow(self.in_period.ilog10());
        (self.in_period <= 3 || is_power_of_ten).then_some(self.total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_minute_logs_again_and_keeps_the_count() {
        let mut counts = Counts::default();
        let start = Instant::now();
        let mut logged = |at| -> Vec<u64> { (0..200).filter_map(|_| counts.add(at)).collect() };
        assert_eq!(logged(start), [1, 2, 3, 10, 100]);
        assert_eq!(logged(start + Duration::from_secs(59)), [0; 0]);
        assert_eq!(
            logged(start + Duration::from_secs(60)),
            [401, 402, 403, 410, 500]
        );
    }
}
