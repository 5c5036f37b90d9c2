//! Which ids a dial proposes, and how boldly: a pure function of the policy, the rule and the hint.

use crate::{hints::Likely, peers::Rule, protocol::CLASSICAL_ID};

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    /// Most preferred first. No hint changes them, and so none changes the outcome.
    pub(crate) ids: Vec<&'static str>,
    /// The place of the id whose message A goes in the first flight, after all proposals up to it.
    pub(crate) guess: Option<usize>,
}

impl Plan {
    pub(crate) fn choose(
        mut ids: Vec<&'static str>,
        rule: &Rule,
        likely: Likely,
        can_dial_again: bool,
    ) -> Self {
        // A node that has no hybrid id dials as ever, and the rule then refuses the peer.
        if *rule != Rule::Any && ids != [CLASSICAL_ID] {
            ids.retain(|&id| id != CLASSICAL_ID);
        }
        let guess = match likely {
            // With one id there is nothing to dial again for.
            _ if ids.len() == 1 => Some(0),
            _ if !can_dial_again || ids.is_empty() => None,
            Likely::MustAsk => None,
            Likely::Id(id) if ids.contains(&id) => ids.iter().position(|&own| own == id),
            _ => (!ids.contains(&CLASSICAL_ID)).then_some(0),
        };
        Self { ids, guess }
    }
}

#[cfg(test)]
mod tests {
    use Likely::{Id, MustAsk, Unknown};
    use Policy::*;

    use super::*;
    use crate::{Policy, protocol::HYBRID_ID};

    const H: &str = HYBRID_ID;
    const C: &str = CLASSICAL_ID;

    #[test]
    fn the_rule_picks_the_ids_and_the_hint_only_the_guess() {
        let cases = [
            (PreferHybrid, Rule::Any, Unknown, true, vec![H, C], None),
            (PreferHybrid, Rule::Any, MustAsk, true, vec![H, C], None),
            (PreferHybrid, Rule::Any, Id(H), true, vec![H, C], Some(0)),
            (PreferHybrid, Rule::Any, Id(C), true, vec![H, C], Some(1)),
            (PreferHybrid, Rule::Any, Id(C), false, vec![H, C], None),
            (PreferHybrid, Rule::Hybrid, Id(C), false, vec![H], Some(0)),
            (AcceptHybrid, Rule::Hybrid, Unknown, true, vec![H], Some(0)),
            (AcceptHybrid, Rule::Any, Id(C), true, vec![C, H], Some(0)),
            (RequireHybrid, Rule::Any, MustAsk, true, vec![H], Some(0)),
            (ClassicalOnly, Rule::Hybrid, Id(H), true, vec![C], Some(0)),
        ];
        for (policy, rule, likely, can_dial_again, ids, guess) in cases {
            let plan = Plan::choose(policy.ids(&[]), &rule, likely, can_dial_again);
            assert_eq!(plan, Plan { ids, guess }, "{policy} {rule} {likely:?}");
        }
    }

    #[test]
    fn among_hybrid_ids_alone_the_first_is_guessed_until_that_was_wrong() {
        let guess = |likely| Plan::choose(vec![H, "/alias"], &Rule::Any, likely, true).guess;
        assert_eq!(
            [Unknown, Id(C), Id("/alias"), MustAsk].map(guess),
            [Some(0), Some(0), Some(1), None]
        );
    }
}
