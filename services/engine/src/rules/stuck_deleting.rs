//! A deletion was asked for, and has not happened after the grace period: of a claim on an alive VM, or of the VM itself.

use std::time::Duration;

use model::check::{Check, Linked, Listed};
use model::{At, Fact, Grace, Segments, Span, VmSummary, segments, values_at};
use serde::{Deserialize, Serialize};

use super::rule::{Condition, Remedy, Rule};
use crate::link::VmFacts;
use crate::proof::overdue_deletions;

pub const RULE: Rule = Rule {
    name: "stuck-deleting",
    grace: Some(Duration::from_hours(1)),
    rank: Some(2),
    remedy: Remedy::Manual,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StuckDeleting {
    pub vm: VmSummary,
    /// The oldest request was for a claim's deletion. Otherwise it is the provider that does not finish.
    pub is_of_claim: bool,
    pub is_soft_deleted: bool,
}

pub fn check(VmFacts { vm, .. }: &VmFacts, grace: &Grace) -> Segments<Condition<StuckDeleting>> {
    let all_overdue = overdue_deletions(vm, grace);
    let linked = Check::Linked(if vm.life.is_shown() { Linked::VmShown } else { Linked::VmNeverShown });
    segments(Span::ALWAYS, |now| {
        let overdue = values_at(&all_overdue, now);
        let oldest = overdue.first()?;
        let is_soft_deleted = vm.life.at(now).is_soft_deleted;
        Some(Condition {
            since: oldest.since,
            cause: StuckDeleting { vm: vm.life.summary(now), is_of_claim: oldest.claim.is_some(), is_soft_deleted },
            vms: vec![vm.life.id.clone()],
            claims: overdue.iter().filter_map(|deletion| Some(deletion.claim?.summary())).collect(),
            checks: vec![
                Listed::if_dated(overdue.iter().any(|deletion| now.has_reached(deletion.dated_at))),
                linked.clone(),
            ],
            evidence: overdue.iter().map(|deletion| deletion.seen.shows(Fact::StillDeleting)).collect(),
        })
    })
}

#[cfg(test)]
mod tests {
    use proto::{Resource, State};

    use crate::rules::Kind;
    use crate::testing::{History, assert_cases, at, machine};

    #[test]
    fn cases() {
        let deleting = [Resource { deletion_requested_at: Some(at("09:00").into()), ..machine("m", "a") }];
        let read_at = |time| History::of("a").list_all(time, &["a"], &deleting);
        let terminating = History::of("a").in_state("a", State::Terminating).list_vms("09:00", &["a"]);
        assert_cases(
            Kind::StuckDeleting,
            [
                ("it is read within the grace", read_at("09:59"), ""),
                ("it is read after the grace", read_at("10:00"), "confirmed 10:00"),
                (
                    "it closes with its VM's end",
                    read_at("10:00").terminate("10:30", "a"),
                    "confirmed 10:00, closed 10:30",
                ),
                ("the provider is not read again", terminating.clone(), ""),
                ("the provider does not finish", terminating.list_vms("10:00", &["a"]), "confirmed 10:00"),
            ],
        );
    }
}
