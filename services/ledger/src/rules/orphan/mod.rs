//! An alive VM has an owner, which does not hold it or has let it expire.

mod advice;
mod expired;
mod unclaimed;

use super::found::Found;
use crate::fold::{Case, Cluster, Expectation};
use crate::terms::Kind;
use crate::vocabulary::Owner;
use crate::{Inquiry, Known};
use expired::expired;
use unclaimed::Unclaimed;

pub fn find<'w>(inquiry: &Inquiry<'w>, case: &Case<'w>) -> Known<Found> {
    let mut phases = Vec::new();
    for (span, expectation) in case.unheld(inquiry.policy) {
        match expectation {
            Expectation::Rule(rule) => phases.extend(expired(inquiry, case, span, rule)?),
            Expectation::Controller { owner: owner @ Owner { claims: Some(kind), .. }, cluster } => {
                let cluster = Cluster::load(inquiry, cluster)?;
                phases.extend(Unclaimed { inquiry, case, span, owner, kind, cluster }.phases()?);
            }
            Expectation::Controller { .. } => {}
        }
    }
    Ok(Found::new(Kind::Orphan, &case.vm.id, phases))
}
