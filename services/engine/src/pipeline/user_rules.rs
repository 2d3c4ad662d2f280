//! Applies the user's own rules to one life of a VM or a resource.

use model::{Cursor, Intervals, Segments, segments};

use super::findings::Episodes;
use super::rows::{Facets, Rows, RuleFailureRow};
use crate::policy::ProjectionConfig;
use crate::rules::AnyFacts;
use crate::rules::custom::{AnyLife, CustomFacts};
use crate::user_rule::UserRule;

/// Returns its findings, and adds a row for each span in which it fails.
pub fn apply(
    config: &ProjectionConfig,
    (rule, life): (&UserRule, AnyLife),
    outcomes: Segments<Result<bool, String>>,
    facets: impl Fn(&Cursor) -> Facets,
    rows: &mut Rows,
) -> Vec<Episodes> {
    let mut is_true = Intervals::default();
    for (span, outcome) in outcomes {
        match outcome {
            Ok(true) => is_true.extend([span]),
            Ok(false) => {}
            Err(problem) => rows.rule_failures.extend(segments(span, |now| {
                Some(RuleFailureRow { facets: facets(now), rule: rule.name.clone(), problem: problem.clone() })
            })),
        }
    }
    Episodes::of(AnyFacts::Custom(&CustomFacts { rule, life, is_true }), config)
}
