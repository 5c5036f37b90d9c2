//! A set of pending handshakes, and the decision which one makes room for a new connection.
//!
//! Nothing here reads a clock, and no operation takes more than logarithmic time.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use super::Source;

/// Identifies a handshake. A later one has a higher number.
pub(super) type Id = u64;

/// What to do with a new connection when the limit is reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decision {
    /// Drop this handshake, and give its slot to the new connection.
    Replace(Id),
    Refuse,
}

/// All times are measured from the same, arbitrary moment.
#[derive(Default)]
pub(super) struct Table {
    sources: HashMap<Source, Handshakes>,
    ranking: BTreeSet<Rank>,
    len: usize,
}

/// The handshakes of one source, each with the time at which it becomes overdue.
#[derive(Default)]
struct Handshakes {
    by_id: BTreeMap<Id, Duration>,
    by_deadline: BTreeSet<(Duration, Id)>,
}

/// Orders the sources by their number of handshakes, and then by their earliest deadline.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    count: usize,
    earliest_deadline: (Duration, Id),
    newest: Id,
}

impl Handshakes {
    fn rank(&self) -> Option<Rank> {
        Some(Rank {
            count: self.by_id.len(),
            earliest_deadline: *self.by_deadline.first()?,
            newest: *self.by_id.last_key_value()?.0,
        })
    }
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Adds a handshake, changes its deadline, or with `None` removes it.
    pub(super) fn set(&mut self, source: Source, id: Id, deadline: Option<Duration>) {
        let mut handshakes = self.sources.remove(&source).unwrap_or_default();
        if let Some(rank) = handshakes.rank() {
            self.ranking.remove(&rank);
        }
        if let Some(old_deadline) = handshakes.by_id.remove(&id) {
            handshakes.by_deadline.remove(&(old_deadline, id));
            self.len -= 1;
        }
        if let Some(deadline) = deadline {
            handshakes.by_id.insert(id, deadline);
            handshakes.by_deadline.insert((deadline, id));
            self.len += 1;
        }
        if let Some(rank) = handshakes.rank() {
            self.ranking.insert(rank);
            self.sources.insert(source, handshakes);
        }
    }

    /// Decides on a new connection from `source` when this table is full.
    ///
    /// A handshake that is on time is never dropped for a source of the same standing. That is what
    /// keeps an overloaded node completing handshakes at its full rate.
    pub(super) fn decide(&self, source: Source, now: Duration) -> Decision {
        let own_count = self.sources.get(&source).map_or(0, |it| it.by_id.len());
        if let Some(busiest) = self.ranking.last()
            && busiest.count >= own_count + 2
        {
            return Decision::Replace(busiest.newest);
        }

        // The sources that have at least `own_count` now have either that many, or one more.
        let earliest = [own_count, own_count + 1]
            .into_iter()
            .filter_map(|count| self.first_rank_from(count))
            .map(|rank| rank.earliest_deadline)
            .min();
        match earliest {
            Some((deadline, id)) if deadline <= now => Decision::Replace(id),
            _ => Decision::Refuse,
        }
    }

    fn first_rank_from(&self, count: usize) -> Option<&Rank> {
        let lowest = Rank {
            count,
            ..Rank::default()
        };
        self.ranking.range(lowest..).next()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

    use super::{Decision::*, *};

    const NOW: u64 = 10;

    /// Each handshake is its source and its deadline in seconds. Its index is its id.
    fn decide(handshakes: &[(u32, u64)], source: u32) -> Decision {
        let mut table = Table::default();
        for (id, &(source, deadline)) in (0..).zip(handshakes) {
            table.set(Source::Ip4(source), id, Some(Duration::from_secs(deadline)));
        }
        table.decide(Source::Ip4(source), Duration::from_secs(NOW))
    }

    #[test]
    fn a_source_with_two_more_loses_its_newest_before_any_overdue_one_is_dropped() {
        assert_eq!(decide(&[(1, 5), (2, 12), (2, 11), (3, 13)], 4), Replace(2));
        assert_eq!(decide(&[(1, 11), (2, 12), (2, 12), (2, 13)], 1), Replace(3));
    }

    #[test]
    fn handshakes_that_are_on_time_are_kept_among_equals() {
        assert_eq!(decide(&[(1, 11), (2, 12), (3, 13)], 4), Refuse);
        assert_eq!(decide(&[(1, 11), (2, 12), (2, 13)], 1), Refuse);
        assert_eq!(decide(&[(1, 11), (1, 12), (1, 13)], 1), Refuse);
        assert_eq!(decide(&[], 1), Refuse);
    }

    #[test]
    fn the_handshake_that_has_been_overdue_longest_is_dropped() {
        assert_eq!(decide(&[(1, 9), (2, 8), (3, 13)], 4), Replace(1));
        assert_eq!(decide(&[(1, 9), (2, 8), (2, 13)], 1), Replace(1));
        assert_eq!(decide(&[(1, 7), (2, 8), (2, 13)], 1), Replace(0));
        assert_eq!(decide(&[(1, NOW)], 2), Replace(0));
    }

    #[test]
    fn a_busy_source_cannot_displace_the_overdue_handshake_of_a_quiet_one() {
        assert_eq!(decide(&[(1, 5), (2, 11), (2, 12)], 2), Refuse);
        assert_eq!(decide(&[(1, 5), (2, 9), (2, 12)], 2), Replace(1));
    }

    #[test]
    fn the_index_agrees_with_a_search_of_every_handshake() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut table = Table::default();
        let mut all = BTreeMap::new();
        let source_of = |id: Id| Source::Ip4((id % 5) as u32);
        for _ in 0..5000 {
            let id = rng.random_range(0..15);
            let deadline = Duration::from_secs(rng.random_range(0..4 * NOW));
            let deadline = rng.random_bool(0.5).then_some(deadline);
            table.set(source_of(id), id, deadline);
            match deadline {
                Some(deadline) => all.insert(id, deadline),
                None => all.remove(&id),
            };
            assert_eq!(table.len(), all.len());

            let count = |id: Id| all.keys().filter(|&&it| it % 5 == id % 5).count();
            let newcomer = rng.random_range(0..5);
            let now = Duration::from_secs(NOW);
            let decision = table.decide(source_of(newcomer), now);
            let most = all.keys().map(|&id| count(id)).max().unwrap_or(0);
            if most >= count(newcomer) + 2 {
                let Replace(dropped) = decision else {
                    panic!("{all:?}");
                };
                assert_eq!(count(dropped), most);
                assert!(all.keys().all(|&id| id <= dropped || id % 5 != dropped % 5));
            } else {
                let overdue = all
                    .iter()
                    .filter(|&(&id, &deadline)| deadline <= now && count(id) >= count(newcomer))
                    .min_by_key(|&(&id, &deadline)| (deadline, id));
                assert_eq!(decision, overdue.map_or(Refuse, |(&id, _)| Replace(id)));
            }
        }
    }
}
