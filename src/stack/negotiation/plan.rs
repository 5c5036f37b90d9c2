//! Which ids a dial proposes, and whether it predicts the answer.

use crate::{noise::CLASSICAL_ID, rules::admission::HybridDemand, stack::hints::Likely};

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    /// Most preferred first. No hint changes them, and so no hint changes which protocol runs.
    pub(crate) ids: Vec<&'static str>,
    /// The index of the id whose message A goes in the first flight, after all proposals up to it.
    pub(crate) prediction: Option<usize>,
}

impl Plan {
    pub(crate) fn choose(
        mut ids: Vec<&'static str>,
        demand: HybridDemand,
        likely: Likely,
        can_dial_again: bool,
    ) -> Self {
        match demand {
            HybridDemand::None => {}
            HybridDemand::Preferred => ids.sort_by_key(|&id| id == CLASSICAL_ID),
            // A node that offers only `/noise` dials as usual, and the rule then refuses the peer.
            HybridDemand::Required if ids == [CLASSICAL_ID] => {}
            HybridDemand::Required => ids.retain(|&id| id != CLASSICAL_ID),
        }
        let prediction = predict(&ids, likely, can_dial_again);
        Self { ids, prediction }
    }
}

fn predict(ids: &[&'static str], likely: Likely, can_dial_again: bool) -> Option<usize> {
    // If the only id is declined, the dial fails anyway, so predicting it risks nothing.
    if ids.len() == 1 {
        return Some(0);
    }
    if ids.is_empty() || !can_dial_again {
        return None;
    }
    match likely {
        Likely::MustAsk => None,
        Likely::Id(id) if ids.contains(&id) => ids.iter().position(|&own| own == id),
        _ if ids.contains(&CLASSICAL_ID) => None,
        _ => Some(0),
    }
}

#[cfg(test)]
mod tests {
    use HybridDemand::{Preferred, Required};
    use Likely::{Id, MustAsk, Unknown};
    use Policy::*;

    use super::*;
    use crate::{Policy, noise::HYBRID_ID};

    const ANY: HybridDemand = HybridDemand::None;
    const H: &str = HYBRID_ID;
    const C: &str = CLASSICAL_ID;

    #[test]
    fn the_rule_picks_the_ids_and_the_hint_only_the_prediction() {
        let cases = [
            (PreferHybrid, ANY, Unknown, true, vec![H, C], None),
            (PreferHybrid, ANY, MustAsk, true, vec![H, C], None),
            (PreferHybrid, ANY, Id(H), true, vec![H, C], Some(0)),
            (PreferHybrid, ANY, Id(C), true, vec![H, C], Some(1)),
            (PreferHybrid, ANY, Id(C), false, vec![H, C], None),
            (PreferHybrid, Required, Id(C), false, vec![H], Some(0)),
            (AcceptHybrid, Required, Unknown, true, vec![H], Some(0)),
            (AcceptHybrid, ANY, Id(C), true, vec![C, H], Some(0)),
            (AcceptHybrid, Preferred, Unknown, true, vec![H, C], None),
            (RequireHybrid, ANY, MustAsk, true, vec![H], Some(0)),
            (ClassicalOnly, Required, Id(H), true, vec![C], Some(0)),
        ];
        for (policy, demand, likely, can_dial_again, ids, prediction) in cases {
            let plan = Plan::choose(policy.ids(&[]), demand, likely, can_dial_again);
            assert_eq!(
                plan,
                Plan { ids, prediction },
                "{policy} {demand:?} {likely:?}"
            );
        }
    }

    #[test]
    fn among_hybrid_ids_alone_the_first_is_predicted_until_that_was_wrong() {
        let prediction = |likely| Plan::choose(vec![H, "/alias"], ANY, likely, true).prediction;
        assert_eq!(
            [Unknown, Id(C), Id("/alias"), MustAsk].map(prediction),
            [Some(0), Some(0), Some(1), None]
        );
    }
}
