//! An alive VM has an owner, which does not hold it or has let it expire.

mod absence;
mod advice;
mod expired;
mod own_tags;
mod placeholder;
mod proof;
mod statement;
mod unclaimed;

use super::found::Found;
use crate::fold::{Case, Expectation};
use crate::terms::Kind;
use crate::{Inquiry, Known};
use expired::expired;
use unclaimed::Unclaimed;

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let mut phases = Vec::new();
    for (span, expectation) in case.unheld(inquiry.policy) {
        match expectation {
            Expectation::Rule(rule) => phases.extend(expired(inquiry, case, span, rule)?),
            // A bastion's owner keeps no claim on it. Nor does a scaling group, but its tag ends with its cluster.
            Expectation::Controller { owner, .. } if owner.claims.is_none() && span.from < case.group_ended_at => {}
            Expectation::Controller { owner, cluster } => {
                phases.extend(Unclaimed::new(inquiry, case, span, owner, cluster)?.phases()?);
            }
        }
    }
    Ok(Found::new(Kind::Orphan, &case.vm.id, phases))
}
