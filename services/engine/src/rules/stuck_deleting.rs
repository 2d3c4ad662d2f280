//! A deletion was asked for, and has not happened after the grace period: of a claim on an alive VM, of the VM itself,
//! or of a cluster.

use std::time::Duration;

use model::check::{Check, Linked, Listed};
use model::{At, Fact, Grace, Segments, Span, VmSummary, segments, values_at};
use serde::{Deserialize, Serialize};

use super::rule::{AnyFacts, Condition, Remedy, Rule};
use crate::link::{Claim, LinkedVm};
use crate::proof::overdue_deletions;

pub const RULE: Rule = Rule {
    name: "stuck-deleting",
    grace: Some(Duration::from_hours(1)),
    rank: Some(2),
    remedy: Remedy::Manual,
    waste: None,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StuckDeleting {
    /// The oldest request was for the deletion of a claim on the VM.
    Claim { vm: VmSummary, is_soft_deleted: bool },
    /// It is the provider that does not finish.
    Vm(VmSummary),
    /// Its controller still lists it, in this phase.
    Cluster { phase: Option<String> },
}

pub fn check(facts: AnyFacts, grace: &Grace) -> Segments<Condition<StuckDeleting>> {
    match facts {
        AnyFacts::Vm(facts) => of_vm(&facts.vm, grace),
        AnyFacts::Claim(facts) if facts.claim.is_cluster() => of_cluster(&facts.claim, grace),
        _ => Vec::new(),
    }
}

fn of_cluster(cluster: &Claim, grace: &Grace) -> Segments<Condition<StuckDeleting>> {
    let mut found = Vec::new();
    for (span, since) in segments(cluster.span(), |now| cluster.at(now).deleting_since) {
        let due = span.starting(since + grace.for_tags(&cluster.labels()));
        let Some(seen) = cluster.seen(due) else { continue };
        found.extend(segments(span.starting(seen.at), |now| {
            Some(Condition {
                since,
                cause: StuckDeleting::Cluster { phase: cluster.at(now).phase().map(String::from) },
                vms: Vec::new(),
                claims: vec![cluster.summary()],
                checks: vec![Listed::if_dated(now.has_reached(cluster.dated(due)))],
                evidence: vec![seen.shows(Fact::StillDeleting)],
            })
        }));
    }
    found
}

fn of_vm(vm: &LinkedVm, grace: &Grace) -> Segments<Condition<StuckDeleting>> {
    let all_overdue = overdue_deletions(vm, grace);
    let linked = Check::Linked(if vm.life.is_shown() { Linked::VmShown } else { Linked::VmNeverShown });
    segments(Span::ALWAYS, |now| {
        let overdue = values_at(&all_overdue, now);
        let oldest = overdue.first()?;
        let cause = match oldest.claim {
            Some(_) => {
                StuckDeleting::Claim { vm: vm.life.summary(now), is_soft_deleted: vm.life.at(now).is_soft_deleted }
            }
            None => StuckDeleting::Vm(vm.life.summary(now)),
        };
        Some(Condition {
            since: oldest.since,
            cause,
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
