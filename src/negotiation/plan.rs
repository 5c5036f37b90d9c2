//! Which ids a dial proposes, and how boldly: a pure function of the policy, the rule and the hint.

use crate::{peers::Rule, protocol::CLASSICAL_ID};

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    /// Most preferred first. No hint changes them, and so none changes the outcome.
    pub(crate) ids: Vec<&'static str>,
    /// The place of the id whose message A goes in the first flight, after all proposals up to it.
    pub(crate) guess: Option<usize>,
}

impl Plan {
    pub(crate) fn new(
        mut ids: Vec<&'static str>,
        rule: &Rule,
        mut likely_id: Option<&'static str>,
        can_dial_again: bool,
    ) -> Self {
        // A node that has no hybrid id dials as ever, and the rule then refuses the peer.
        if *rule != Rule::Any && ids != [CLASSICAL_ID] {
            ids.retain(|&id| id != CLASSICAL_ID);
            likely_id = likely_id
                .filter(|id| ids.contains(id))
                .or(ids.first().copied());
        }
        // With one id there is nothing to dial again for.
        let may_guess = can_dial_again || ids.len() == 1;
        let guess = ids
            .iter()
            .position(|&id| may_guess && Some(id) == likely_id);
        Self { ids, guess }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Policy, protocol::HYBRID_ID};

    #[test]
    fn the_rule_picks_the_ids_and_the_hint_only_the_guess() {
        use Policy::*;
        const H: &str = HYBRID_ID;
        const C: &str = CLASSICAL_ID;
        let cases = [
            (PreferHybrid, Rule::Any, None, true, vec![H, C], None),
            (PreferHybrid, Rule::Any, Some(H), true, vec![H, C], Some(0)),
            (PreferHybrid, Rule::Any, Some(C), true, vec![H, C], Some(1)),
            (PreferHybrid, Rule::Any, Some(C), false, vec![H, C], None),
            (PreferHybrid, Rule::Hybrid, Some(C), false, vec![H], Some(0)),
            (AcceptHybrid, Rule::Hybrid, None, true, vec![H], Some(0)),
            (AcceptHybrid, Rule::Any, Some(C), true, vec![C, H], Some(0)),
            (RequireHybrid, Rule::Any, Some(C), true, vec![H], None),
            (ClassicalOnly, Rule::Hybrid, Some(H), true, vec![C], None),
        ];
        for (policy, rule, hint, can_dial_again, ids, guess) in cases {
            let plan = Plan::new(policy.ids(&[]), &rule, hint, can_dial_again);
            assert_eq!(plan, Plan { ids, guess }, "{policy} {rule} {hint:?}");
        }
    }
}
